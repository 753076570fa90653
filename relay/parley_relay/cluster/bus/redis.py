"""The bus between several nodes: calls and replies over pub/sub.

Pub/sub may lose a message. So a caller publishes again until it has a reply, and a listener carries each
call out once and repeats its reply.
"""

import asyncio
import logging
import secrets
import time
from contextlib import suppress
from typing import Final, TypeVar, cast

from parley_relay.base.background import Background
from parley_relay.base.errors import Unavailable
from parley_relay.cluster.bus import Bus, BusDown, Handler, NoAnswer, NoListener
from parley_relay.cluster.bus.channels import Channels
from parley_relay.cluster.bus.envelopes import Answer, Call, Fault, Outcome, Seal, Silence
from parley_relay.cluster.bus.messages import AnyRequest, Request
from parley_shared.timing import Timing

log = logging.getLogger(__name__)
R = TypeVar("R")

_PREFIX: Final = "parley:"
_CLOCK_SKEW: Final = 2


class RedisBus(Bus):
    """Reaches listeners on this node directly, and those on other nodes through Redis or Valkey."""

    def __init__(self, url: str, cluster_key: str, timing: Timing) -> None:
        super().__init__()
        self._timing = timing
        self._seal = Seal(cluster_key)
        self._channels = Channels(url, timing, self._receive)
        self._background = Background()
        self._inbox = f"inbox:{secrets.token_hex(8)}"
        self._waiting: dict[str, asyncio.Future[Outcome]] = {}
        self._served: dict[str, bytes | None] = {}  # a call's sealed reply, once there is one

    async def connect(self) -> None:
        """Raises StartupError. Call `close` either way."""
        await self._channels.subscribe(_PREFIX + self._inbox)
        await self._channels.connect(self._background)

    @property
    def up(self) -> bool:
        return self._channels.connected.is_set()

    async def listen(self, address: str, handler: Handler) -> Handler | None:
        previous = await super().listen(address, handler)
        if previous is None:
            await self._channels.subscribe(_PREFIX + address)
        return previous

    def leave(self, address: str, handler: Handler) -> None:
        super().leave(address, handler)
        if address not in self._handlers:
            self._channels.unsubscribe(_PREFIX + address)

    async def call_elsewhere(self, address: str, request: Request[R], timeout: float) -> R:
        call = Call(secrets.token_hex(12), address, self._inbox, time.time() + timeout, cast(AnyRequest, request))
        self._waiting[call.id] = outcome = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(timeout):
                await self._publish_until(outcome, call)
        except TimeoutError:
            raise (NoAnswer if self._settled() else BusDown) from None
        finally:
            del self._waiting[call.id]
        result = outcome.result()
        if isinstance(result, Silence):
            raise NoListener if result.nobody_there else NoAnswer
        if isinstance(result, Fault):
            raise Unavailable(result.cause, result.message)
        return cast(R, result.reply)

    async def close(self) -> None:
        await self._background.close()
        await self._channels.redis.aclose()

    async def _publish_until(self, outcome: asyncio.Future[Outcome], call: Call) -> None:
        sealed, pause, heard = self._seal.close(call), self._timing.acknowledge / 20, False
        while not outcome.done():
            try:
                if await self._channels.publish(_PREFIX + call.address, sealed):
                    heard = True
                elif not outcome.done():
                    raise NoListener if self._settled() else BusDown
            except BusDown:
                if not heard:  # otherwise it may have been carried out, and the reply is worth waiting for
                    raise
            await asyncio.wait([outcome], timeout=pause)
            pause = min(2 * pause, self._timing.acknowledge / 3)

    def _settled(self) -> bool:
        """Just after an outage, silence may only mean that another node has yet to subscribe again."""
        since_outage = asyncio.get_running_loop().time() - self._channels.restored_at
        return self.up and since_outage > self._timing.acknowledge

    def _receive(self, sealed: bytes) -> None:
        envelope = self._seal.open(sealed)
        if envelope is None:
            log.error("unreadable bus message: do all nodes have the same PARLEY_CLUSTER_KEY and version?")
        elif isinstance(envelope, Call):
            if envelope.reply_to != self._inbox and time.time() < envelope.expires_at + _CLOCK_SKEW:
                self._background.spawn(self._serve(envelope))
        elif (outcome := self._waiting.get(envelope.id)) and not outcome.done():
            outcome.set_result(envelope)

    async def _serve(self, call: Call) -> None:
        if call.id not in self._served and (handler := self._handlers.get(call.address)):
            self._served[call.id] = None
            try:
                self._served[call.id] = self._seal.close(await _carry_out(handler, call))
            finally:
                lifetime = max(0, call.expires_at + _CLOCK_SKEW - time.time())
                asyncio.get_running_loop().call_later(lifetime, self._served.pop, call.id)
        if reply := self._served.get(call.id):
            with suppress(BusDown):
                await self._channels.publish(_PREFIX + call.reply_to, reply)


async def _carry_out(handler: Handler, call: Call) -> Outcome:
    try:
        return Answer(call.id, await handler(call.request))
    except NoAnswer as error:
        return Silence(call.id, isinstance(error, NoListener))
    except Unavailable as error:
        return Fault(call.id, error.cause, error.message)
