"""Answers every button press and modal submission, in time, whatever else is slow.

The reply to a press blanks its message, which saves a request. An ask waits to hear that this reply went out in time,
and edits the message itself if it does not.

A reply that blanks a card moves the others under the owner's thumb, so none is given until `closings` has a note of it.
"""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Final

from msgspec.structs import replace

from parley_relay.asks.registry import Registry, UnknownAsk
from parley_relay.base.errors import StorageFailed, Unavailable
from parley_relay.cluster.bus import NoAnswer
from parley_relay.cluster.bus.messages import AskForReason, CardClosed, Pressed, PressResult, Replied, Unmoved
from parley_relay.discord import messages, wording
from parley_relay.discord.http import DiscordError
from parley_relay.discord.interactions import Press
from parley_relay.discord.messages import Action, Json, Subject
from parley_relay.people.invites import Invites
from parley_relay.services import Services
from parley_shared import limits

log = logging.getLogger(__name__)

_SURELY_IN_TIME: Final = 2.5  # of Discord's 3 s, counted from the press
_LINES_REMEMBERED: Final = 1_000
_PASSES_GATE: Final = (Action.RUN, Action.APPROVE, Action.CONNECT)


class Presses:
    """Passes each button press to its ask or invite, on whichever node, and builds the reply that Discord waits for."""

    def __init__(self, services: Services, registry: Registry, invites: Invites) -> None:
        self._services = services
        self._registry = registry
        self._invites = invites
        self._recent_lines: dict[str, str] = {}  # by message, so that a double tap does not erase what happened
        self._undecided: list[Press] = []

    async def answer(self, press: Press) -> Json:
        """The reply is ready within `timing.press`. Deciding goes on after that, if it must."""
        press, spawn = replace(press, received_at=time.time()), self._services.background.spawn
        deciding = spawn(self._decide(press))
        await asyncio.wait([deciding], timeout=self._services.timing.press)
        in_time = deciding.done() and not (press.pressed_at and time.time() > press.pressed_at + _SURELY_IN_TIME)
        spawn(self._follow_up(press, deciding, in_time=in_time))  # which begins once the reply has been written
        return _reply_to(press, deciding.result() if deciding.done() else Unmoved(wording.STILL_WORKING))

    async def _decide(self, press: Press) -> PressResult:
        if press.reason and len(press.reason) > limits.REASON_LENGTH:
            return Unmoved(wording.REASON_TOO_LONG)
        if press.action in _PASSES_GATE and self._would_overtake(press):
            return Unmoved(wording.TOO_SOON)
        self._undecided.append(press)
        try:
            result = await self._put_to_its_card(press)
            if isinstance(result, CardClosed) and not result.noted:
                await self._services.store.closings.note(press.closing(time.time(), self._services.timing.settle))
        except Exception as error:
            if not isinstance(error, NoAnswer | Unavailable):
                log.exception("could not decide a press")
            return Unmoved(wording.NOT_RECORDED)
        finally:
            self._undecided.remove(press)
        return result

    def _would_overtake(self, press: Press) -> bool:
        """Whether a tap that its owner has just made on another card is still on its way to the database."""
        since = time.time() - self._services.timing.settle
        return any(
            earlier.person.id == press.person.id and earlier.card != press.card and (earlier.received_at or 0) > since
            for earlier in self._undecided
        )

    async def _put_to_its_card(self, press: Press) -> PressResult:
        result = None
        if press.card.subject is Subject.INVITE:
            result = await self._invites.decide(press)
        else:
            with suppress(UnknownAsk):
                request = Pressed(press.card.request, press)
                result = await self._registry.send_with_retry(request, self._services.timing.delivery)
        if isinstance(result, CardClosed):
            self._recent_lines[press.message] = result.line
            if len(self._recent_lines) > _LINES_REMEMBERED:
                del self._recent_lines[next(iter(self._recent_lines))]
        return result or await self._dead_card(press)

    async def _dead_card(self, press: Press) -> PressResult:
        """Handles a press on a card whose ask or invite is gone. Only the person whose DM it is in may blank it."""
        account = await self._services.store.accounts.get(press.person.id)
        if not account or account.dm_channel != press.channel or press.already_blank:
            return Unmoved(wording.DEAD_CARD)
        # A phone that has not refreshed still shows buttons on a closed card. Its line must not be overwritten.
        try:
            line = await self._services.messenger.closing_line_of(press.channel, press.message)
        except DiscordError:
            return Unmoved(wording.DEAD_CARD)
        return CardClosed(line or self._recent_lines.get(press.message, wording.DEAD_CARD))

    async def _follow_up(self, press: Press, deciding: asyncio.Task[PressResult], *, in_time: bool) -> None:
        result = await deciding
        if isinstance(result, CardClosed) and result.by_ask:
            with suppress(UnknownAsk, NoAnswer, Unavailable):
                replied = Replied(press.card.request, press.message, result.line if in_time else None)
                await self._registry.send(replied, self._services.timing.acknowledge)
        elif isinstance(result, CardClosed) and not in_time:
            self._services.background.spawn(self._services.messenger.blank(press.channel, press.message, result.line))
        with suppress(StorageFailed):
            await self._services.store.accounts.refresh(press.person)


def _reply_to(press: Press, result: PressResult) -> Json:
    match result:
        case CardClosed(line):
            return messages.blank_inline(line)
        case AskForReason():
            return messages.reason_modal(press.card)
        case Unmoved(why):
            return messages.whisper(why)
