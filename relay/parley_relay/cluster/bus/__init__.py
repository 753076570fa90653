"""How one part of the relay reaches another that may be on a different node.

The bus carries requests and replies. A user is online while some node listens on their address, and each node
listens on an address of its own while it runs. Nothing is queued, so nothing that was said is kept on the way.
"""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

from parley_relay.base.errors import Unavailable
from parley_relay.cluster.bus.messages import AnyReply, Request
from parley_shared.outcomes import Cause

R = TypeVar("R")
Handler = Callable[[Request[Any]], Awaitable[AnyReply]]


class NoAnswer(Exception):
    """Nobody replied in time. The request may or may not have been carried out."""


class NoListener(NoAnswer):
    """Nobody is at that address."""


class BusDown(Unavailable):
    """The bus itself has failed, so nothing is known about who is there."""

    def __init__(self) -> None:
        message = "The relay's nodes cannot reach one another. Try again, and tell its operator if this lasts."
        super().__init__(Cause.BUS_DOWN, message)


class Bus:
    """The bus of a relay that is one node, where a call is a function call. `RedisBus` extends it to other nodes."""

    def __init__(self) -> None:
        self._handlers: dict[str, Handler] = {}

    @property
    def up(self) -> bool:
        return True

    async def listen(self, address: str, handler: Handler) -> Handler | None:
        """Takes the address, and returns the handler on this node that had it.

        Other nodes can reach it on return or, if the bus is down, as soon as it is back.
        """
        previous = self._handlers.get(address)
        self._handlers[address] = handler
        return previous

    def leave(self, address: str, handler: Handler) -> None:
        """Gives the address up, unless another handler has taken it since."""
        if self._handlers.get(address) == handler:
            del self._handlers[address]

    async def call(self, address: str, request: Request[R], timeout: float) -> R:
        """Asks this node's listener if there is one, and otherwise the other nodes'.

        A handler's NoAnswer, NoListener or Unavailable is raised here. `timeout` bounds the wait for another
        node; handlers bound their own waits.
        """
        if handler := self._handlers.get(address):
            return cast(R, await handler(request))
        return await self.call_elsewhere(address, request, timeout)

    async def call_elsewhere(self, address: str, request: Request[R], timeout: float) -> R:
        """Asks the other nodes' listeners only, and gives the first reply."""
        raise NoListener
