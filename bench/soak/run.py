"""One soak run. Relays are killed during the first half; the second half shows whether they leak."""

import asyncio
import random
import statistics
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Final

import psutil

from bench.soak import people
from bench.soak.ledger import Entry, Fate, tally
from bench.soak.owners import Owners
from parley_cli.asking import RECONNECTING, Asking
from parley_shared.outcomes import Cause
from parley_shared.timing import Timing
from rig.site import Site, site

_FATES: Final = dict(zip(Fate, [70, 10, 10, 3, 3, 4], strict=True))
_ASKS_AT_ONCE_PER_PAIR: Final = 2
_SETTLING_SECONDS: Final = 20
_STORIES_TOLD: Final = 10
_SETTINGS: Final = {"PARLEY_TIMING": "lease=4"}  # otherwise most of a run is spent waiting for leases


class Soak:
    def __init__(self, site: Site, cast: people.Cast, asks: int, rng: random.Random) -> None:
        self._site = site
        self._cast = cast
        self._asks = asks
        self._rng = rng
        self._fates = rng.choices(list(_FATES), list(_FATES.values()), k=asks)
        self._entries: dict[str, Entry] = {}
        self._owners = Owners(site, self._entries, rng)
        self._counts: Counter[str] = Counter(kills=0, cuts=0, tried_again=0)
        self._samples: defaultdict[str, list[float]] = defaultdict(list)
        self._progress = asyncio.Condition()

    async def run(self, kills: int, cuts: int, seconds: float) -> dict[str, float]:
        began = time.monotonic()
        async with self._site.discord.events() as events, asyncio.TaskGroup() as tasks:
            chores = [
                tasks.create_task(chore) for chore in (self._owners.attend(events), self._cut(cuts), self._sample())
            ]
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    askers = map(self._keep_asking, self._cast.pairs * _ASKS_AT_ONCE_PER_PAIR)
                    await asyncio.gather(self._kill(kills), *askers)
            took = time.monotonic() - began
            with suppress(TimeoutError):
                async with asyncio.timeout(_SETTLING_SECONDS):
                    while self._owners.unblanked:
                        await asyncio.sleep(0.1)
            for chore in chores:
                chore.cancel()
        totals = tally(list(self._entries.values()))
        for entry in [entry for entry in self._entries.values() if entry.violations][:_STORIES_TOLD]:
            print(entry.explain(), file=sys.stderr)
        return {
            "asks": len(self._entries),
            "seconds": round(took),
            **self._counts,
            **totals,
            "cards_unblanked": len(self._owners.unblanked),
            "relay_exceptions": sum(node.log.count('"where":') for node in self._site.nodes),
            **self._growth(),
        }

    async def _keep_asking(self, pair: people.Pair) -> None:
        while (number := len(self._entries)) < self._asks:
            marker = f"ask-{number}"
            self._entries[marker] = entry = Entry(marker, self._fates[number], pair.asker.name, pair.runs / marker)
            async with self._progress:
                self._progress.notify_all()
            while not await self._ask(pair, entry):
                self._counts["tried_again"] += 1
                await asyncio.sleep(0.5)

    async def _ask(self, pair: people.Pair, entry: Entry) -> bool:
        """False if it was turned away before it began, with the relay or the responder not yet back."""
        stages: set[str] = set()

        def reached(stage: str, _contact: str | None) -> None:
            stages.add(stage)
            entry.note(f"asker saw {stage}")

        timeout = 2 if entry.fate.ignored else 180
        ending = await Asking(pair.asker, pair.owner, entry.question, timeout, Timing(), reached).ending()
        if stages <= {RECONNECTING} and ending.cause in (Cause.UNREACHABLE, Cause.NO_RESPONDER):
            return False
        entry.ended(ending)
        return True

    async def _begun(self, count: float) -> None:
        async with self._progress:
            await self._progress.wait_for(lambda: len(self._entries) >= count)

    async def _kill(self, kills: int) -> None:
        for number in range(1, kills + 1):
            await self._begun(number * self._asks / 2 / kills)
            await asyncio.sleep(self._rng.uniform(0, 0.2))
            await self._rng.choice(self._site.nodes).restart()
            self._counts["kills"] += 1

    async def _cut(self, cuts: int) -> None:
        for number in range(cuts):
            await self._begun((number + self._rng.random()) * self._asks / cuts)
            link = self._rng.choice(self._cast.links)
            link.cut()
            asyncio.get_running_loop().call_later(self._rng.uniform(0.1, 2), link.mend)
            self._counts["cuts"] += 1

    async def _sample(self) -> None:
        """Forty looks at each kind of process, once the last of them has had time to warm up."""
        for step in range(40):
            await self._begun(self._asks * (0.6 + step / 100))
            kinds = {"relay": [node.process for node in self._site.nodes], "responder": self._cast.responders}
            for kind, processes in kinds.items():
                with suppress(psutil.Error):
                    usage = [psutil.Process(process.pid) for process in processes]
                    self._samples[f"{kind}_mib"].append(max(each.memory_info().rss for each in usage) / 2**20)
                    self._samples[f"{kind}_descriptors"].append(max(each.num_fds() for each in usage))

    def _growth(self) -> dict[str, float]:
        return {
            f"{name}_{when}": round(statistics.median(part), 1)
            for name, samples in self._samples.items()
            for when, part in (("early", samples[:10]), ("late", samples[-10:]))
        }


async def soak(asks: int, nodes: int, kills: int, cuts: int, seed: int, plant: str | None) -> dict[str, float]:
    rng = random.Random(seed)
    async with site(nodes, _SETTINGS) as deployed:
        if plant:
            for node in deployed.nodes:
                node.program = [sys.executable, str(Path(__file__).with_name("planted.py")), plant]
        await deployed.start()
        cast = await people.gather(deployed, rng)
        counts = await Soak(deployed, cast, asks, rng).run(kills, cuts, seconds=240 + 10 * kills + asks / 5)
    return {"nodes": nodes, "seed": seed, **counts}
