"""Keeps requests within Discord's rate limits. Times are the event loop's.

Discord has one limit for the whole bot, and one for each bucket: a group of routes, within one channel.
Buckets' sizes are unpublished, so they are learned from each response. Requests in one bucket take turns,
which lets each see what the one before it was told.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Final
from weakref import WeakValueDictionary

from msgspec import Struct, field

from parley_relay.discord.http import Response

_CONCURRENCY: Final = 16
_WINDOW: Final = 1.05  # a second, and a margin for requests that bunch up on the way
_LONGEST_TURN: Final = 2  # one stuck request must not hold up its whole channel


class _RateLimited(Struct):
    retry_after: float
    everywhere: bool = field(default=False, name="global")


class Pacer:
    def __init__(self, per_second: int) -> None:
        self.per_second = per_second
        self._recent: deque[float] = deque()
        self._paused_until = 0.0
        self._in_flight = asyncio.Semaphore(_CONCURRENCY)
        self._bucket_of: dict[str, str] = {}
        self._turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self._empty_until: dict[tuple[str, str], float] = {}

    @asynccontextmanager
    async def turn(self, route: str, channel: str, deadline: float) -> AsyncIterator[None]:
        """Waits until a request may go. Raises TimeoutError as soon as that cannot be by `deadline`."""
        lock = self._turns.setdefault((route, channel), asyncio.Lock())
        async with asyncio.timeout_at(deadline):
            await lock.acquire()
        held = [lock]

        def pass_on() -> None:
            while held:
                held.pop().release()

        try:
            await _sleep_until(self._empty_until.get(self._bucket(route, channel), 0), deadline)
            async with asyncio.timeout_at(deadline):
                await self._in_flight.acquire()
            try:
                await _sleep_until(self._next_slot(), deadline)
                overstay = asyncio.get_running_loop().call_later(_LONGEST_TURN, pass_on)
                try:
                    yield
                finally:
                    overstay.cancel()
            finally:
                self._in_flight.release()
        finally:
            pass_on()

    def learn(self, route: str, channel: str, response: Response) -> None:
        headers = response.headers
        if bucket := headers.get("x-ratelimit-bucket"):
            self._bucket_of[route] = bucket
        if response.status == 429:
            wait, everywhere = _told_to_wait(response)
            if everywhere:
                self.pause(wait)
            else:
                self._empty(self._bucket(route, channel), wait)
        elif headers.get("x-ratelimit-remaining") == "0":
            self._empty(self._bucket(route, channel), _seconds(headers.get("x-ratelimit-reset-after")))

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, asyncio.get_running_loop().time() + seconds)

    def _bucket(self, route: str, channel: str) -> tuple[str, str]:
        return self._bucket_of.get(route, route), channel

    def _empty(self, bucket: tuple[str, str], seconds: float) -> None:
        loop = asyncio.get_running_loop()
        self._empty_until[bucket] = until = loop.time() + seconds
        loop.call_later(seconds, self._refill, bucket, until)

    def _refill(self, bucket: tuple[str, str], until: float) -> None:
        if self._empty_until.get(bucket) == until:
            del self._empty_until[bucket]

    def _next_slot(self) -> float:
        now = asyncio.get_running_loop().time()
        if self._paused_until > now + _WINDOW:
            return self._paused_until  # books nothing: most callers will give up rather than wait
        while self._recent and self._recent[0] < now - _WINDOW:
            self._recent.popleft()
        slot = max(now, self._paused_until)
        if len(self._recent) >= self.per_second:
            slot = max(slot, self._recent[-self.per_second] + _WINDOW)
        self._recent.append(slot)
        return slot


async def _sleep_until(when: float, deadline: float) -> None:
    if when > deadline:
        raise TimeoutError
    if (wait := when - asyncio.get_running_loop().time()) > 0:
        await asyncio.sleep(wait)


def _told_to_wait(response: Response) -> tuple[float, bool]:
    """For how long, and whether that goes for every route."""
    if told := response.json(_RateLimited):
        return _seconds(told.retry_after), told.everywhere
    return _seconds(response.headers.get("retry-after")), True  # a proxy in front of Discord


def _seconds(value: str | float | None) -> float:
    try:
        return min(max(0.0, float(value or 1)), 86_400)
    except ValueError:
        return 1
