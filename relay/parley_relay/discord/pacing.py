"""Keeps requests within Discord's rate limits. Times are the event loop's.

Discord has one limit for the whole bot, and one for each bucket: a group of routes, within one channel.
Buckets' sizes are unpublished, so they are learned from each response. Requests in one bucket take turns,
which lets each see what the one before it was told.

Waiting for a limit that the relay's own requests used up is the relay's queue, and costs a request none of its
budget. Waiting because Discord refused a request for any other reason is Discord's time.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import Final, NamedTuple
from weakref import WeakValueDictionary

from msgspec import Struct, field

from parley_relay.discord.http import Response
from parley_relay.discord.time_budget import TimeBudget

_CONCURRENCY: Final = 16
_WINDOW: Final = 1.05  # a second, and a margin for requests that bunch up on the way
_LONGEST_TURN: Final = 2  # one stuck request must not hold up its whole channel
_STALL: Final = 2  # with every connection busy and nothing accepted for this long, the delay is Discord's
_SHORTEST_RETRY: Final = 0.2  # whatever Discord says: a stream of 429s gets an address banned
_LONGEST_REFILL: Final = 30  # a longer wait for a limit to reset counts against the request's time budget
_COLLISIONS_PER_PEER: Final = 6  # how often one request may lose the race for a shared limit to each other node


class _RateLimited(Struct):
    retry_after: float
    everywhere: bool = field(default=False, name="global")


class _Hold(NamedTuple):
    """No request may go before `until`. `ours` means that the relay's own requests are the reason."""

    until: float = 0
    ours: bool = True


class Pacer:
    """Delays each request to Discord until the rate limits allow it.

    `per_second` is this node's share of the bot's limit, and `nodes` is how many nodes share it.
    """

    def __init__(self, per_second: int) -> None:
        self.per_second = per_second
        self.nodes = 1
        self._recent: deque[float] = deque()
        self._pause = _Hold()
        self._in_flight = asyncio.Semaphore(_CONCURRENCY)
        self._last_accepted = 0.0
        self._bucket_of: dict[str, str] = {}
        self._turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self._empty: dict[tuple[str, str], _Hold] = {}

    @asynccontextmanager
    async def turn(self, route: str, channel: str, budget: TimeBudget) -> AsyncIterator[None]:
        """Waits until a request may go. Raises TimeoutError as soon as that cannot be within its budget."""
        lock = self._turns.setdefault((route, channel), asyncio.Lock())  # kept only while a request holds or awaits it
        with ExitStack() as bucket, ExitStack() as connection:
            await budget.queue(lock.acquire)
            bucket.callback(lock.release)
            await _wait_out(self._empty.get(self._bucket(route, channel), _Hold()), budget)
            await _wait_out(self._pause, budget)
            await budget.queue(self._in_flight.acquire, provided=self._is_moving)
            connection.callback(self._in_flight.release)
            await _wait_out(self._pause, budget)  # one may have begun meanwhile
            await _wait_out(_Hold(self._next_slot()), budget)
            budget.check()
            overstay = asyncio.get_running_loop().call_later(_LONGEST_TURN, bucket.close)
            connection.callback(overstay.cancel)
            yield

    def learn(self, route: str, channel: str, response: Response, budget: TimeBudget) -> None:
        headers, now = response.headers, asyncio.get_running_loop().time()
        if bucket := headers.get("x-ratelimit-bucket"):
            self._bucket_of[route] = bucket
        if response.status < 300:
            self._last_accepted = now
        used_up = headers.get("x-ratelimit-remaining") == "0"
        if response.status == 429:
            wait, everywhere = _told_to_wait(response)
            wait = max(wait, _SHORTEST_RETRY)
            ours = (used_up or "x-ratelimit-global" in headers) and self._excuse_collision(budget)
        elif used_up:
            wait, everywhere, ours = _seconds(headers.get("x-ratelimit-reset-after")), False, True
        else:
            return
        hold = _Hold(now + wait, ours and wait <= _LONGEST_REFILL)
        if everywhere:
            self._pause = max(self._pause, hold)
        else:
            key = self._bucket(route, channel)
            self._empty[key] = hold
            asyncio.get_running_loop().call_later(wait, self._refill, key, hold)

    def pause(self, seconds: float) -> None:
        """Holds back every request, because Discord refuses them."""
        self._pause = max(self._pause, _Hold(asyncio.get_running_loop().time() + seconds, ours=False))

    def _excuse_collision(self, budget: TimeBudget) -> bool:
        """Whether to blame a 429 on the relay's own unseen requests: another node's, or this node's before a restart.

        Each request is excused only a few times, so that endless 429s count as a refusal by Discord.
        """
        budget.collisions += 1
        return budget.collisions <= 1 + _COLLISIONS_PER_PEER * (self.nodes - 1)

    def _is_moving(self) -> bool:
        return asyncio.get_running_loop().time() - self._last_accepted < _STALL

    def _bucket(self, route: str, channel: str) -> tuple[str, str]:
        return self._bucket_of.get(route, route), channel

    def _refill(self, bucket: tuple[str, str], hold: _Hold) -> None:
        if self._empty.get(bucket) is hold:
            del self._empty[bucket]

    def _next_slot(self) -> float:
        slot = now = asyncio.get_running_loop().time()
        while self._recent and self._recent[0] < now - _WINDOW:
            self._recent.popleft()
        if len(self._recent) >= self.per_second:
            slot = max(now, self._recent[-self.per_second] + _WINDOW)
        self._recent.append(slot)
        return slot


async def _wait_out(hold: _Hold, budget: TimeBudget) -> None:
    wait = hold.until - asyncio.get_running_loop().time()
    if wait <= 0:
        return
    if hold.ours:
        await budget.queue(lambda: asyncio.sleep(wait))
    else:
        await budget.sleep(wait)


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
