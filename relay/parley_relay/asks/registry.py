"""Keeps this node's asks, and routes requests to asks on other nodes."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

from parley_relay.asks import requests
from parley_relay.asks.driver import Driver
from parley_relay.asks.machine import events as on
from parley_relay.asks.machine.table import OPEN
from parley_relay.asks.owner_cards import new_card_nonce
from parley_relay.base import metrics
from parley_relay.base.errors import OverLimit, Unavailable
from parley_relay.cluster.bus import BusDown, NoAnswer, NoListener
from parley_relay.cluster.bus.messages import AnyReply, HowSteady, Request, Sever, ToAsk
from parley_relay.cluster.lease import Lease, node_address
from parley_relay.services import Services
from parley_relay.store.accounts import Account
from parley_relay.store.ask_row import AskRow
from parley_shared import limits

log = logging.getLogger(__name__)
R = TypeVar("R")


class UnknownAsk(Exception):
    """No ask has that key: it has ended and been forgotten, or it never existed."""


class Registry:
    """Starts asks, takes over those whose node has gone, and routes each request to the ask's driver."""

    def __init__(self, services: Services, lease: Lease) -> None:
        self._services = services
        self._lease = lease
        self._drivers: dict[str, Driver] = {}
        # Asks whose rows may name this node, though their drivers are yet to come. A new one counts towards the limits.
        self._arriving: dict[str, AskRow | None] = {}
        self._paused = False

    async def start(self, key: str, asker: Account, owner: Account, timeout: float, question_digest: str) -> None:
        """Begins a new ask. Does nothing if another connection has just begun the same one."""
        if self._holds(key):
            return
        now, node = time.time(), self._lease.node
        row = AskRow(
            key,
            asker.id,
            owner.id,
            now,
            now + timeout,
            node,
            next_card=new_card_nonce(),
            question_digest=question_digest,
        )
        self._check_room_for(row)
        with self._arrival(key, row):
            if await self._services.store.asks.create(row):
                self._hold(row, asker, owner)

    async def send(self, request: ToAsk[R], timeout: float) -> R:
        """Reaches the ask wherever it is, taking it over if its node has gone.

        Raises NoAnswer while its node is silent but may yet be alive.
        """
        if request.key not in self._drivers:
            row = await self._services.store.asks.get(request.key)
            if row is None:
                raise NoListener if request.key in self._arriving else UnknownAsk
            if row.node == self._lease.node or row.node not in self._lease.live:
                await self._take_over(row.key)
            if row.key not in self._drivers and row.node:
                return await self._services.bus.call(node_address(row.node), request, timeout)
        return cast(R, await self.serve(request))

    async def send_with_retry(self, request: ToAsk[R], timeout: float, outlast: type[Unavailable] = BusDown) -> R:
        """Like `send`, but retries for the grace period during a takeover, or a fault of the kind `outlast`."""
        timing, give_up_at = self._services.timing, None
        while True:
            try:
                return await self.send(request, timeout)
            except (NoAnswer, Unavailable) as error:
                give_up_at = give_up_at or time.monotonic() + timing.grace
                may_pass = isinstance(error, NoAnswer | outlast) and time.monotonic() < give_up_at
                if not (may_pass or self._services.steadiness.just_stalled):
                    raise
            await asyncio.sleep(timing.retry)

    async def serve(self, request: Request[Any]) -> AnyReply:
        if isinstance(request, HowSteady):
            return self._services.steadiness.here()
        if isinstance(request, ToAsk) and (driver := self._drivers.get(request.key)):
            return await requests.serve(driver, request)
        raise NoListener

    async def sever(self, rows: list[AskRow]) -> None:
        """Ends these asks, as their two people are no longer contacts. One that is missed ends at its next gate."""

        async def tell(row: AskRow) -> None:
            with suppress(UnknownAsk, NoAnswer, Unavailable):
                await self.send(Sever(row.key), self._services.timing.acknowledge)

        await asyncio.gather(*map(tell, rows))

    async def adopt_orphans(self) -> None:
        """Takes over the asks whose node has gone, and lets go of those that another node has taken from this one."""
        drivers = list(self._drivers.values())
        attempts = await self._services.store.asks.held_outside(self._lease.live - {self._lease.node})
        for driver in drivers:
            if attempts.get(driver.row.key) != driver.row.attempt:
                driver.post(on.Lost())
        for key in attempts.keys() - {driver.row.key for driver in drivers}:
            try:
                await self._take_over(key)
            except (ValueError, KeyError):
                log.exception("cannot read an ask's row: was it written by a newer version?")

    async def pause(self) -> None:
        self._paused = True
        await asyncio.gather(*(driver.pause() for driver in self._drivers.values()))

    def _check_room_for(self, row: AskRow) -> None:
        rows = [*self._arriving.values(), *(each.row for each in self._drivers.values() if each.ask.stage in OPEN)]
        askers = [other.asker for other in rows if other and other.recipient == row.recipient]
        if askers.count(row.asker) >= limits.ASKS_PER_PAIR:
            raise OverLimit(f"The limit is {limits.ASKS_PER_PAIR} open questions to one person. Wait for one to end.")
        if len(askers) >= limits.ASKS_PER_RECIPIENT:
            raise OverLimit(f"They have the limit of {limits.ASKS_PER_RECIPIENT} open questions. Try again later.")

    async def _take_over(self, key: str) -> None:
        if self._holds(key) or self._paused:
            return
        store = self._services.store
        with self._arrival(key):
            if (row := await store.asks.take_over(key, self._lease.node, self._lease.lapsed_before)) is None:
                return
            asker = await store.accounts.get(row.asker) or Account(row.asker, "someone")
            owner = await store.accounts.get(row.recipient) or Account(row.recipient, "someone")
            allowed = await store.contacts.may_ask(row.asker, row.recipient)
            severed = [] if allowed else [on.Severed()]
            overdue = [on.DeadlinePassed()] if row.deadline <= time.time() else []
            self._hold(row, asker, owner, *severed, *overdue)
        metrics.ASKS_ADOPTED.inc()

    def _holds(self, key: str) -> bool:
        return key in self._drivers or key in self._arriving

    @contextmanager
    def _arrival(self, key: str, new: AskRow | None = None) -> Iterator[None]:
        self._arriving[key] = new
        try:
            yield
        finally:
            del self._arriving[key]

    def _hold(self, row: AskRow, asker: Account, owner: Account, *first_events: on.Event) -> None:
        self._drivers[row.key] = driver = Driver(self._services, row, asker, owner, self._drop)
        metrics.ASKS_HELD.inc()
        for event in first_events:
            driver.post(event)
        if self._paused:
            driver.post(on.Paused())

    def _drop(self, driver: Driver) -> None:
        if self._drivers.get(driver.row.key) is driver:
            del self._drivers[driver.row.key]
            metrics.ASKS_HELD.dec()
