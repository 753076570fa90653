"""Answers every button press and modal submission, in time, whatever else is slow.

An ask counts on the reply to a press to blank that message. Whenever the reply may not have done so, an edit does.
"""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from typing import Final

from msgspec.structs import replace

from parley_relay.asks.registry import Registry, UnknownAsk
from parley_relay.bus import BusDown, NoAnswer
from parley_relay.bus.messages import AskForReason, CardClosed, Pressed, Unmoved, Verdict
from parley_relay.discord import messages, wording
from parley_relay.discord.interactions import Press
from parley_relay.discord.messages import Action, Json, Subject
from parley_relay.errors import StorageFailed, Unavailable
from parley_relay.invites import Invites
from parley_relay.services import Services
from parley_shared import limits

_SURELY_IN_TIME: Final = 2.5  # of Discord's 3 s, counted from the press
_LINES_REMEMBERED: Final = 1_000
_LATER_LOOKS: Final = 12


class Presses:
    def __init__(self, services: Services, registry: Registry, invites: Invites) -> None:
        self._services = services
        self._registry = registry
        self._invites = invites
        self._recent_lines: dict[str, str] = {}  # by message, so that a double tap does not erase what happened

    async def answer(self, press: Press) -> Json:
        background = self._services.background
        deciding = background.spawn(self._decide(press))
        await asyncio.wait([deciding], timeout=self._services.timing.press)
        background.spawn(self._refresh_name(press))
        if not deciding.done() or (press.pressed_at and time.time() > press.pressed_at + _SURELY_IN_TIME):
            background.spawn(self._close_by_edit(press, deciding))
        match deciding.result() if deciding.done() else Unmoved(wording.STILL_WORKING):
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
            return await self._put_to_its_card(press)
        except (NoAnswer, BusDown):
            self._services.background.spawn(self._look_again(press))
        except Unavailable:
            pass
        return Unmoved(wording.NOT_RECORDED)

    async def _put_to_its_card(self, press: Press) -> Verdict:
        verdict = None
        if press.card.subject is Subject.INVITE:
            verdict = await self._invites.decide(press)
        else:
            with suppress(UnknownAsk):
                verdict = await self._registry.send(Pressed(press.card.request, press), self._services.timing.delivery)
        if isinstance(verdict, CardClosed):
            self._recent_lines[press.message] = verdict.line
            if len(self._recent_lines) > _LINES_REMEMBERED:
                del self._recent_lines[next(iter(self._recent_lines))]
        return verdict or await self._dead_card(press)

    async def _dead_card(self, press: Press) -> Verdict:
        """With the request forgotten, a card's owner is known only by whose DM it is in."""
        account = await self._services.store.accounts.get(press.person.id)
        if account and account.dm_channel == press.channel and not press.already_blank:
            return CardClosed(self._recent_lines.get(press.message, wording.DEAD_CARD))
        return Unmoved(wording.DEAD_CARD)

    async def _close_by_edit(self, press: Press, deciding: Awaitable[Verdict]) -> None:
        if isinstance(verdict := await deciding, CardClosed):
            await self._services.messenger.blank(press.channel, press.message, verdict.line)

    async def _look_again(self, press: Press) -> None:
        """Another node may have taken the press, and its reply been lost. EXPLAIN asks without deciding."""
        for _ in range(_LATER_LOOKS):
            await asyncio.sleep(self._services.timing.poll)
            with suppress(NoAnswer, Unavailable):
                return await self._close_by_edit(press, self._put_to_its_card(replace(press, action=Action.EXPLAIN)))
        return None

    async def _refresh_name(self, press: Press) -> None:
        with suppress(StorageFailed):
            await self._services.store.accounts.refresh(press.person)
