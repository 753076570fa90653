"""A release, or any other commit, installed from this repository's history, to run against today's code."""

import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from rig.relay import NO_SETTLING, TODAYS_PROGRAM, RelayProcess

FIRST: Final = "c3a38ee"
LATEST: Final = "1388070"
VERSIONS: Final = {FIRST: "0.1.0", LATEST: "0.2.0"}

_ROOT: Final = Path(__file__).parents[1]
_FOLDER: Final = (_ROOT / ".tools/releases").resolve()


class NoHistory(Exception):
    """This is a shallow clone or an unpacked archive, so the commit cannot be had."""


def program(name: str, commit: str = LATEST) -> Path:
    """The release's `parley`, `parley-relay`, `duma` or `python`. Call `install` first."""
    return _FOLDER / commit / "venv/bin" / name


def command(package: str, commit: str) -> list[str]:
    """Runs one of the release's packages, in the form that can be forked."""
    return [str(program("python", commit)), "-m", package]


def source(commit: str) -> Path:
    return _FOLDER / commit / "source"


def install(commit: str = LATEST) -> None:
    """Installs the release with the dependencies that it locked, once. Several processes may call this together."""
    folder = _FOLDER / commit
    _FOLDER.mkdir(parents=True, exist_ok=True)
    with (_FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (receipt := folder / "installed").exists():
            return
        shutil.rmtree(folder, ignore_errors=True)
        archive = _git(commit, "archive", commit)
        source(commit).mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", source(commit)], input=archive, check=True)
        add_extras(commit, "cluster", "duma")
        receipt.touch()


def add_extras(commit: str, *extras: str) -> None:
    folder = _FOLDER / commit
    options = ["--frozen", "--inexact", "--no-dev", "--no-editable", "--compile-bytecode", "--python", sys.executable]
    options += [f"--extra={extra}" for extra in extras]
    subprocess.run(
        [_ROOT / "scripts/uv", "sync", "--quiet", "--project", source(commit), *options],
        env={**os.environ, "UV_PROJECT_ENVIRONMENT": str(folder / "venv")},
        check=True,
    )


def _git(commit: str, *arguments: str) -> bytes:
    try:
        return subprocess.run(["git", "-C", _ROOT, *arguments], capture_output=True, check=True).stdout
    except (FileNotFoundError, subprocess.CalledProcessError):
        raise NoHistory(f"needs git, and commit {commit} in this clone's history: git fetch --unshallow") from None


class ReleasedRelay(RelayProcess):
    """Runs the release until `upgrade`, and then today's code at the same address and on the same database."""

    def __init__(self, folder: Path, settings: Mapping[str, str], commit: str = LATEST) -> None:
        super().__init__(folder, settings, may_fork=True)
        self.program = command("parley_relay", commit)
        if commit == FIRST:
            self.timing = ""  # it has no `settle`, and refuses a name that it does not know

    async def upgrade(self) -> None:
        """As a host would: stops it politely, and starts the new version."""
        await asyncio.to_thread(self.process.stop)
        self.program, self.timing = TODAYS_PROGRAM, NO_SETTLING
        await self.start()
