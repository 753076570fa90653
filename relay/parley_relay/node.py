"""Puts one node together, and keeps it tidy while it runs."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from nacl.signing import VerifyKey

from parley_relay.asks.registry import Registry
from parley_relay.asks.restores import Restores
from parley_relay.base.background import Background
from parley_relay.base.errors import StartupError, StorageFailed
from parley_relay.cluster.bus import Bus
from parley_relay.cluster.lease import Lease, node_address
from parley_relay.cluster.steadiness import Steadiness
from parley_relay.discord import application
from parley_relay.discord.http import Http
from parley_relay.discord.messenger import Messenger
from parley_relay.discord.oauth import OAuth
from parley_relay.discord.pacing import Pacer
from parley_relay.discord.rest import Rest
from parley_relay.endpoints.askers import Askers
from parley_relay.endpoints.presses import Presses
from parley_relay.endpoints.readiness import Readiness
from parley_relay.people import revocations
from parley_relay.people.accounts import Accounts
from parley_relay.people.invites import Invites
from parley_relay.people.logins import Logins
from parley_relay.people.membership import Membership
from parley_relay.services import Services
from parley_relay.settings import Settings
from parley_relay.store import Store, connect, is_postgres

log = logging.getLogger(__name__)


class Relay:
    """One running node: builds its parts, starts and stops them, and schedules its periodic jobs."""

    def __init__(self, services: Services, oauth: OAuth, rest: Rest, public_key: str) -> None:
        self.services = services
        self.readiness = Readiness(services)
        self.verify_key = VerifyKey(bytes.fromhex(public_key))
        self.lease = Lease(services.store.nodes, services.timing.lease, alone=not services.settings.redis_url)
        self.registry = Registry(services, self.lease)
        self.revocations = revocations.Revocations(services, self.registry, self.lease.node)
        self.membership = Membership(services, rest)
        self.restores = Restores(services)
        self.askers = Askers(services, self.registry, self.revocations, self.restores)
        self.logins = Logins(services, oauth)
        self.accounts = Accounts(services, self.membership, self.revocations)
        self.invites = Invites(services)
        self.presses = Presses(services, self.registry, self.invites)
        self.stopping = False
        self.pacer = rest.pacer

    async def start(self) -> None:
        await self.services.bus.listen(node_address(self.lease.node), self.registry.serve)
        try:
            await self.restores.start()
            await self._renew()
            await self.membership.start()
            if await self.services.store.issuer.is_unused():
                self._warn_of_new_database()
            else:
                self.services.steadiness.disturb()  # responders may still be on their way back
        except StorageFailed as error:
            raise StartupError(f"PARLEY_DATABASE cannot be written to ({error.__cause__}).") from error
        every = self.services.background.every
        every(self.services.steadiness.interval, self.services.steadiness.tick)
        every(self.lease.interval, self._renew)
        every(self.lease.interval, self.registry.adopt_orphans)
        every(revocations.INTERVAL, self.revocations.enforce)
        self._keep_tidy()

    async def prepare_to_stop(self) -> None:
        """Briefly waits for messages and endings in transit. Asks need no handover, as they resume from their rows."""
        self.stopping = True
        with suppress(TimeoutError):
            async with asyncio.timeout(self.services.timing.acknowledge):
                await self.registry.pause()

    async def stop(self) -> None:
        await self.services.background.close()
        with suppress(StorageFailed):
            await self.lease.resign()

    async def _renew(self) -> None:
        steadiness = self.services.steadiness
        try:
            await self.lease.renew()
        except StorageFailed:
            steadiness.disturb()  # nobody can connect without the database
            raise
        steadiness.see_peers(self.lease.live - {self.lease.node})
        self.pacer.per_second = max(1, self.services.settings.discord_requests_per_second // len(self.lease.live))
        self.pacer.nodes = len(self.lease.live)

    def _keep_tidy(self) -> None:
        """Schedules each cleanup separately, so that one that keeps failing does not hold up the rest."""
        store, every, pause = self.services.store, self.services.background.every, 2 * self.services.timing.grace
        every(pause, self.membership.admit_app_owners)
        every(pause, self.invites.sweep)
        every(pause, lambda: store.people.sweep(time.time()))
        every(pause, lambda: store.sweep(time.time()))

    def _warn_of_new_database(self) -> None:
        location = self.services.settings.database
        log.warning(
            "THE DATABASE IS NEW AND EMPTY. If this relay has had users, it is in the wrong folder or "
            "PARLEY_DATABASE is wrong: stop it and put that right, and everyone will be back by themselves.",
            extra={"database": "PostgreSQL" if is_postgres(location) else os.path.realpath(location)},
        )


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Relay]:
    async with AsyncExitStack() as stack:
        http = await stack.enter_async_context(Http(settings.discord_base_url, settings.public_url))
        rest = Rest(http, settings.bot_token, Pacer(settings.discord_requests_per_second))
        app = await application.identify(rest, settings)

        store = Store(await connect(settings.database))
        stack.push_async_callback(store.close)
        # The claim comes before the upgrade, which must not change the tables under a relay that is running.
        await store.database.claim(alone=not settings.redis_url, expiry=settings.timing.grace)
        await store.upgrade()
        bus = await _open_bus(settings, stack)

        background = Background()
        messenger = Messenger(rest, store.accounts, settings.timing, background)
        services = Services(settings, store, bus, messenger, background, Steadiness(bus, settings.timing))
        relay = Relay(services, OAuth(http, settings, app.id), rest, app.verify_key)
        stack.push_async_callback(relay.stop)
        await relay.start()
        yield relay


async def _open_bus(settings: Settings, stack: AsyncExitStack) -> Bus:
    if not (settings.redis_url and settings.cluster_key):
        return Bus()
    try:
        from parley_relay.cluster.bus.redis import RedisBus
    except ImportError:
        raise StartupError("PARLEY_REDIS_URL is set: install Parley with its `cluster` extra.") from None
    bus = RedisBus(settings.redis_url, settings.cluster_key, settings.timing)
    stack.push_async_callback(bus.close)
    await bus.connect()
    return bus
