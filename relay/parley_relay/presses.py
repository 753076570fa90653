"""Answers every button press and modal submission, in time, whatever else is slow."""

import asyncio
from contextlib import suppress

from parley_relay.asks.registry import Registry, UnknownAsk
from parley_relay.bus import NoAnswer
from parley_relay.bus.messages import AskForReason, CardClosed, Pressed, Unmoved, Verdict
from parley_relay.discord import messages, wording
from parley_relay.discord.interactions import Press
from parley_relay.discord.messages import Json, Subject
from parley_relay.errors import StorageFailed, Unavailable
from parley_relay.invites import Invites
from parley_relay.services import Services
from parley_shared import limits


class Presses:
    def __init__(self, services: Services, registry: Registry, invites: Invites) -> None:
        self._services = services
        self._registry = registry
        self._invites = invites

    async def answer(self, press: Press) -> Json:
        background = self._services.background
        deciding = background.spawn(self._decide(press))
        await asyncio.wait([deciding], timeout=self._services.timing.press)
        background.spawn(self._refresh_name(press))
        if not deciding.done():
            background.spawn(self._close_late(press, deciding))
            return messages.whisper(wording.STILL_WORKING)
        match deciding.result():
            case CardClosed(line):
                return messages.blank_inline(line)
            case AskForReason():
                return messages.reason_modal(press.card)
            case Unmoved(why):
                return messages.whisper(why)

    async def _decide(self, press: Press) -> Verdict:
        if press.reason and len(press.reason) > limits.REASON_LENGTH:
            return Unmoved(wording.REASON_TOO_LONG)
        try:
            return await self._put_to_its_card(press) or await self._dead_card(press)
        except (NoAnswer, Unavailable):
            return Unmoved(wording.NOT_RECORDED)

    async def _put_to_its_card(self, press: Press) -> Verdict | None:
        if press.card.subject is Subject.INVITE:
            return await self._invites.decide(press)
        with suppress(UnknownAsk):
            return await self._registry.send(Pressed(press.card.request, press), self._services.timing.delivery)
        return None

    async def _dead_card(self, press: Press) -> Verdict:
        """With the request forgotten, a card's owner is known only by whose DM it is in."""
        account = await self._services.store.accounts.get(press.person.id)
        if account and account.dm_channel == press.channel:
            return CardClosed(wording.DEAD_CARD)
        return Unmoved(wording.DEAD_CARD)

    async def _close_late(self, press: Press, deciding: asyncio.Task[Verdict]) -> None:
        """The ask counts on our reply to blank this message, and that reply has gone without doing so."""
        if isinstance(verdict := await deciding, CardClosed):
            await self._services.messenger.blank(press.channel, press.message, verdict.line)

    async def _refresh_name(self, press: Press) -> None:
        with suppress(StorageFailed):
            await self._services.store.accounts.refresh(press.person)
