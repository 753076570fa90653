"""Someone with a made-up home folder, who runs handlers: the user who runs the tests, or an unprivileged one."""

import json
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import h11
import msgspec
import pathspec
import pytest
import re2
import tomli_w
import websockets

import parley_cli
import parley_shared
from parley_cli import config
from parley_cli.base import paths
from parley_cli.drafting import handler
from parley_cli.sandbox import discovery
from rig.process import PATIENCE
from tests import needs

ON_LINUX = sys.platform == "linux"
SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
RESPONDER = Path(__file__).with_name("responder.py")
USERS = ["root", "nobody"] if os.getuid() == 0 else ["user"]

linux_only = needs.linux_only("bubblewrap and seccomp")
# For what the kernel or bubblewrap does differently for root.
as_each_user = pytest.mark.parametrize("owner", USERS, indirect=True)


class Account(NamedTuple):
    """How to run `responder.py` as some user."""

    python: str
    responder: Path
    switch: dict  # arguments for Popen


OURS = Account(sys.executable, RESPONDER, {})


@contextmanager
def open_folder():
    """pytest's own folders are closed to other users, and too deep for a Unix socket's name."""
    folder = Path(tempfile.mkdtemp(prefix="owner-", dir="/tmp")).resolve()
    folder.chmod(0o755)
    try:
        yield folder
    finally:
        paths.remove_tree(folder)


@contextmanager
def account_of(user):
    """Our Python and our clone may be closed to `nobody`, who gets a copy of the code and any Python that runs it."""
    if ON_LINUX:
        needs.program("bwrap")
    if user != "nobody":
        yield OURS
        return
    entry = pwd.getpwnam(user)
    switch = {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": []}
    with open_folder() as folder:
        for package in (parley_cli, parley_shared, h11, msgspec, pathspec, re2, websockets):
            shutil.copytree(package.__path__[0], folder / package.__name__)
        shutil.copy(RESPONDER, folder)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        name = f"python3.{sys.version_info.minor}"
        for python in (str(discovery.python()), f"/usr/bin/{name}", f"/usr/local/bin/{name}"):
            with suppress(OSError, subprocess.CalledProcessError):
                subprocess.run([python, "-c", "import responder"], cwd=folder, env={}, check=True, **switch)
                break
        else:
            pytest.skip(f"needs a {name} that the user nobody can run")
        yield Account(python, folder / RESPONDER.name, switch)


class Owner:
    """`folder` holds the home folder, and stands for the rest of the disk."""

    def __init__(self, folder, account):
        self.folder, self.account, self.home = folder, account, folder / "home"
        self.variables = {"HOME": str(self.home), "PATH": SYSTEM_PATH, "PARLEY_HOME": str(self.home / ".parley")}
        self.python = os.path.realpath(account.python) if account.switch else str(discovery.python())
        self.write("dotfiles/zshrc", "shared\n")

    def write(self, name, text="planted\n"):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def program(self, name, text):
        path = self.write(name, text)
        path.chmod(0o755)
        return path

    def link(self, name, target):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)
        return path

    def configure(self, command, **settings):
        settings = {"command": command, "share": ["~/dotfiles"], "timeout": PATIENCE, **settings}
        self.write(Path(self.variables["PARLEY_HOME"], config.FILE), tomli_w.dumps(settings))

    def start(self, *weakenings, under=(), **options):
        """A responder in a process of its own, as this owner's user. The prompt is that process's id."""
        if switch := self.account.switch:
            subprocess.run(["chown", "-hR", f"{switch['user']}:{switch['group']}", self.folder], check=True)
        command = [*under, self.account.python, self.account.responder, *weakenings]
        return subprocess.Popen(command, env=self.variables, cwd="/", stdout=subprocess.PIPE, **switch, **options)

    def result(self, *weakenings, **options):
        return result_of(self.start(*weakenings, **options))

    def lines(self, *weakenings, **options):
        result = self.result(*weakenings, **options)
        assert "draft" in result, result
        return result["draft"].splitlines()

    async def ask(self, command, **settings):
        """The draft, from a handler that this process runs. For the `me` fixture."""
        self.configure(command, **settings)
        return (await handler.reply(config.load(), "ada", "")).text


def result_of(responder):
    with responder:
        return json.loads(responder.communicate(timeout=2 * PATIENCE)[0])


@pytest.fixture(scope="session")
def account():
    """An unprivileged one, as most owners have."""
    with account_of(USERS[-1]) as found:
        yield found


@pytest.fixture
def owner(request, account):
    with open_folder() as folder:
        yield Owner(folder, OURS if getattr(request, "param", None) == "root" else account)


@pytest.fixture
def me(monkeypatch):
    """An owner whose variables are this process's own."""
    with account_of("user") as found, open_folder() as folder:
        made = Owner(folder, found)
        for name in list(os.environ):
            if name.lower().endswith("_proxy"):
                monkeypatch.delenv(name)
        for name, value in made.variables.items():
            monkeypatch.setenv(name, value)
        yield made
