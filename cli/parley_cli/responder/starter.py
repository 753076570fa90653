"""A first `config.toml`, for whichever agent CLI this machine has."""

import os
import shutil
import textwrap
from collections.abc import Sequence
from typing import Final, NamedTuple

import tomli_w

from parley_cli import home
from parley_cli.errors import Failure
from parley_cli.responder import config


class Agent(NamedTuple):
    command: str
    caveat: str
    env: str = ""  # lines of TOML

    @property
    def name(self) -> str:
        return self.command.split()[0]


# In order of preference, each in the most restricted form that can still answer.
AGENTS: Final = (
    Agent(
        "claude -p --tools Read,Grep,Glob --strict-mcp-config --no-session-persistence --restricted",
        "It can read and search files under `cwd`, but not edit them or run commands. It needs version 2.1.248.",
        'CLAUDE_CODE_DISABLE_ATTACHMENTS = "1"\n'
        '# Under launchd, claude has been reported to hang with other shells.\nSHELL = "/bin/sh"\n',
    ),
    Agent(
        "codex exec --sandbox read-only --skip-git-repo-check --ephemeral --ignore-rules -",
        "Its commands cannot write or use the network, but they can read any file that you can, also outside `cwd`.",
    ),
    Agent(
        r"gemini --skip-trust --approval-mode default --policy \"${PARLEY_HOME:-$HOME/.parley}/gemini-policy.toml\"",
        "The policy denies plan mode, the shell, edits and the web. Keep it: by way of plan mode, the model can "
        "approve every tool for itself.",
    ),
    Agent(
        "opencode run",
        "By default it edits files and runs commands. Only OPENCODE_PERMISSION under [env] stops that: keep it.",
        "OPENCODE_PERMISSION = '''{\n"
        '  "*": "deny", "edit": "deny", "bash": "deny", "webfetch": "deny",\n'
        '  "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny"}, "grep": "allow", "glob": "allow"\n'
        "}'''\n",
    ),
    Agent("llm --no-log", "It has no tools and cannot read your files, so it knows only what `context` tells it."),
    Agent(
        "ollama run llama3.2 --hidethinking --nowordwrap",
        "Change llama3.2 to a model from `ollama list`, or the first question downloads it. It cannot read your "
        "files, so it knows only what `context` tells it.",
    ),
)

_GEMINI_POLICY: Final = b"""\
[[rule]]
decision = "deny"
priority = 999
toolName = [
    "enter_plan_mode", "exit_plan_mode", "google_web_search", "web_fetch",
    "invoke_agent", "run_shell_command", "write_file", "replace",
]
"""

_TEMPLATE: Final = '''\
# How Parley drafts your replies. Changes apply from the next question. Try them with `parley doctor`.

# Run by /bin/sh after you press Run. It reads the prompt on standard input, and prints the reply.
{caveat}
command = "{command}"

# Your standing instructions, which go into every prompt.
context = """
Answer from what you can find out about my setup and my work. If you do not know, say so.
Leave out passwords, keys, and anything private about other people.
"""

# The folder that the command starts in. Point it at what you mean to share: home holds your keys.
{cwd}

# Seconds that the command may take. Without this, it has until the asker's deadline.
# timeout = 300

# Replace recognisable secrets in a draft before it leaves this machine.
# redact = true

# Extra variables. The service reads no shell profile, so an API key that the command needs goes here.
[env]
{env}'''


def has_config() -> bool:
    """A broken link counts: it may be to a disk that is not there just now."""
    return os.path.lexists(config.path())


def known_unsafe(settings: config.Config) -> str | None:
    """What an unconfined config lets through, if it is a starter from an earlier release."""
    return None


def write_if_missing(share: Sequence[str] = (), *, confined: bool = True) -> str | None:
    """What to tell the owner, if a config was written."""
    if has_config():
        return None
    agent = next((agent for agent in AGENTS if shutil.which(agent.name)), None)
    if agent is None:
        raise Failure(
            f"There is no {config.path()}, and no agent CLI on your PATH to write one for "
            f"({', '.join(agent.name for agent in AGENTS)}).\n"
            f"Install one, or create that file with a line such as: {config.EXAMPLE}"
        )
    caveat = textwrap.fill(agent.caveat, 110, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)
    if agent.name == "gemini":
        home.write("gemini-policy.toml", _GEMINI_POLICY)
    empty = home.folder() / "empty"
    empty.mkdir(mode=0o700, parents=True, exist_ok=True)
    cwd = tomli_w.dumps({"cwd": str(empty)}).strip()
    home.write(config.FILE, _TEMPLATE.format(caveat=caveat, command=agent.command, cwd=cwd, env=agent.env).encode())
    return f"Wrote a starter config for {agent.name} to {config.path()}. It runs:\n  {agent.command}\n{agent.caveat}\n"
