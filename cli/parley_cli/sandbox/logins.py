"""The agent's login for Parley alone. It has a folder of its own, as a refresh writes beside the file."""

import fcntl
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import Final

from msgspec import Struct

from parley_cli import home
from parley_cli.sandbox import agents
from parley_cli.sandbox.agents import Agent

_LONGEST_FILE: Final = 256 * 1_024


class Furnishing(Struct, frozen=True):
    """What an agent finds in its scratch home. The launcher makes it, inside the sandbox."""

    login: Path | None = None  # the one real folder that it may write to
    variables: dict[str, str] = {}
    folders: list[str] = []
    files: dict[str, str] = {}  # path -> content
    links: dict[str, str] = {}  # path -> target


def folder(agent: Agent) -> Path:
    return home.folder().resolve() / "logins" / agent.name


def furnish(agent: Agent | None, scratch_home: Path) -> Furnishing:
    if agent is None:
        return Furnishing()
    state = scratch_home / agents.STATE
    variables = {name: str(state / place) for name, place in agent.state.items()}
    links = {str(state / file): str(folder(agent) / PurePath(file).name) for file in agent.login_files}
    login = folder(agent) if contents(agent) else None
    return Furnishing(login, variables, list(variables.values()), links=links if login else {})


def contents(agent: Agent) -> list[str]:
    """The text of each file of its login. A handler may have put anything there, so links and pipes are not read."""
    found = []
    for name in _names(agent):
        with suppress(OSError), open(folder(agent) / name, errors="replace", opener=_open_plain) as file:
            found.append(file.read(_LONGEST_FILE) or "")
    return found


@contextmanager
def tidied(agent: Agent | None) -> Iterator[None]:
    """Around a run, removes all but the login from its folder, so that a question can leave nothing for the next.

    While another handler runs, the job is left to it: a stray file may be its refresh, half written.
    """
    if agent is None or not folder(agent).exists():
        yield
        return
    lock = os.open(folder(agent).with_suffix(".lock"), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        _tidy_if_alone(agent, lock)
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield
    finally:
        _tidy_if_alone(agent, lock)
        os.close(lock)


def remove_tree(path: Path) -> None:
    """Also what a handler has made unreadable."""
    with suppress(OSError):
        path.chmod(0o700)
    for parent, folders, _ in os.walk(path):
        for each in (Path(parent, name) for name in folders):
            if not each.is_symlink():
                each.chmod(0o700)
    shutil.rmtree(path, ignore_errors=True)


def _tidy_if_alone(agent: Agent, lock: int) -> None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return
    folder(agent).chmod(0o700)
    for entry in folder(agent).iterdir():
        mode = entry.lstat().st_mode
        if stat.S_ISDIR(mode):
            remove_tree(entry)
        elif entry.name not in _names(agent) or not stat.S_ISREG(mode):
            entry.unlink()


def _names(agent: Agent) -> list[str]:
    return [PurePath(file).name for file in agent.login_files]


def _open_plain(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
