"""Kills and freezes nodes and cuts links, at a pace set by the asks, and keeps a record of each."""

import asyncio
import random
import signal
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Final

from bench.soak.history import Spells
from bench.soak.people import Link
from rig.relay import RelayProcess

_KILLS_BEHIND: Final = 3


@dataclass(frozen=True)
class Plan:
    """How much goes wrong in one run."""

    kills: int
    cuts: int
    freezes: int
    longest_freeze: float


class Node:
    """A relay, and when it was dead or frozen."""

    def __init__(self, relay: RelayProcess) -> None:
        self.outages = Spells()
        self._relay = relay
        self._one_fault = asyncio.Lock()

    async def kill(self) -> None:
        async with self._one_fault:
            self.outages.begin()
            await self._relay.restart()
            self.outages.end()

    async def freeze(self, seconds: float) -> None:
        """Its sockets stay open, and new connections are accepted by the kernel and never answered."""
        async with self._one_fault:
            self.outages.begin()
            self._relay.process.signal(signal.SIGSTOP)
            await asyncio.sleep(seconds)
            self._relay.process.signal(signal.SIGCONT)
            self.outages.end()


class Faults:
    """Carries out a plan. `reached(share)` returns once that share of the asks has begun."""

    def __init__(
        self, nodes: list[Node], links: list[Link], reached: Callable[[float], Awaitable[None]], rng: random.Random
    ) -> None:
        self.counts: Counter[str] = Counter(kills=0, cuts=0, freezes=0)
        self._nodes = nodes
        self._links = links
        self._reached = reached
        self._rng = rng
        self._killed = asyncio.Condition()

    async def inflict(self, plan: Plan) -> None:
        await asyncio.gather(
            self._kill(plan.kills), self._cut(plan.cuts), self._freeze(plan.freezes, plan.longest_freeze)
        )

    async def keep_up_with(self, share: float, plan: Plan) -> None:
        """Holds the asks back if restarts are slow, or the last kills would find nothing left to hit."""
        due = min(plan.kills, 2 * share * plan.kills - _KILLS_BEHIND)
        async with self._killed:
            await self._killed.wait_for(lambda: self.counts["kills"] >= due)

    async def _kill(self, kills: int) -> None:
        """In the first half only, so that the second can show a leak."""
        for number in range(1, kills + 1):
            await self._reached(number / 2 / kills)
            await asyncio.sleep(self._rng.uniform(0, 0.2))
            await self._rng.choice(self._nodes).kill()
            self.counts["kills"] += 1
            async with self._killed:
                self._killed.notify_all()

    async def _freeze(self, freezes: int, longest: float) -> None:
        for number in range(freezes):
            await self._reached((number + self._rng.random()) / freezes)
            await self._rng.choice(self._nodes).freeze(longest * self._rng.uniform(0.1, 1))
            self.counts["freezes"] += 1

    async def _cut(self, cuts: int) -> None:
        for number in range(cuts):
            await self._reached((number + self._rng.random()) / cuts)
            link = self._rng.choice(self._links)
            link.cut()
            asyncio.get_running_loop().call_later(self._rng.uniform(0.1, 2), link.mend)
            self.counts["cuts"] += 1
