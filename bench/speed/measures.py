"""Each measurement, and the run that takes them all."""

import asyncio
import itertools
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, nullcontext
from pathlib import Path
from typing import Final, NamedTuple

import msgspec
import psutil

from bench.speed import crowd, references
from bench.speed.town import Pair, Town, town
from rig.process import PATIENCE, Process, clean_environment
from rig.site import MissingProgram

Figures = dict[str, float | None]

_LOADED_ASKS_PER_SECOND: Final = 25
_SLOWEST_ARRIVALS_PER_SECOND: Final = 100
_TURNS: Final = 10


class Sizes(NamedTuple):
    connections: int
    timed_presses: int
    idle_seconds: float
    flat_out_seconds: float
    loaded_seconds: float
    cli_runs: int
    second_node: bool


FULL: Final = Sizes(10_000, 500, 20, 20, 45, 30, second_node=True)  # each span covers a round of heartbeats
QUICK: Final = Sizes(500, 60, 0.5, 1.5, 2, 4, second_node=False)


class Work(NamedTuple):
    asks: int
    seconds: float
    cpu_seconds: float
    rest_calls: int

    @classmethod
    def total(cls, parts: Iterable["Work"]) -> "Work":
        return cls(*map(sum, zip(*parts, strict=True)))

    @property
    def cpu_ms_per_ask(self) -> float:
        return 1_000 * self.cpu_seconds / self.asks


async def measure(sizes: Sizes, against: str | None = None) -> Figures:
    """`against` is an installed commit, whose relay is measured in turns with today's."""
    figures: Figures = {"connections": sizes.connections, "idle_kib_ntfy": None, "ntfy_p50_ms": None}
    for name in (name for name in references.available() if name != "durable_floor"):
        async with (
            references.running(name) as reference,
            _crowd(reference.process, reference.url, sizes.connections) as (_, kib),
        ):
            figures[f"idle_kib_{name}"] = kib

    async with AsyncExitStack() as stack:
        small = await stack.enter_async_context(town(tenth := sizes.connections // 10))
        # Each is under the ending that its figures' names get.
        old = {"_release": await stack.enter_async_context(town(sizes.connections, commit=against))} if against else {}
        figures |= await _press_latency({"": small, **old}, sizes.timed_presses, references.available())
        figures |= await _cli_start_up(small, sizes.cli_runs)

        big = await stack.enter_async_context(town(sizes.connections))
        crowded = {**old, "": big}
        for ending, place in crowded.items():
            arriving = _crowd(place.relay.process, place.relay.url, sizes.connections)
            responders, figures[f"idle_kib{ending}"] = await stack.enter_async_context(arriving)
        idle = await asyncio.gather(
            *(_cpu_percent(place.relay.process, sizes.idle_seconds) for place in crowded.values())
        )
        figures |= {f"idle_cpu_percent{ending}": percent for ending, percent in zip(crowded, idle, strict=True)}
        figures |= await _press_under_load(big, sizes.loaded_seconds)
        async with _crowd(small.relay.process, small.relay.url, tenth):
            figures |= await _flat_out_in_turns({**crowded, "_tenth": small}, sizes.flat_out_seconds)
        figures["relay_mib"] = _resident_kib(big.relay.process) / 1_024
        figures["reconnect_s"] = await _reconnect(big, responders)

    if sizes.second_node:
        figures |= await _cost_of_a_second_node(sizes)
    return _with_ratios(figures)


async def hold(responders: int, nodes: int, sizes: Sizes) -> Figures:
    """Spreads a crowd over a cluster, and puts asks through it. An ask that is not answered fails the run."""
    async with town(responders, nodes) as place, AsyncExitStack() as stack:
        relays, each, crowds = [node.process for node in place.site.nodes], responders // nodes, []
        began = time.monotonic()
        for number, node in enumerate(place.site.nodes):
            process, _ = await stack.enter_async_context(_crowd(node.process, node.url, each, first=number * each))
            crowds.append(process)
        figures: Figures = {"responders": each * nodes, "nodes": nodes, "connect_s": time.monotonic() - began}

        async def cpu_percent(seconds: float) -> float:
            return sum(await asyncio.gather(*(_cpu_percent(relay, seconds) for relay in relays)))

        figures["idle_cpu_percent"] = await cpu_percent(sizes.idle_seconds)
        loaded, figures["loaded_cpu_percent"] = await asyncio.gather(
            _press_under_load(place, sizes.loaded_seconds), cpu_percent(sizes.loaded_seconds)
        )
        figures |= loaded
        figures["relay_mib"] = sum(map(_resident_kib, relays)) / 1_024
        figures["links_dropped"] = sum(process.output.count(crowd.DROPPED) for process in crowds)
        if any(process.status is not None for process in crowds):
            raise RuntimeError(f"A crowd did not last: {crowds}")
    return _rounded(figures)


@asynccontextmanager
async def _crowd(server: Process, url: str, count: int, first: int = 0) -> AsyncIterator[tuple[Process, float]]:
    """Connects an idle crowd, and gives its process and the server's growth in KiB for each connection."""
    before = _resident_kib(server)
    process = Process([sys.executable, "-m", "bench.speed.crowd", url, str(count), str(first)])
    try:
        async with asyncio.timeout(PATIENCE + count / _SLOWEST_ARRIVALS_PER_SECOND):
            while crowd.ALL_ONLINE not in process.output:
                if process.status is not None:
                    raise RuntimeError(f"The crowd failed: {process}")
                await asyncio.sleep(0.05)
        yield process, (_resident_kib(server) - before) / count
    finally:
        process.kill()


async def _press_latency(places: dict[str, Town], count: int, beside: list[str]) -> Figures:
    """The relays and the references take turns, so that all meet the same machine."""
    samples: defaultdict[str, list[float]] = defaultdict(list)
    async with AsyncExitStack() as stack:
        others = {name: await stack.enter_async_context(references.running(name)) for name in beside}
        for _ in range(count):
            for ending, place in places.items():
                samples[f"press_p50_ms{ending}"].append((await place.ask(place.pairs[0])).approve_to_answer)
                await asyncio.sleep(0.003)  # lets the relay finish tidying up
            for name, reference in others.items():
                samples[f"{name}_p50_ms"].append(await reference.deliver())
    return {name: 1_000 * statistics.median(times) for name, times in samples.items()}


async def _cpu_percent(relay: Process, seconds: float) -> float:
    return await asyncio.to_thread(psutil.Process(relay.pid).cpu_percent, seconds)


async def _flat_out_in_turns(places: dict[str, Town], seconds: float) -> Figures:
    """A shared machine's speed drifts by more than the difference that is being looked for."""
    turns = [[await _flat_out(place, seconds / _TURNS) for place in places.values()] for _ in range(_TURNS)]
    work = {ending: Work.total(side) for ending, side in zip(places, zip(*turns, strict=True), strict=True)}
    return {
        "asks_per_s": work[""].asks / work[""].seconds,
        "rest_calls_per_ask": work[""].rest_calls / work[""].asks,
        **{f"cpu_ms_per_ask{ending}": done.cpu_ms_per_ask for ending, done in work.items()},
    }


async def _flat_out(place: Town, seconds: float) -> Work:
    relays = [psutil.Process(node.process.pid) for node in place.site.nodes]

    async def keep_asking(pair: Pair) -> int:
        done = 0
        while time.monotonic() < began + seconds:
            await place.ask(pair)
            done += 1
        return done

    async def spent() -> tuple[float, int]:
        counts = await place.site.discord.counts()
        return sum(sum(relay.cpu_times()[:2]) for relay in relays), counts.total()

    with _on_one_core(relays[0]) if len(relays) == 1 else nullcontext():
        (cpu, calls), began = await spent(), time.monotonic()
        asks = sum(await asyncio.gather(*map(keep_asking, place.pairs)))
        took, (cpu_after, calls_after) = time.monotonic() - began, await spent()
    return Work(asks, took, cpu_after - cpu, calls_after - calls)


async def _press_under_load(place: Town, seconds: float) -> Figures:
    """Asks begin on a fixed beat, whether or not earlier ones have finished."""
    began, asking = time.monotonic(), []
    for number, pair in zip(range(int(seconds * _LOADED_ASKS_PER_SECOND)), itertools.cycle(place.pairs)):
        await asyncio.sleep(began + number / _LOADED_ASKS_PER_SECOND - time.monotonic())
        asking.append(asyncio.create_task(place.ask(pair)))
    replies = [reply for ask in await asyncio.gather(*asking) for reply in (ask.run_reply, ask.approve_reply)]
    p99 = statistics.quantiles(replies, n=100, method="inclusive")[98]
    return {"press_p99_ms_loaded": 1_000 * p99, "asks_answered_loaded": len(asking)}


async def _reconnect(place: Town, responders: Process) -> float:
    """From `kill -9`, so it includes the relay's own start."""
    times_online, began = responders.output.count(crowd.ALL_ONLINE), time.monotonic()
    await place.relay.restart()
    await responders.says(crowd.ALL_ONLINE, times_online + 1)
    return time.monotonic() - began


async def _cli_start_up(place: Town, runs: int) -> Figures:
    """An owner asks their asker, who has no responder."""
    pair, home = place.pairs[0], place.site.folder / "cli"
    home.mkdir()
    (home / "credentials.json").write_bytes(msgspec.json.encode(pair.owner))
    env = {**clean_environment(), "PARLEY_HOME": str(home), "PYTHONPYCACHEPREFIX": str(home / "bytecode")}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program is compiled once, and not at every start
    commands = {
        "cli_ask_ms": ([str(Path(sys.executable).with_name("parley")), "ask", pair.asker.name, "Hello?"], 4),
        "cli_imports_ms": ([sys.executable, "-c", "import typer, websockets.asyncio.client"], 0),
    }

    def timed(command: list[str], expected: int) -> float:
        began = time.perf_counter()
        if (done := subprocess.run(command, env=env, capture_output=True)).returncode != expected:
            raise RuntimeError(f"Unexpected result: {done}")
        return time.perf_counter() - began

    samples: dict[str, list[float]] = {name: [] for name in commands}
    for _, (name, command) in itertools.product(range(runs), commands.items()):
        samples[name].append(await asyncio.to_thread(timed, *command))
    return {name: 1_000 * statistics.median(times) for name, times in samples.items()}


async def _cost_of_a_second_node(sizes: Sizes) -> Figures:
    figures: Figures = {}
    try:
        for nodes, label in ((1, "postgres_1_node"), (2, "postgres_2_nodes")):
            async with town(sizes.connections // 10, nodes, clustered=True) as place:
                taken = await _press_latency({"": place}, sizes.timed_presses // 2, [])
                taken["cpu_ms_per_ask"] = (await _flat_out(place, sizes.flat_out_seconds / 2)).cpu_ms_per_ask
            figures |= {f"{label}_{name}": value for name, value in taken.items()}
    except MissingProgram as missing:
        print(f"Skipped the cost of a second node. {missing}", file=sys.stderr)
    return figures


def _with_ratios(figures: Figures) -> Figures:
    for name, (ours, theirs) in {
        "idle_kib_vs_floor": ("idle_kib", "idle_kib_floor"),
        "idle_kib_vs_ntfy": ("idle_kib", "idle_kib_ntfy"),
        "press_p50_vs_ntfy": ("press_p50_ms", "ntfy_p50_ms"),
        "press_p50_vs_durable_floor": ("press_p50_ms", "durable_floor_p50_ms"),
        "cpu_per_ask_vs_release": ("cpu_ms_per_ask", "cpu_ms_per_ask_release"),
        "idle_cpu_vs_release": ("idle_cpu_percent", "idle_cpu_percent_release"),
        "cli_ask_vs_imports": ("cli_ask_ms", "cli_imports_ms"),
        "growth_10x": ("cpu_ms_per_ask", "cpu_ms_per_ask_tenth"),
    }.items():
        top, bottom = figures[ours], figures.get(theirs)
        figures[name] = top / bottom if top is not None and bottom else None
    return _rounded(figures)


def _rounded(figures: Figures) -> Figures:
    return {name: value and round(value, 2) for name, value in figures.items()}


def _resident_kib(process: Process) -> float:
    return psutil.Process(process.pid).memory_info().rss / 1_024


@contextmanager
def _on_one_core(relay: psutil.Process) -> Iterator[None]:
    """Every thread of it, and everything else of ours on the other cores. Only Linux can do this."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores, us = os.sched_getaffinity(0), psutil.Process()

    def place(relay_on: set[int], others_on: set[int]) -> None:
        for process in (us, *us.children()):
            for thread in process.threads():
                os.sched_setaffinity(thread.id, relay_on if process == relay else others_on)

    place({min(cores)}, cores - {min(cores)} or cores)
    try:
        yield
    finally:
        place(cores, cores)
