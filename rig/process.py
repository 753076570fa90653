"""A child process whose output can be waited for."""

import asyncio
import os
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from signal import SIGCONT, SIGKILL, SIGTERM
from typing import IO, Final

PATIENCE: Final = 60  # seconds; only a failure waits this long


def clean_environment() -> dict[str, str]:
    """Ours, less anything that would point a child at a real relay, Discord or browser."""
    return {
        name: value for name, value in os.environ.items() if not name.startswith(("PARLEY_", "DISCORD_", "BROWSER"))
    }


class Process:
    """Threads do the reading, so one process can serve several event loops in turn."""

    def __init__(
        self,
        command: Sequence[str | Path],
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        user: str | None = None,
    ) -> None:
        self.popen = subprocess.Popen(
            command,
            env={**clean_environment(), **(env or {})},
            cwd=cwd,
            user=user,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self._out, self._err = bytearray(), bytearray()
        self._open_pipes = 2
        self._changed = threading.Condition()
        for pipe, into in ((self.popen.stdout, self._out), (self.popen.stderr, self._err)):
            threading.Thread(target=self._collect, args=(pipe, into), daemon=True).start()

    def __repr__(self) -> str:
        return f"<{self.popen.args!r} said {self.output[-2_000:]!r}>"

    @property
    def pid(self) -> int:
        return self.popen.pid

    @property
    def stdout(self) -> str:
        return self._out.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self._err.decode(errors="replace")

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    @property
    def status(self) -> int | None:
        return self.popen.poll()

    def type(self, text: str | bytes) -> None:
        """Writes to its standard input, and closes it."""
        assert self.popen.stdin
        with suppress(BrokenPipeError), self.popen.stdin as stdin:
            stdin.write(text.encode() if isinstance(text, str) else text)

    def signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def block_until_said(self, text: str, times: int = 1) -> None:
        self._block(lambda: self.output.count(text) >= times or not self._open_pipes)
        if self.output.count(text) < times:
            raise AssertionError(f"Never said {text!r}: {self}")

    async def says(self, text: str, times: int = 1) -> None:
        await asyncio.to_thread(self.block_until_said, text, times)

    async def exits(self) -> int:
        if not await asyncio.to_thread(self._block, lambda: not self._open_pipes):
            raise AssertionError(f"Did not exit: {self}")
        return await asyncio.to_thread(self.popen.wait, PATIENCE)

    def stop(self, number: int = SIGTERM) -> None:
        """Returns once it has gone, even if it was frozen."""
        self.signal(number)
        self.signal(SIGCONT)
        try:
            self.popen.wait(PATIENCE / 4)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            self.popen.wait()
        if self.popen.stdin:
            with suppress(BrokenPipeError):
                self.popen.stdin.close()

    def kill(self) -> None:
        self.stop(SIGKILL)

    def _block(self, until: Callable[[], bool]) -> bool:
        with self._changed:
            return self._changed.wait_for(until, PATIENCE)

    def _collect(self, pipe: IO[bytes], into: bytearray) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 65_536):
                with self._changed:
                    into += chunk
                    self._changed.notify_all()
        with self._changed:
            self._open_pipes -= 1
            self._changed.notify_all()
