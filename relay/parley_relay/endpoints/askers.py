"""The relay's end of `/v1/ask`: admits a question, then follows it for the asker."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from typing import Final

from msgspec.structs import replace

from parley_relay.asks.machine.checks import digest
from parley_relay.asks.registry import Registry, UnknownAsk
from parley_relay.asks.restores import Restores
from parley_relay.base.client_socket import STALLED, ClientSocket, HangUp, SocketClosed
from parley_relay.base.errors import NotAContact, OverLimit, Refusal, Unavailable
from parley_relay.base.rates import Rate
from parley_relay.cluster.bus import BusDown, NoAnswer
from parley_relay.cluster.bus.messages import CancelAsk, Collect, View, Watch
from parley_relay.discord import cards
from parley_relay.people.contacts import resolve
from parley_relay.people.membership import GUEST
from parley_relay.people.revocations import Revocations
from parley_relay.rooms import is_surely_offline
from parley_relay.services import Services
from parley_relay.store.accounts import Account
from parley_shared import limits, wire
from parley_shared.outcomes import Cause

# These are sent to one connection while the ask itself may end another way. So an `ack` of one of them does not
# mean that the asker has the ask's real ending.
_NOT_THE_ASKS_ENDING: Final = (Cause.QUESTION_CHANGED, Cause.STORAGE_FAILED, Cause.BUS_DOWN)


class Askers:
    """Serves askers' WebSockets: checks each question, starts its ask, and sends back the progress and the ending.

    The ask itself may be running on another node.
    """

    def __init__(self, services: Services, registry: Registry, revocations: Revocations, restores: Restores) -> None:
        self._services = services
        self._registry = registry
        self._revocations = revocations
        self._restores = restores
        self._rate = Rate(services.settings.asks_per_minute, "questions", "minute")
        self._sockets: Counter[str] = Counter()

    async def host(self, link: ClientSocket, asker: Account, token: str) -> None:
        if self._sockets[asker.id] >= limits.SOCKETS_PER_ASKER:
            raise HangUp(
                wire.Close.TOO_MANY_SOCKETS,
                f"The limit is {limits.SOCKETS_PER_ASKER} asks connected at once.",
            )
        self._sockets[asker.id] += 1
        opened_at = time.monotonic()
        try:
            ask = await link.opening(wire.FROM_ASKER, wire.Ask, self._services.timing.request)
            key = f"{asker.id}.{ask.id}"
            # The secret keys the ask's digests. It cannot be derived from the token's hash, which is in the database.
            watch = Watch(key, ask.question, None, secret=digest(key, token))
            if refused := await self._admit(watch, asker, ask, opened_at):
                await link.send(refused)
            else:
                await self._converse(link, watch)
        finally:
            self._sockets[asker.id] -= 1
            if not self._sockets[asker.id]:
                del self._sockets[asker.id]

    async def _admit(self, watch: Watch, asker: Account, ask: wire.Ask, opened_at: float) -> wire.Ended | None:
        """Starts the ask unless it exists already. Gives its ending if it cannot start."""
        contact, steadiness = None, self._services.steadiness
        try:
            _check_question(ask)
            if ask.resumed or await self._services.store.asks.get(watch.key):
                return None
            # Check contact first: an "offline" or "over limit" reply would tell a stranger that this person exists.
            contact = await self._recipient(asker, ask.to)
            if not self._services.bus.up:
                raise BusDown
            self._rate.spend(asker.id)
            # This comes after the rate limit, because hostile text can make it slow.
            if not cards.question_fits(asker, ask.question, own=contact.id == asker.id):
                raise OverLimit(
                    "With its invisible characters spelt out, the question passes the limit of "
                    f"{limits.MESSAGES_PER_CARD} Discord messages. Remove them, or shorten it."
                )
            if await is_surely_offline(self._services, contact.id):
                return wire.Ended.because(Cause.NO_RESPONDER, contact.username)
            if time.monotonic() - opened_at > self._services.timing.request and steadiness.just_stalled:
                # While this node was frozen, the asker may have finished the ask on another. Do not start it again.
                raise HangUp(wire.Close.TRY_AGAIN, STALLED)
            question_digest = digest(watch.secret, ask.question)
            await self._registry.start(watch.key, asker, contact, ask.timeout, question_digest)
        except Refusal as refusal:
            if isinstance(refusal, Unavailable) and steadiness.just_stalled:
                raise
            return wire.Ended.because(Cause(refusal.code), contact.username if contact else None, refusal.message)
        return None

    async def _recipient(self, asker: Account, name: str) -> Account:
        store = self._services.store
        contact = None
        with suppress(NotAContact):
            contact = await resolve(store, asker, name, or_self=True)
        if contact and contact.id != asker.id:
            return contact  # so the asker is a member, as a guest has no contacts
        if await store.people.is_guest(asker.id):  # a guest may not ask themself either
            raise Refusal(Cause.NOT_A_CONTACT, GUEST)
        if contact is None:
            raise NotAContact
        return contact

    async def _converse(self, link: ClientSocket, watch: Watch) -> None:
        key, told = watch.key, asyncio.Event()
        following = self._services.background.spawn(self._follow(link, watch, told))
        try:
            frame = await link.receive(wire.FROM_ASKER)
            if isinstance(frame, wire.Cancel):
                await self._tell(CancelAsk(key))
                frame = await link.receive(wire.FROM_ASKER)
            if not isinstance(frame, wire.Ack):
                raise HangUp(wire.Close.BAD_FRAME, "After `ask` come at most one `cancel`, then `ack`.")
            if told.is_set():
                await self._tell(Collect(key))
        except SocketClosed:
            if link.revoked:  # a logged-out asker cannot reconnect, so end the ask now
                await self._tell(CancelAsk(key))
            raise
        finally:
            following.cancel()

    async def _follow(self, link: ClientSocket, watch: Watch, told: asyncio.Event) -> None:
        while isinstance(view := await self._watch(watch), wire.Progress):
            if view.stage != watch.seen:
                watch = replace(watch, seen=view.stage)
                await link.send(view)
        if view.reason or view.answer:  # the token may have been revoked since the last periodic check
            await self._revocations.check(link)
        await link.send(view)
        if view.cause not in _NOT_THE_ASKS_ENDING:
            told.set()
        await asyncio.sleep(self._services.timing.grace)
        await link.close(wire.Close.TOO_SLOW, "No `ack` arrived.")

    async def _watch(self, watch: Watch) -> View:
        """Polls the ask once. Retries for the grace period during a takeover, or a fault of the database or the bus."""
        timing = self._services.timing
        try:
            return await self._registry.send_with_retry(watch, timing.poll + timing.acknowledge, outlast=Unavailable)
        except UnknownAsk:
            return self._restores.ending_of_unknown_ask()
        except (NoAnswer, Unavailable) as error:
            fault = error if isinstance(error, Unavailable) else BusDown()
            return wire.Ended.because(fault.cause, detail=fault.message)

    async def _tell(self, request: CancelAsk | Collect) -> None:
        """Passes `cancel` or `ack` to the ask. If that fails, the ask finds its asker gone after the grace period."""
        with suppress(UnknownAsk, NoAnswer, Unavailable):
            await self._registry.send_with_retry(request, self._services.timing.acknowledge)


def _check_question(ask: wire.Ask) -> None:
    if not ask.question.strip():
        raise Refusal(Cause.BAD_QUESTION, "The question is empty. Say what you want to ask.")
    if len(ask.question) > limits.QUESTION_LENGTH:
        raise OverLimit(f"The limit for a question is {limits.QUESTION_LENGTH:,} characters. Shorten it.")
    if not limits.SHORTEST_TIMEOUT <= ask.timeout <= limits.LONGEST_TIMEOUT:
        raise OverLimit("The limits for a timeout are 1 second and 1 hour.")
