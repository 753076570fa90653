"""An ask's cards in its owner's DM: posts them, and sees every message of them blanked."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from parley_relay.asks import events as on
from parley_relay.discord import quoting, wording
from parley_relay.discord.http import DiscordError
from parley_relay.discord.messages import CardId, Json, Subject
from parley_relay.discord.messenger import Sent, new_nonce
from parley_relay.errors import StorageFailed
from parley_relay.services import Services
from parley_relay.store.accounts import Account
from parley_relay.store.asks import AskRow


class _Card:
    """The messages of one card, in the order in which they arrived."""

    def __init__(self, messages: tuple[str, ...] = ()) -> None:
        self.line: str | None = None  # set once it is closed
        self.showing: dict[str, str | None] = dict.fromkeys(messages)  # each message's line, once it is blank
        self.blanking = asyncio.Lock()

    def overdue_line(self, message: str) -> str | None:
        """What the message should be edited to say, if anything. Only the last keeps the closing line."""
        if self.line is None:
            return None
        wanted = self.line if message == next(reversed(self.showing)) else wording.CLOSED_PART
        return None if self.showing[message] == wanted else wanted


class Desk:
    def __init__(self, services: Services, row: AskRow, owner: Account, report: Callable[[on.Event], object]) -> None:
        self._services = services
        self._row = row
        self._owner = owner
        self._report = report
        self._channel = row.channel or ""
        self._latest = _Card(row.messages)  # what an earlier attempt left behind counts as one card
        self._cards = {"": self._latest}
        self._work: set[asyncio.Task[None]] = set()
        self.not_posting = asyncio.Event()
        self.not_posting.set()

    def new_card_id(self) -> CardId:
        return CardId(Subject.ASK, self._row.key, secrets.token_hex(8))

    def post(self, card_id: CardId, messages: list[Json], withdrawn_line: str) -> None:
        self._cards[card_id.nonce] = self._latest = _Card()
        self.not_posting.clear()
        self._start(self._post(self._latest, card_id, messages, withdrawn_line))

    def close_latest(self, line: str, *, inline: str | None = None) -> None:
        """`inline` is the message that the reply to a press will blank, which saves a request."""
        for card in reversed(self._cards.values()):  # if nothing of the latest has arrived, the one before tells
            card.line = line
            if inline in card.showing:
                card.showing[inline] = line
            self._blank(card)
            if card.showing:
                return

    def close_all(self, line: str) -> None:
        for card in self._cards.values():
            card.line = card.line or line
            self._blank(card)

    def line_of(self, nonce: str) -> str | None:
        return self._cards[nonce].line if nonce in self._cards else None

    def is_posting(self, nonce: str) -> bool:
        return not self.not_posting.is_set() and self._cards.get(nonce) is self._latest and not self._latest.line

    async def cleared(self) -> None:
        while self._work:
            await asyncio.wait(self._work)

    async def _post(self, card: _Card, card_id: CardId, messages: list[Json], withdrawn_line: str) -> None:
        """One message at a time, so that the buttons come only after everything else has arrived."""
        nonce, uncertain = "", False
        try:
            while messages and card.line is None:
                message, nonce = messages.pop(0), new_nonce()
                sent = await self._send(message, nonce)
                await self._landed(card, sent)
                if not quoting.same_quotes(message["content"], sent.content):
                    raise DiscordError
            if card.line is None:
                self._report(on.CardPosted(card_id.nonce))
        except StorageFailed as error:
            self._report(on.RelayFailed(error.cause))
        except DiscordError as error:
            self._report(on.CardFailed())
            uncertain = error.uncertain
        finally:
            self.not_posting.set()
        if uncertain:
            self._start(self._find_stray(card, nonce, withdrawn_line))

    async def _send(self, message: Json, nonce: str) -> Sent:
        """The ask gives up at its limit, but the request runs on: a message that lands late must be blanked."""
        limit = self._services.timing.delivery
        overdue = asyncio.get_running_loop().call_later(limit, self._report, on.CardFailed())
        try:
            return await self._services.messenger.send(self._owner, message, nonce)
        finally:
            overdue.cancel()

    async def _find_stray(self, card: _Card, nonce: str, line: str) -> None:
        sent = await self._services.messenger.find(self._owner, nonce, line)
        if sent and "```" in sent.content:
            with suppress(StorageFailed):
                await self._landed(card, sent)

    async def _landed(self, card: _Card, sent: Sent) -> None:
        self._channel = sent.channel_id
        card.showing[sent.id] = None
        self._blank(card)
        every_message = [message for each in self._cards.values() for message in each.showing]
        await self._services.store.asks.record_messages(self._row, self._channel, every_message)

    def _blank(self, card: _Card) -> None:
        if any(map(card.overdue_line, card.showing)):
            self._start(self._bring_up_to_date(card))

    async def _bring_up_to_date(self, card: _Card) -> None:
        async with card.blanking:
            for message in reversed(list(card.showing)):  # the buttons first
                if line := card.overdue_line(message):
                    await self._services.messenger.blank(self._channel, message, line)
                    card.showing[message] = line

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._services.background.spawn(work)
        self._work.add(task)
        task.add_done_callback(self._work.discard)
