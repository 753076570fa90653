"""A child process whose output can be waited for."""

import asyncio
import os
import selectors
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from signal import SIGCONT, SIGKILL, SIGTERM
from typing import IO, Final

from rig import forks

PATIENCE: Final = 60  # seconds; only a failure waits this long


def clean_environment() -> dict[str, str]:
    """Ours, less anything that would point a child at a real relay, Discord or browser, or make it start slowly."""
    unwanted = ("PARLEY_", "DISCORD_", "BROWSER", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}


class _Stream:
    """One of a child's pipes. A thread keeps it from filling, so one child can serve several event loops in turn."""

    def __init__(self, pipe: IO[bytes] | None, changed: threading.Condition) -> None:
        assert pipe
        os.set_blocking(pipe.fileno(), False)
        self.ended = False
        self._pipe = pipe
        self._changed = changed
        self._received = bytearray()
        threading.Thread(target=self._follow, daemon=True).start()

    @property
    def text(self) -> str:
        """All that the child has written by now, even if the thread lags behind that of the other pipe."""
        with self._changed:
            self._drain()
            return self._received.decode(errors="replace")

    def _follow(self) -> None:
        with self._pipe, selectors.PollSelector() as readable:
            readable.register(self._pipe, selectors.EVENT_READ)
            while not self.ended:
                readable.select()
                self._drain()

    def _drain(self) -> None:
        with self._changed, suppress(BlockingIOError):
            while not self.ended:
                chunk = os.read(self._pipe.fileno(), 65_536)
                self._received += chunk
                self.ended = not chunk
                self._changed.notify_all()


class Process:
    def __init__(
        self,
        command: Sequence[str | Path],
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        user: str | None = None,
        *,
        may_fork: bool = False,
        inherit: bool = True,
    ) -> None:
        """`may_fork` starts Parley's own programs far sooner. It is for tests: a benchmark must not share memory."""
        whole_env, pipe = {**(clean_environment() if inherit else {}), **(env or {})}, subprocess.PIPE
        self.popen: subprocess.Popen[bytes] | forks.Fork
        if may_fork and not user and forks.can_start(command, env or {}):
            self.popen = forks.Fork(command, whole_env, cwd)
        else:
            self.popen = subprocess.Popen(
                command, env=whole_env, cwd=cwd, user=user, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        self._changed = threading.Condition()
        self._out, self._err = _Stream(self.popen.stdout, self._changed), _Stream(self.popen.stderr, self._changed)

    def __repr__(self) -> str:
        return f"<{self.popen.args!r} said {self.output[-2_000:]!r}>"

    @property
    def pid(self) -> int:
        return self.popen.pid

    @property
    def stdout(self) -> str:
        return self._out.text

    @property
    def stderr(self) -> str:
        return self._err.text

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
        self._block(lambda: self.output.count(text) >= times or self._finished_writing())
        if self.output.count(text) < times:
            raise AssertionError(f"Never said {text!r}: {self}")

    async def says(self, text: str, times: int = 1) -> None:
        await asyncio.to_thread(self.block_until_said, text, times)

    def block_until_exit(self) -> int:
        if not self._block(self._finished_writing):
            raise AssertionError(f"Did not exit: {self}")
        return self.popen.wait(PATIENCE)

    async def exits(self) -> int:
        return await asyncio.to_thread(self.block_until_exit)

    def stop(self, number: int = SIGTERM) -> None:
        """Returns once it has gone, even if it was frozen."""
        self.signal(number)
        self.signal(SIGCONT)
        try:
            self.popen.wait(PATIENCE / 4)
        except subprocess.TimeoutExpired:
            self.signal(SIGKILL)
            self.popen.wait()
        if self.popen.stdin:
            with suppress(BrokenPipeError):
                self.popen.stdin.close()

    def kill(self) -> None:
        self.stop(SIGKILL)

    def _block(self, until: Callable[[], bool]) -> bool:
        with self._changed:
            return self._changed.wait_for(until, PATIENCE)

    def _finished_writing(self) -> bool:
        return self._out.ended and self._err.ended
