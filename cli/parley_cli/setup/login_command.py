"""Runs an agent's own login command, in a state folder of its own that is thrown away afterwards.

It runs outside the sandbox, as it needs the owner's browser. No one else's text is near it.
"""

import os
import re
import subprocess
import sys
import tempfile
import termios
from contextlib import suppress
from pathlib import Path
from typing import Final

from parley_cli import agents
from parley_cli.agents.agent import Agent, AgentLogin
from parley_cli.base import home, terminal
from parley_cli.base.errors import Failure
from parley_cli.config import Config
from parley_cli.drafting import agent_program, confinement

# In the owner's shell, these may hold the everyday login or say where it is.
_AGENTS_VARIABLE: Final = re.compile(r"(ANTHROPIC|CLAUDE|CODEX|GEMINI|GOOGLE|LLM|OPENAI|OPENCODE)_")
_TOKEN: Final = re.compile(r"sk-ant-oat[\w-]{20,}", re.ASCII)
_NOTHING_SAVED: Final = "Nothing was saved. Try `parley sandbox --login` again"


def log_in(config: Config) -> None:
    """Has the agent log in afresh, at the terminal, and keeps the result. Raises Failure, leaving any older login."""
    agent = agents.run_by(config.command)
    if agent is None:
        names = ", ".join(known.name for known in agents.KNOWN if known.login)
        raise Failure(f"Parley can log in only {names}. `command` runs none of them, so put its key under [env].")
    if agent.login is None:
        raise Failure(f"{agent.name} needs no login here: it talks to its own server.")
    saved = _run(config, agent, agent.login)
    with suppress(OSError):  # the write reports it
        agent.login_file.parents[1].mkdir(mode=0o700, exist_ok=True)
    home.write(str(agent.login_file), saved)
    terminal.say(f"Saved a login for Parley alone in {agent.login_file.parent}. Your everyday login is as it was.")
    confinement.access(config)  # says at once if the gateway cannot serve this kind


def _run(config: Config, agent: Agent, login: AgentLogin) -> bytes:
    """The new login: the content of its file, or its token."""
    instead = f"or give your {login.key_variable} to `parley sandbox --key`."
    if not (sys.stdin and sys.stdin.isatty()):
        raise Failure(f"Logging {agent.name} in needs a terminal. Run `parley sandbox --login` at one, {instead}")
    inherited = {name: value for name, value in os.environ.items() if not _AGENTS_VARIABLE.match(name)}
    variables = {**inherited, **config.env, **login.variables}
    if not (program := agent_program.find(config, agent, variables)):
        raise Failure(f"`{agent.name}`, which `command` runs, was not found. Install it, or correct `command`.")
    terminal.say(f"Running `{agent.name} {' '.join(login.arguments)}`, for Parley alone. {login.advice}")
    try:
        with tempfile.TemporaryDirectory(prefix="parley-login-", ignore_cleanup_errors=True) as state:
            folders = agent_program.state_in(Path(state), agent)
            if status := subprocess.call([program, *login.arguments], env=variables | folders, cwd=state):
                raise Failure(f"{agent.name}'s login ended with status {status}. {_NOTHING_SAVED}, {instead}")
            if not login.file:
                saved = _pasted_token()
            else:
                saved = file.read_bytes() if (file := Path(state, login.file)).exists() else b""
    except KeyboardInterrupt:
        raise Failure(f"The login was cancelled. {_NOTHING_SAVED}, {instead}") from None
    except OSError as error:
        raise Failure(f"Could not run {program}: {error.strerror}. {_NOTHING_SAVED}, {instead}") from None
    if not saved:
        raise Failure(f"{agent.name} ended without a login. {_NOTHING_SAVED}, {instead}")
    return saved


def _pasted_token() -> bytes:
    """Reads up to an empty line, as a token that was copied from a narrow window comes in several."""
    shown = termios.tcgetattr(sys.stdin)
    hidden = termios.tcgetattr(sys.stdin)
    hidden[3] &= ~termios.ECHO
    termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, hidden)
    try:
        terminal.say("Paste the token, which will not show, and press Enter twice.")
        token = ""
        while line := sys.stdin.buffer.readline().decode(errors="replace").strip():
            token += line
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, shown)
    if token and not _TOKEN.fullmatch(token):
        raise Failure(f"That is not the token, which starts with sk-ant-oat and has no spaces. {_NOTHING_SAVED}.")
    return token.encode()
