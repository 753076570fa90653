"""Puts an API key under [env], without its passing through a command line or onto the screen."""

import getpass
import re
import sys
from contextlib import suppress

from parley_cli import agents, config
from parley_cli.base import home, paths, terminal
from parley_cli.base.errors import Failure
from parley_cli.config import Config
from parley_cli.setup import config_edit


def variable(settings: Config) -> str:
    """The one in which the config's agent takes its key. Raises Failure."""
    agent = agents.run_by(settings.command)
    if agent is None or agent.login is None:
        raise Failure(
            f"Parley knows of no key that `command` needs. If there is one, put it under [env] in {config.path()}"
        )
    return agent.login.key_variable


def read(prompt: str) -> str:
    """Unseen at a terminal, and otherwise from standard input. Empty if there is none."""
    if not terminal.is_interactive():
        return sys.stdin.buffer.read(4_096).decode("utf-8-sig", errors="replace").strip() if sys.stdin else ""
    with suppress(EOFError):
        return getpass.getpass(prompt, sys.stderr).strip()
    return ""


def save(name: str, key: str) -> Config:
    """Raises Failure, with nothing saved."""
    file = paths.real(config.path())
    if not re.fullmatch(r"[\w.~+/=-]+", key := key.removeprefix(f"{name}=").strip("\"'"), re.ASCII):
        raise Failure("That is not a key, which is one word of letters, digits and dashes. Copy it again.")
    if config.path().is_symlink():
        raise Failure(
            f"config.toml is a link to {home.abbreviated(file)}, where a key could end up in a commit. "
            f"Run `parley sandbox --login` instead, or put {name} under [env] yourself."
        )
    with config_edit.editing() as edit:
        edit.set("env", {name: key})
        file.chmod(0o600)
    terminal.say(f"Saved it as {name} under [env]. It stays outside the sandbox.")
    return edit.settings
