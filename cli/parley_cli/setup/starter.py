"""A first `config.toml`, for whichever agent CLI this machine has."""

import textwrap
from collections.abc import Sequence
from typing import Final

import tomlkit

from parley_cli import config
from parley_cli.agents import Agent
from parley_cli.agents.agent import Starter
from parley_cli.base import home
from parley_cli.base.errors import Failure

_COMMENT: Final = textwrap.TextWrapper(116, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)
_TEMPLATE: Final = '''\
# How Parley drafts your replies. Changes apply from the next question. Test them with `parley doctor`.
# `parley share` changes your shares, and `parley install --agent NAME` your agent.

{sandbox}
# Your agent. After you press Run, /bin/sh runs this with the prompt on standard input. What it prints is the draft.
{notes}command = {command}

# Your standing instructions, which go into every prompt.
context = """
Answer from what you can find out about my setup and my work. If you do not know, say so.
Leave out passwords, keys, and anything private about other people.
"""

# How many seconds your agent may take. By default, it has until the asker's deadline.
# timeout = 300

# Replace recognisable secrets in a draft before it leaves this machine.
# redact = true

# Environment variables for your agent. The service does not read your shell's, so `parley sandbox --key` puts its
# API key here. One for Anthropic, OpenAI or Gemini stays outside the sandbox: your agent gets a placeholder.
[env]
{env}'''

_SANDBOX: Final = """\
# Your agent sees a copy of these files and folders, without their secrets, and nothing else of yours.
# `parley sandbox --files` lists what is in it.
{share}
# More to leave out, as in a .gitignore at the top of each share.
# hide = ["work/", "*.sqlite"]

# Put the parts of your shares that match the question into the prompt. On by default for llm and ollama.
# excerpts = true

# Anything more that your agent needs in order to run. It is shown whole, and not redacted.
# programs = ["~/tools/my-agent"]

# How many calls to its model one question may cost.
# max_requests = 50

# How much memory your agent may use.
# memory = "4 GB"

# Where your agent starts, if that is shared. Otherwise it starts in the first shared folder.
cwd = "~"
"""

_NO_SANDBOX: Final = """\
# While this is false, your agent runs as you. `parley install --share PATH` confines it.
sandbox = false

# Where your agent starts. It can read this folder, so do not make it your home folder.
{cwd}"""


def existing_config() -> config.Config:
    if not config.exists():
        raise Failure(f"There is no {config.path()} yet. `parley install --share PATH` writes one.")
    return config.load()


def write_if_missing(agent: Agent, share: Sequence[str], *, confined: bool) -> str | None:
    """What to tell the owner, if a config was written. Unconfined, the first folder in `share` becomes `cwd`."""
    if config.exists():
        return None
    starter = agent.fit(agent.starter)
    if confined:
        sandbox, notes = _SANDBOX.format(share=tomlkit.dumps({"share": list(share)})), starter.advice
    else:
        cwd = next((typed for typed in share if config.located(typed).is_dir()), None) or _empty_folder()
        sandbox, notes = _NO_SANDBOX.format(cwd=tomlkit.dumps({"cwd": cwd})), f"{starter.advice} {starter.caveat}"
    comment = "".join(f"{line}\n" for line in _COMMENT.wrap(notes))
    # A literal string shows the shell's quotes as they are. Nothing follows the last word, so options can be added.
    command = f"'''\n{starter.command}'''"
    try:
        text = _TEMPLATE.format(sandbox=sandbox, notes=comment, command=command, env=starter.env).encode()
    except UnicodeError:
        raise Failure(f"{config.FILE} cannot hold a path that is not UTF-8. Rename it, or use a link to it.") from None
    home.write(config.FILE, text)
    news = f"{starter.news}{notes}".strip()
    return f"Wrote a starter config for {agent.name} to {config.path()}.\n{news}".rstrip() + "\n"


def comments_of(starter: Starter) -> set[str]:
    """Each line of comment that a starter config can have about its agent."""
    notes = [*_COMMENT.wrap(starter.advice), *_COMMENT.wrap(f"{starter.advice} {starter.caveat}")]
    return {*notes, *(line for line in starter.env.splitlines() if line.startswith("#"))}


def _empty_folder() -> str:
    """Agents may read their working folder, so an unconfined one starts where there is nothing."""
    empty = home.folder() / "empty"
    try:
        for folder in (home.folder(), empty):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Failure(f"Cannot create {empty}: {error.strerror}. Check the folder, or set PARLEY_HOME.") from None
    return home.abbreviated(empty)
