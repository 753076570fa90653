"""The latest release, installed from this repository's history, to run against today's code."""

import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from rig.process import Process
from rig.relay import RelayProcess

COMMIT: Final = "c3a38ee"

_ROOT: Final = Path(__file__).parents[1]
_FOLDER: Final = (_ROOT / ".tools/releases").resolve() / COMMIT

SOURCE: Final = _FOLDER / "source"


class NoHistory(Exception):
    """This is a shallow clone or an unpacked archive, so the release cannot be had."""


def program(name: str) -> Path:
    """The release's `parley`, `parley-relay`, `duma` or `python`. Call `install` first."""
    return _FOLDER / "venv/bin" / name


def install() -> None:
    """Installs the release with the dependencies that it locked, once. Several processes may call this together."""
    _FOLDER.parent.mkdir(parents=True, exist_ok=True)
    with (_FOLDER.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (receipt := _FOLDER / "installed").exists():
            return
        shutil.rmtree(_FOLDER, ignore_errors=True)
        _unpack()
        options = ["--frozen", "--no-dev", "--no-editable", "--compile-bytecode", "--extra=cluster", "--extra=duma"]
        subprocess.run(
            [_ROOT / "scripts/uv", "sync", "--quiet", "--project", SOURCE, "--python", sys.executable, *options],
            env={**os.environ, "UV_PROJECT_ENVIRONMENT": str(_FOLDER / "venv")},
            check=True,
        )
        receipt.touch()


def _unpack() -> None:
    try:
        archive = subprocess.run(["git", "-C", _ROOT, "archive", COMMIT], capture_output=True, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError):
        raise NoHistory(f"needs git, and commit {COMMIT} in this clone's history: git fetch --unshallow") from None
    SOURCE.mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", SOURCE], input=archive.stdout, check=True)


class ReleasedRelay(RelayProcess):
    """Runs the release until `upgrade`, and then today's code at the same address and on the same database."""

    def __init__(self, folder: Path, settings: Mapping[str, str]) -> None:
        super().__init__(folder, settings)
        self._upgraded = False

    def launch(self) -> Process:
        if self._upgraded:
            return super().launch()
        # The base class adds `settle` to PARLEY_TIMING, and the release refuses a name that it does not know.
        command = [str(program("parley-relay")), "serve", "--port", str(self.port)]
        self.runs.append(Process(command, self.settings, self.folder))
        return self.process

    async def upgrade(self) -> None:
        """As a host would: stops it politely, and starts the new version."""
        await asyncio.to_thread(self.process.stop)
        self._upgraded = True
        await self.start()
