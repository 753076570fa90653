"""Kills and freezes nodes and cuts links, at a pace set by the asks, and keeps a record of each."""

import asyncio
import random
import signal
from collections import Counter
from dataclasses import dataclass
from typing import Final

from bench.soak.history import LinkHistory, Spells
from rig.proxy import Proxy
from rig.relay import RelayProcess

_KILLS_BEHIND: Final = 3


@dataclass(frozen=True)
class Plan:
    """How much is asked in one run, and how much goes wrong."""

    asks: int
    owners: int
    kills: int
    cuts: int
    freezes: int
    longest_freeze: float


class Link(Proxy):
    """A proxy that keeps a record of its cuts, and sees when the responder behind it is welcomed back."""

    def __init__(self, targets: list[int], rng: random.Random) -> None:
        super().__init__(targets, rng)
        self.history = LinkHistory()

    def cut(self) -> None:
        self.history.was_cut()
        super().cut()

    def mend(self) -> None:
        self.history.was_mended()
        super().mend()

    def passing(self, data: bytes) -> None:
        if b'"type":"welcome"' in data:  # a server's frames are not masked
            self.history.was_welcomed()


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
    """Carries out a plan. The asks set the pace of the faults, and slow restarts hold the asks back."""

    def __init__(self, plan: Plan, nodes: list[Node], links: list[Link], rng: random.Random) -> None:
        self.counts: Counter[str] = Counter(asks=0, kills=0, cuts=0, freezes=0)
        self._plan = plan
        self._nodes = nodes
        self._links = links
        self._rng = rng
        self._counted = asyncio.Condition()

    async def inflict(self) -> None:
        await asyncio.gather(self._kill(), self._cut(), self._freeze())

    async def count(self, what: str) -> None:
        async with self._counted:
            self.counts[what] += 1
            self._counted.notify_all()

    async def reached(self, share: float) -> None:
        """Returns once that share of the asks has begun."""
        async with self._counted:
            await self._counted.wait_for(lambda: self.counts["asks"] >= share * self._plan.asks)

    async def caught_up(self) -> None:
        """An asker waits for this, or the last kills would find nothing left to hit."""
        due = min(self._plan.kills, 2 * self._plan.kills * self.counts["asks"] / self._plan.asks - _KILLS_BEHIND)
        async with self._counted:
            await self._counted.wait_for(lambda: self.counts["kills"] >= due)

    async def _kill(self) -> None:
        """In the first half only, so that the second can show a leak."""
        for number in range(1, self._plan.kills + 1):
            await self.reached(number / 2 / self._plan.kills)
            await asyncio.sleep(self._rng.uniform(0, 0.2))
            await self._rng.choice(self._nodes).kill()
            await self.count("kills")

    async def _freeze(self) -> None:
        for number in range(self._plan.freezes):
            await self.reached((number + self._rng.random()) / self._plan.freezes)
            await self._rng.choice(self._nodes).freeze(self._plan.longest_freeze * self._rng.uniform(0.1, 1))
            await self.count("freezes")

    async def _cut(self) -> None:
        for number in range(self._plan.cuts):
            await self.reached((number + self._rng.random()) / self._plan.cuts)
            link = self._rng.choice(self._links)
            link.cut()
            asyncio.get_running_loop().call_later(self._rng.uniform(0.1, 2), link.mend)
            await self.count("cuts")
