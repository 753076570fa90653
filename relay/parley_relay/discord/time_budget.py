"""How long Discord may take over one request, counting only the time that is Discord's."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Final, Self

TICKS: Final = 20  # the countdown runs in this many steps


class TimeBudget:
    """A countdown that runs until its `with` block ends, but stands still while the delay is the relay's own.

    It counts in ticks instead of setting a deadline. If the process is frozen, the next tick comes very late but counts
    as two at most, so the relay's stall is not put down to Discord.

    `on_waiting` is called at each tick that finds the request queued.
    """

    def __init__(self, seconds: float, on_waiting: Callable[[], object] = lambda: None) -> None:
        self.attempted = False  # whether anything has left for Discord
        self.uncertain = False  # whether an attempt that failed may have taken effect all the same
        self.withdrawn = False
        self.collisions = 0  # how often another node, or our last run, had used up a rate limit first
        self._left = seconds
        self._tick_seconds = seconds / TICKS
        self._on_waiting = on_waiting
        self._loop = asyncio.get_running_loop()
        self._charged_until = self._loop.time()
        self.ended: asyncio.Future[None] = self._loop.create_future()  # once it has run out or been withdrawn
        self._is_queued: Callable[[], bool] = lambda: False
        self._wait: asyncio.Timeout | None = None
        self._ticker = self._loop.call_later(self._tick_seconds, self._tick)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._ticker.cancel()

    def withdraw(self) -> None:
        """The caller no longer wants the request. An attempt that has left runs on, but no other begins."""
        self.withdrawn = True
        self._end()

    def check(self) -> None:
        """Raises TimeoutError if the budget has run out or been withdrawn."""
        if self.ended.done():
            raise TimeoutError

    async def queue(self, wait: Callable[[], Awaitable[object]], provided: Callable[[], bool] = lambda: True) -> None:
        """A wait that is the relay's own while `provided` holds. Raises TimeoutError if the budget ends."""
        self.check()
        self._charge()
        self._is_queued = provided
        try:
            async with asyncio.timeout(None) as self._wait:
                await wait()
        finally:
            self._charge()
            self._is_queued, self._wait = lambda: False, None

    async def sleep(self, seconds: float) -> None:
        """A wait that Discord caused. Raises TimeoutError at once if it would outlast the budget."""
        self._charge()
        if seconds > self._left:
            raise TimeoutError
        await self.queue(lambda: asyncio.sleep(seconds), provided=lambda: False)

    def _charge(self) -> None:
        now = self._loop.time()
        if not self._is_queued():
            self._left -= min(now - self._charged_until, 2 * self._tick_seconds)
        self._charged_until = now

    def _tick(self) -> None:
        self._charge()
        self._ticker = self._loop.call_later(self._tick_seconds, self._tick)
        if self._left <= 0:
            self._end()
        elif self._is_queued():
            self._on_waiting()

    def _end(self) -> None:
        self._ticker.cancel()
        if not self.ended.done():
            self.ended.set_result(None)
        if self._wait and not self._wait.expired():
            self._wait.reschedule(self._loop.time())
