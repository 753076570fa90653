"""The demo's child processes: kept apart from the caller's own Parley, and all gone when the demo ends."""

import asyncio
import os
import re
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, STDOUT, Process
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Final, Self

PATIENCE: Final = 60  # seconds; only a failure waits this long
_EXIT_SECONDS: Final = 10  # from SIGTERM to SIGKILL


class DemoFailure(Exception):
    """Its message is all that the user sees."""


class Output(Enum):
    """Where a child's standard output and standard error go."""

    COLLECTED = (PIPE, STDOUT)
    ERRORS_COLLECTED = (DEVNULL, PIPE)
    ON_TERMINAL = (None, None)


class Child:
    """A process whose output can be waited for."""

    def __init__(self, name: str, process: Process) -> None:
        self.output = bytearray()
        self._name = name
        self._process = process
        self._changed = asyncio.Event()
        self._collecting = asyncio.create_task(self._collect())

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace")

    async def says(self, pattern: str) -> str:
        """Waits for output that matches, and gives the match."""
        try:
            async with asyncio.timeout(PATIENCE):
                while not (match := re.search(pattern, self.text)):
                    if self._collecting.done():
                        raise self._failure("stopped early")
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            raise self._failure(f"was not ready after {PATIENCE} seconds") from None
        return match[0]

    async def exits(self) -> int:
        await asyncio.shield(self._collecting)
        return await self._process.wait()

    async def succeeds(self) -> None:
        if await self.exits() != 0:
            raise self._failure("failed")

    async def stop(self) -> None:
        self._signal(signal.SIGTERM)
        with suppress(TimeoutError):
            await asyncio.wait_for(self.exits(), _EXIT_SECONDS)
        self._signal(signal.SIGKILL)
        await self._process.wait()

    def _signal(self, number: int) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, number)

    async def _collect(self) -> None:
        pipe = self._process.stdout or self._process.stderr
        while pipe and (chunk := await pipe.read(65_536)):
            self.output += chunk
            self._changed.set()
        self._changed.set()

    def _failure(self, what: str) -> DemoFailure:
        return DemoFailure(f"The demo cannot go on: `{self._name}` {what}. It said:\n{self.text.strip() or 'nothing'}")


class Children:
    """Each runs in `folder`, where there is no `.env`, and inherits none of Parley's or Discord's variables."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._inherited = {
            name: value for name, value in os.environ.items() if not name.upper().startswith(("PARLEY_", "DISCORD_"))
        }
        self._started: list[Child] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        stopping = asyncio.create_task(self._stop_all())
        try:
            await asyncio.shield(stopping)
        finally:
            await stopping  # also when a signal arrives just now

    async def start(
        self,
        module: str,
        *arguments: str,
        env: Mapping[str, str],
        stdin: bytes = b"",
        output: Output = Output.COLLECTED,
    ) -> Child:
        """Runs `python -m module`."""
        starting = asyncio.create_task(self._start(module, arguments, env, stdin, output))
        try:
            return await asyncio.shield(starting)
        finally:
            await starting  # a child that starts just as a signal arrives is stopped like any other

    async def _start(
        self, module: str, arguments: tuple[str, ...], env: Mapping[str, str], stdin: bytes, output: Output
    ) -> Child:
        stdout, stderr = output.value
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", module, *arguments),
            cwd=self._folder,
            env={**self._inherited, **env},
            stdin=PIPE,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,  # Ctrl-C reaches the demo alone, which stops them in order
        )
        self._started.append(Child(" ".join([module, *arguments[:1]]), process))
        assert process.stdin
        process.stdin.write(stdin)
        process.stdin.close()
        return self._started[-1]

    async def _stop_all(self) -> None:
        """Newest first, so that none has to wait for a server that has already gone."""
        for child in reversed(self._started):
            await child.stop()
