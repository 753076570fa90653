"""A relay with a population: many idle accounts, and a few pairs who put whole asks through it.

The mock takes the relay's REST calls. Presses are signed here, with a key that the relay is given as Discord's,
so that the time of the request itself can be taken.
"""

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
import msgspec
from nacl.signing import SigningKey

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
_KEY: Final = SigningKey.generate()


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
                replies.append(await self._press(await self._cards[question].get(), button, pair.owner))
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

    async def _press(self, card: Message, button: str, owner: Credentials) -> float:
        """An owner with two asks open may be told to press again. That counts towards the time."""
        body, headers = _signed_press(card, button, owner)
        reply, began = PRESS_AGAIN, time.perf_counter()
        while PRESS_AGAIN in reply:
            async with self._http.post(self.site.nodes[-1].interactions_url, data=body, headers=headers) as response:
                reply = await response.text()
        if '"type":7' not in reply:
            raise RuntimeError(f"A press was not taken: {reply!r}")
        return time.perf_counter() - began


async def reach(socket: Socket, gate: wire.Stage) -> None:
    while isinstance(frame := await socket.receive(wire.TO_ASKER), wire.Progress):
        if frame.stage == gate:
            return
    raise RuntimeError(f"An ask ended early: {frame}")


@asynccontextmanager
async def load(population: int, nodes: int) -> AsyncIterator[Load]:
    async with (
        site(nodes, {"DISCORD_PUBLIC_KEY": bytes(_KEY.verify_key).hex()}) as deployed,
        aiohttp.ClientSession() as http,  # httpx would put several times as much of its own into each timing
    ):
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


def _signed_press(card: Message, button: str, owner: Credentials) -> tuple[bytes, dict[str, str]]:
    body = msgspec.json.encode(
        {
            "type": 3,
            "token": secrets.token_urlsafe(150),
            "user": {"id": owner.id, "username": owner.name, "avatar": None},
            "message": card,
            "data": {"custom_id": card.buttons[button], "component_type": 2},
        }
    )
    timestamp = str(int(time.time()))
    signature = _KEY.sign(timestamp.encode() + body).signature.hex()
    return body, {"X-Signature-Ed25519": signature, "X-Signature-Timestamp": timestamp}
