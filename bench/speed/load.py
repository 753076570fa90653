"""A relay with a population: many idle accounts, and a few pairs who put whole asks through it."""

import asyncio
import itertools
import secrets
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Final, NamedTuple

import aiohttp
import httpx

from bench.speed import crowd
from mockdiscord.client import PRESS_AGAIN
from mockdiscord.model import Message, MessageEvent
from parley_cli.relay.credentials import Credentials
from parley_cli.relay.sockets import Socket, open_socket
from parley_cli.responder.connection import Connection
from parley_relay.base.codes import digest
from parley_relay.store import connect
from parley_relay.store.database import Database
from parley_shared import wire
from parley_shared.timing import Timing
from rig import accounts
from rig.site import Site, site

PAIRS: Final = 16
_FRIENDS_EACH: Final = 6


class Pair(NamedTuple):
    asker: Credentials
    owner: Credentials


class Load:
    def __init__(self, site: Site, pairs: list[Pair], http: aiohttp.ClientSession) -> None:
        self.site = site
        self.pairs = pairs
        self._http = http
        self._cards: defaultdict[str, asyncio.Queue[Message]] = defaultdict(asyncio.Queue)

    async def ask(self, pair: Pair) -> list[float]:
        """Gives the seconds that the reply to each of its two presses took."""
        question, replies = secrets.token_hex(16), []
        async with open_socket(pair.asker, "/v1/ask", Timing()) as socket:
            await socket.send(wire.Ask(wire.VERSION, question, pair.owner.name, question, 60))
            for gate, button in ((wire.Stage.GATE_1, "Run"), (wire.Stage.GATE_2, "Approve")):
                await reach(socket, gate)
                replies.append(await self._press(await self._cards[question].get(), button))
            ended = await socket.receive(wire.TO_ASKER)
            if not (isinstance(ended, wire.Ended) and ended.answer and ended.answer.startswith(question)):
                raise RuntimeError(f"An ask was not answered: {ended}")
            await socket.send(wire.Ack())
        del self._cards[question]
        return replies

    async def read_dms(self, events: AsyncIterator[MessageEvent]) -> None:
        async for event in events:
            if event.kind == "created" and event.message.components:
                self._cards[event.message.content.split("```")[1].strip()].put_nowait(event.message)

    async def _press(self, card: Message, button: str) -> float:
        """Sent from here, so that the request alone is timed. Being told to press again counts towards the time."""
        signed = await self.site.discord.sign_press(card, button, url=self.site.nodes[-1].interactions_url)
        began = time.perf_counter()
        async with self._http.post(signed.url, data=signed.body, headers=signed.headers) as response:
            reply = await response.text()
        if PRESS_AGAIN in reply:
            await self._press(card, button)
        elif '"type":7' not in reply:
            raise RuntimeError(f"A press was not taken: {reply!r}")
        return time.perf_counter() - began


async def reach(socket: Socket, gate: wire.Stage) -> None:
    while isinstance(frame := await socket.receive(wire.TO_ASKER), wire.Progress):
        if frame.stage == gate:
            return
    raise RuntimeError(f"An ask ended early: {frame}")


@asynccontextmanager
async def load(population: int, nodes: int) -> AsyncIterator[Load]:
    # httpx would put several times as much of its own into each timing.
    async with site(nodes, {}) as deployed, aiohttp.ClientSession() as http:
        await deployed.start()
        built = Load(deployed, await _populate(deployed, population), http)
        events = await deployed.stack.enter_async_context(deployed.discord.events())
        online = asyncio.Semaphore(0)
        chores = [asyncio.create_task(built.read_dms(events))]
        for pair in built.pairs:
            listening = Connection(
                itertools.repeat(pair.owner).__next__, crowd.jobs(), Timing(), lambda _: online.release()
            )
            chores.append(asyncio.create_task(listening.run()))
            await online.acquire()
        try:
            await asyncio.gather(*map(built.ask, built.pairs))  # warms every path up
            yield built
        finally:
            for chore in chores:
                chore.cancel()
            await asyncio.wait(chores)


async def _populate(site: Site, population: int) -> list[Pair]:
    """The pairs log in through OAuth. The crowd's rows are written directly, and checked like any others."""
    async with httpx.AsyncClient(timeout=60, trust_env=False) as http:

        async def log_in(name: str, node: int) -> Credentials:
            return await accounts.log_in(http, site.discord, site.nodes[node].url, await site.discord.add_user(name))

        # The last node has the owners, so that in a cluster each offer and press crosses the bus.
        for_askers = max(1, len(site.nodes) - 1)
        pairs = [Pair(await log_in(f"asker{n}", n % for_askers), await log_in(f"owner{n}", -1)) for n in range(PAIRS)]

    people = range(population)
    friends = [(str(n), str((n + step) % population)) for n in people for step in range(1, _FRIENDS_EACH // 2 + 1)]
    friends += [(pair.asker.id, pair.owner.id) for pair in pairs]
    database = await connect(site.database)
    await _insert(database, "accounts (id, username)", [(str(n), f"idle{n}") for n in people])
    await _insert(database, "tokens", [(digest(crowd.token(n)), str(n)) for n in people])
    await _insert(database, "contacts", [*friends, *((other, one) for one, other in friends)])
    await database.close()
    return pairs


async def _insert(database: Database, table: str, rows: Sequence[tuple[str, str]]) -> None:
    for start in range(0, len(rows), 400):
        values = [value for row in rows[start : start + 400] for value in row]
        slots = ", ".join(f"(${n}, ${n + 1})" for n in range(1, len(values), 2))
        await database.query(f"INSERT INTO {table} VALUES {slots}", *values)
