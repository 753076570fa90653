"""A room is the relay's end of one responder's connection. Asks reach it over the bus, from any node."""

import time
from contextlib import suppress

from parley_relay.cluster.bus import BusDown, NoAnswer, NoListener
from parley_relay.cluster.bus.messages import Dismiss, Holder, WhoIsThere
from parley_relay.services import Services


def room_address(account_id: str) -> str:
    return f"room:{account_id}"


async def is_online(services: Services, account_id: str) -> bool:
    """Whether the account has a responder connected, and not paused. Raises BusDown if that cannot be known."""
    try:
        return not (await who_is_there(services, account_id)).paused
    except NoAnswer:
        return False


async def is_surely_offline(services: Services, account_id: str) -> bool:
    """Whether its responder is paused, or is absent for no reason that could lie with the relay."""
    try:
        return (await who_is_there(services, account_id)).paused
    except NoListener:
        # The responder may have been on a node that started, and died, since this one last looked at its peers.
        nodes = await services.store.nodes.live(time.time()) if services.settings.redis_url else frozenset()
        return await services.steadiness.everywhere(nodes) >= services.timing.comeback
    except NoAnswer:
        return False  # there is a room, on a node that is silent


async def who_is_there(services: Services, account_id: str) -> Holder:
    return await services.bus.call(room_address(account_id), WhoIsThere(), services.timing.acknowledge)


async def dismiss(services: Services, account_id: str, token_hash: str | None) -> None:
    with suppress(NoAnswer, BusDown):
        await services.bus.call(room_address(account_id), Dismiss(token_hash), services.timing.acknowledge)
