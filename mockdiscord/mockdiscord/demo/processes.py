"""The demo's child processes: kept apart from the caller's own Parley, and all gone when the demo ends.

Nothing is awaited while one starts or stops, so a signal cannot cut either short.
"""

import asyncio
import os
import re
import signal
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, Popen, TimeoutExpired
from tempfile import NamedTemporaryFile, TemporaryDirectory, TemporaryFile
from typing import Final, Literal

Output = Literal["logged", "errors logged", "on terminal"]

PATIENCE: Final = 60  # seconds; only a failure waits this long
_EXIT_SECONDS: Final = 10  # from SIGTERM to SIGKILL


class DemoFailure(Exception):
    """Its message is all that the user sees."""


@dataclass
class Child:
    """A process whose output can be waited for."""

    name: str
    process: Popen[bytes]
    log: Path

    @property
    def text(self) -> str:
        return self.log.read_bytes().decode(errors="replace")

    async def says(self, pattern: str) -> str:
        """Waits for output that matches, and gives the match."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            stopped = self.process.poll() is not None
            if match := re.search(pattern, self.text):
                return match[0]
            if stopped:
                raise self._failure("stopped early")
            await asyncio.sleep(0.02)
        raise self._failure(f"was not ready after {PATIENCE} seconds")

    async def exits(self) -> int:
        return await asyncio.to_thread(self.process.wait)

    async def succeeds(self) -> None:
        if await self.exits() != 0:
            raise self._failure("failed")

    def stop(self) -> None:
        for number in (signal.SIGTERM, signal.SIGKILL):
            if self.process.poll() is None:
                with suppress(ProcessLookupError, PermissionError, TimeoutExpired):
                    os.killpg(self.process.pid, number)
                    self.process.wait(_EXIT_SECONDS)

    def _failure(self, what: str) -> DemoFailure:
        return DemoFailure(f"The demo cannot go on: `{self.name}` {what}. It said:\n{self.text.strip() or 'nothing'}")


class Children(ExitStack):
    """They run in a temporary folder, where there is no `.env`. The newest stops first, while its servers are up."""

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(TemporaryDirectory(prefix="parley-demo-", ignore_cleanup_errors=True)))

    def start(self, *command: str, env: Mapping[str, str], stdin: bytes = b"", output: Output = "logged") -> Child:
        """Runs `python -m command`, which inherits none of Parley's or Discord's variables."""
        inherited = {key: text for key, text in os.environ.items() if not re.match("(?i)PARLEY_|DISCORD_", key)}
        with TemporaryFile() as typed, NamedTemporaryFile("ab", dir=self.folder, delete=False) as log:
            typed.write(stdin)
            typed.seek(0)
            process = Popen(
                [sys.executable, "-m", *command],
                cwd=self.folder,
                env={**inherited, **env},
                stdin=typed,
                stdout={"logged": log.fileno(), "errors logged": DEVNULL, "on terminal": None}[output],
                stderr=None if output == "on terminal" else log,
                start_new_session=True,  # Ctrl-C reaches the demo alone, which stops them in order
            )
        child = Child(" ".join(command[:2]), process, Path(log.name))
        self.callback(child.stop)
        return child
