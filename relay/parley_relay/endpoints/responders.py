"""The relay's end of `/v1/listen`. An account has one active responder, so when a second connects, one must go."""

import asyncio
import secrets
import time
from contextlib import suppress

from parley_relay.asks.machine.state import Stage
from parley_relay.base import metrics
from parley_relay.base.client_socket import ClientSocket, HangUp
from parley_relay.cluster.bus import BusDown, NoAnswer
from parley_relay.cluster.bus.messages import Claim, Holder
from parley_relay.rooms import room_address, who_is_there
from parley_relay.rooms.room import Room
from parley_relay.services import Services
from parley_relay.store.accounts import Account
from parley_shared import wire
from parley_shared.outcomes import Cause


async def host_responder(services: Services, link: ClientSocket, account: Account, token_hash: str) -> None:
    """Runs one `/v1/listen` connection to its end."""
    hello = await link.opening(wire.FROM_RESPONDER, wire.Hello, services.timing.request)
    address = room_address(account.id)
    room = Room(services, link, token_hash, await _rank(services, account, hello), hello)
    metrics.RESPONDERS.inc()
    try:
        await _move_in(services, address, room)
        await link.send(wire.Welcome(account.username, can_pause=True, client_version=services.settings.client_version))
        await _drop_ended(services, link, account, hello.holding)
        await room.read()
    finally:
        metrics.RESPONDERS.dec()
        room.close()
        services.bus.leave(address, room.serve)


async def _rank(services: Services, account: Account, hello: wire.Hello) -> Holder:
    """Ranks a new connection, or refuses it.

    A responder that has just started replaces any other. One that is reconnecting replaces only its own old connection.
    """
    since = time.time()
    taken = HangUp(wire.Close.PLACE_TAKEN, "Another responder holds this account's place.")
    try:
        present = await who_is_there(services, account.id)
    except BusDown:
        if hello.standing_by:
            raise taken from None
    except NoAnswer:
        # The active responder may reconnect in a moment. Letting a standby in now would end any running handler and,
        # just after a relay restart, lose any draft: the active responder has the only copy.
        restarted = services.steadiness.here() < services.timing.absence
        rows = await services.store.asks.held_for(account.id) if hello.standing_by else []
        if any(row.stage == Stage.RUNNING or (restarted and row.draft_digest) for row in rows):
            raise taken from None
    else:
        if not hello.displace and present.responder != hello.responder:
            raise taken
        since = max(since, present.rank[0] + 0.001)  # whatever the nodes' clocks say
    return Holder(hello.responder, (since, secrets.token_hex(4)))


async def _move_in(services: Services, address: str, room: Room) -> None:
    if previous := await services.bus.listen(address, room.serve):
        with suppress(NoAnswer):
            stays = await previous(Claim(room.holder))
            if isinstance(stays, Holder) and stays != room.holder:  # a later arrival overtook us
                await services.bus.listen(address, previous)
                await room.contest(stays)
                return
    services.background.spawn(_tell_other_nodes(services, address, room))


async def _tell_other_nodes(services: Services, address: str, room: Room) -> None:
    """Challenges any room for this account on another node.

    Call it after `listen`. Then, if two responders connect to different nodes at once, at least one finds the other.
    """
    while room.is_open:
        try:
            with suppress(NoAnswer):
                rival = await services.bus.call_elsewhere(address, Claim(room.holder), services.timing.acknowledge)
                await room.contest(rival)
            return
        except BusDown:
            await asyncio.sleep(services.timing.poll / 5)


async def _drop_ended(services: Services, link: ClientSocket, account: Account, holding: tuple[str, ...]) -> None:
    """Stops the handlers of asks that ended while the responder was away."""
    if holding:
        rows = await services.store.asks.held_for(account.id)
        for key in set(holding) - {row.key for row in rows if row.ending in (None, Cause.APPROVED)}:
            await link.send(wire.Drop(key))
