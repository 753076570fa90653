"""One soak run. Relays are killed during the first half; the second half shows whether they leak."""

import asyncio
import gc
import random
import signal
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

import psutil

from bench.soak import people
from bench.soak.faults import Faults, Plan
from bench.soak.history import Spell
from bench.soak.ledger import Entry, Fate, tally
from bench.soak.owners import Owners
from parley_cli.ask.connection import RECONNECTING, Asking
from parley_shared.outcomes import Cause
from parley_shared.timing import Timing
from rig.site import Site, site

_FATES: Final = dict(zip(Fate, [70, 10, 10, 3, 3, 4], strict=True))
_ASKS_AT_ONCE_PER_PAIR: Final = 2
_SETTLING_SECONDS: Final = 20
_STORIES_TOLD: Final = 10
_LOG_LINES_TOLD: Final = 100
_SETTINGS: Final = {"PARLEY_TIMING": "lease=4"}  # otherwise most of a run is spent waiting for leases


class Soak:
    """Keeps every asker asking while the faults happen, then counts what came of it."""

    def __init__(self, site: Site, cast: people.Cast, plan: Plan, rng: random.Random, stopping: asyncio.Event) -> None:
        self._stopping = stopping
        self._site = site
        self._cast = cast
        self._fates = rng.choices(list(_FATES), list(_FATES.values()), k=plan.asks)
        self._entries: dict[str, Entry] = {}
        self._faults = Faults(plan, cast.nodes, cast.links, rng)
        self._owners = Owners(site.discord, [relay.interactions_url for relay in site.nodes], self._entries, rng)
        self._samples: defaultdict[str, list[float]] = defaultdict(list)
        self._told: defaultdict[str, set[str]] = defaultdict(set)

    async def run(self, seconds: float) -> dict[str, float]:
        began = time.monotonic()
        async with self._site.discord.events() as events, asyncio.TaskGroup() as tasks:
            faults = tasks.create_task(self._faults.inflict())
            chores = [faults, tasks.create_task(self._owners.attend(events)), tasks.create_task(self._sample())]
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await asyncio.gather(*map(self._keep_asking, self._cast.pairs * _ASKS_AT_ONCE_PER_PAIR))
                    if not self._stopping.is_set():
                        await faults
            took = time.monotonic() - began
            with suppress(TimeoutError):
                async with asyncio.timeout(_SETTLING_SECONDS):
                    while self._owners.unblanked:
                        await asyncio.sleep(0.1)
            for chore in chores:
                chore.cancel()
        for card, entry in self._owners.unblanked.items():
            entry.left_unblanked(card)
        totals = tally(list(self._entries.values()))
        errors = [line for node in self._site.nodes for line in node.log.splitlines() if '"level":"error"' in line]
        for entry in self._entries.values():
            self._tell(entry)
        for line in sorted(errors)[:_LOG_LINES_TOLD]:
            print(line, file=sys.stderr)
        return {
            "seconds": round(took),
            **self._faults.counts,
            **totals,
            "relay_exceptions": sum(node.log.count('"where":') for node in self._site.nodes),
            **self._growth(),
        }

    async def _keep_asking(self, pair: people.Pair) -> None:
        while (number := len(self._entries)) < len(self._fates) and not self._stopping.is_set():
            marker, fate = f"ask-{number}", self._fates[number]
            self._entries[marker] = entry = Entry(marker, fate, pair.asker.name, pair.runs / marker, around=pair.around)
            await self._faults.count("asks")
            while not await self._ask(pair, entry):
                await asyncio.sleep(0.5)
            self._tell(entry)
            if (number + 1) % 1_000 == 0:
                print(f"{time.strftime('%T')} {number + 1:,} of {len(self._fates):,} asks", file=sys.stderr)
            await self._faults.caught_up()

    async def _ask(self, pair: people.Pair, entry: Entry) -> bool:
        """False if it was turned away before it began, with the relay or the responder not yet back."""
        stages: set[str] = set()

        def reached(stage: str, _contact: str | None) -> None:
            stages.add(stage)
            entry.note(f"asker saw {stage}")

        attempt = Spell()
        entry.note("asked")
        ending = await Asking(pair.asker, pair.owner, entry.question, entry.timeout, Timing(), reached).ending()
        attempt.ended = time.time()
        admitted = not stages <= {RECONNECTING}
        excused = pair.around.bear_out(ending.cause, attempt, admitted=admitted)
        if not admitted and ending.cause in (Cause.UNREACHABLE, Cause.NO_RESPONDER):
            entry.turned_away(ending, excused=excused)
            return False
        entry.ended(ending, excused=excused, waited=attempt.ended - attempt.began)
        return True

    async def _sample(self) -> None:
        """Forty looks at each kind of process, once the last of them has had time to warm up."""
        for step in range(40):
            await self._faults.reached(0.6 + step / 100)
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

    def _tell(self, entry: Entry) -> None:
        """Tells the first few stories of each kind of trouble, so that a common kind does not hide a rare one."""
        if kind := entry.troubles:
            told = self._told[kind]
            if entry.marker not in told and len(told) < _STORIES_TOLD:
                told.add(entry.marker)
                print(entry.explain(), file=sys.stderr)


async def soak(plan: Plan, nodes: int, seed: int, planted: Sequence[str]) -> dict[str, float]:
    """After SIGTERM it begins no more asks, sees the open ones through, and gives the counts so far."""
    rng, stopping = random.Random(seed), asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    seconds = 240 + 10 * plan.kills + plan.freezes * plan.longest_freeze + plan.asks / 5
    async with site(nodes, _SETTINGS) as deployed:
        if planted:
            for node in deployed.nodes:
                node.program = [sys.executable, str(Path(__file__).with_name("planted.py")), ",".join(planted)]
        await deployed.start()
        cast = await people.gather(deployed, plan.owners, rng)
        gc.freeze()
        gc.set_threshold(50_000)  # the ledger only grows, so collecting often would walk it for nothing
        counts = await Soak(deployed, cast, plan, rng, stopping).run(seconds)
    return {"nodes": nodes, "seed": seed, **counts}
