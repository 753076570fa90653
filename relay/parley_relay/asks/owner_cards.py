"""The owner's side of an ask: posts its cards in their DM, and makes sure that each message is blanked afterwards.

Whatever is sent must be found again after a crash. So a card's nonce is in the row before the card is begun, each
message's nonce for Discord is derived from it, and each message's id is in the row before the next one is sent. At
most one message is then unknown to the row. It names its card, so reading the DM finds it. If it is still on its way,
repeating its nonce makes Discord drop it.
"""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from msgspec.structs import replace

from parley_relay.asks import news
from parley_relay.asks.machine import effects as do
from parley_relay.asks.machine import events as on
from parley_relay.base import codes
from parley_relay.discord import cards, quoting, wording
from parley_relay.discord.history import Sent
from parley_relay.discord.http import DiscordError
from parley_relay.discord.messages import CardId, Json, Subject
from parley_relay.discord.messenger import Delivery
from parley_relay.services import Services
from parley_relay.store.accounts import Account
from parley_relay.store.ask_row import AskRow, CardRow
from parley_shared.outcomes import Cause


def new_card_nonce() -> str:
    return secrets.token_hex(8)


class _Card:
    """One card, and what each of its messages shows."""

    def __init__(self, row: CardRow) -> None:
        self.nonce = row.nonce
        self.closed = row.closed  # a Cause or a Note
        self.showing: dict[str, str | None] = dict.fromkeys(row.messages)  # each message's line, once it is blank
        self.parts = row.parts
        self.sending = row.sending
        self.next_part_unknown = row.sending  # an earlier run may have sent it
        self.needs_search = row.needs_search or row.sending
        self.searching = False
        self.inherited = False  # an earlier run began it, perhaps with other words
        self.sender: asyncio.Task[None] | None = None
        self.delivery: Delivery | None = None  # of the latest part that this run sent
        self.blanking = asyncio.Lock()

    def row(self, closing: str | None) -> CardRow:
        closed = closing or self.closed
        return CardRow(self.nonce, tuple(self.showing), closed, self.parts, self.sending, self.needs_search)

    def add_messages(self, quotes: list[Sent]) -> bool:
        """Takes those that are this card's. True if one of them was unknown."""
        unknown = [quote.id for quote in quotes if quote.card == self.nonce and quote.id not in self.showing]
        self.showing |= dict.fromkeys(unknown)
        return bool(unknown)

    def message_nonce(self, part: int) -> str:
        return codes.digest(f"{self.nonce} {part}")[:24]  # Discord takes at most 25 characters


class OwnerCards:
    """Sends and blanks the Discord cards of one ask, and reports what became of them as events.

    The cards are kept oldest first. Only the newest can be open, or still being sent.
    """

    def __init__(
        self,
        services: Services,
        row: AskRow,
        asker: Account,
        owner: Account,
        report: Callable[[on.Event], Awaitable[bool]],
    ) -> None:
        self._services = services
        self._row = row
        self._asker = asker
        self._owner = owner
        self._own = asker.id == owner.id  # the owner is asking their own agent
        self._report = report
        self._channel = row.channel or owner.dm_channel
        self._cards = [_Card(card) for card in row.cards]
        self._next_nonce = row.next_card or new_card_nonce()
        self._not_before = 0.0
        self._replies: dict[str, asyncio.Future[str | None]] = {}  # by message: the line that a press's reply left
        self._work: set[asyncio.Task[None]] = set()

    def knows(self, nonce: str) -> bool:
        return any(card.nonce == nonce for card in self._cards)

    def line_of(self, nonce: str) -> str | None:
        """What the card says, if it is closed."""
        return next((self._line(card.closed) for card in self._cards if card.nonce == nonce and card.closed), None)

    def noted_in(self, row: AskRow, closing: str | None) -> AskRow:
        """A copy of `row` that lists the cards which a restart would need, as they will be after `close(closing)`."""
        newest = self._newest()
        noted = tuple(
            card.row(closing if card in newest else None)
            for card in self._cards
            if card in newest or card.sending or card.needs_search or any(self._due(card, id) for id in card.showing)
        )
        return replace(row, channel=self._channel, cards=noted, next_card=self._next_nonce)

    def show(self, what: do.ShowQuestion | do.ShowDraft, *, record_first: bool = False) -> None:
        card = self._unfinished_or_new()
        card.sending = True
        card.sender = self._start(self._send(card, what, record_first=record_first))

    def resume(self, *, sending: bool) -> None:
        for card in self._cards:
            if card.closed:
                self._tidy(card)
                self._hold_back_next_card()
        if sending:
            card = self._unfinished_or_new()
            card.sending = card.next_part_unknown = card.needs_search = card.inherited = True

    def close(self, why: Cause | do.Note, *, inline: str | None = None) -> None:
        """`inline` is the message that the reply to a press should blank, which saves a request."""
        for card in self._newest():
            card.closed = why
            if inline and inline in card.showing:
                self._replies[inline] = asyncio.get_running_loop().create_future()
                self._start(self._await_reply(card, inline))
            self._tidy(card)
        self._hold_back_next_card()

    def replied(self, message: str, line: str | None) -> None:
        if (reply := self._replies.get(message)) and not reply.done():
            reply.set_result(line)

    def notify(self, what: Cause | on.DraftFailed) -> None:
        self._services.messenger.notify(self._owner, news.notice(what, self._asker.username, own=self._own))

    def stop_sending(self) -> None:
        """Leaves a half-sent card for another run to complete."""
        if self._cards:
            self._tidy(self._cards[-1])

    def abandon(self) -> None:
        for work in self._work:
            work.cancel()
        if self._cards and self._cards[-1].sender:
            self._services.background.spawn(self._blank_if_disowned(self._cards[-1]))

    async def settled(self) -> None:
        """Waits until nothing is on its way to Discord, and every closed card is blank."""
        while self._work:
            await asyncio.wait(self._work)

    # Sending

    def _unfinished_or_new(self) -> _Card:
        if not self._cards or self._cards[-1].closed:
            self._cards.append(_Card(CardRow(self._next_nonce)))
            self._next_nonce = new_card_nonce()
        return self._cards[-1]

    def _hold_back_next_card(self) -> None:
        """Delays the next card, whose buttons appear in the same spot, so that a double tap cannot hit them."""
        self._not_before = time.monotonic() + self._services.timing.settle

    async def _send(self, card: _Card, what: do.ShowQuestion | do.ShowDraft, *, record_first: bool) -> None:
        if record_first and not await self._record(on.MessagePosted()):
            return
        await asyncio.sleep(max(0, self._not_before - time.monotonic()))
        try:
            intact = await self._catch_up(card) and await self._send_parts(card, self._draw(card, what))
        except DiscordError:
            self._report(on.CardFailed())
            return
        if intact:
            card.sending = False
            await self._record(on.CardPosted(card.nonce))
        elif card.inherited:  # its beginning does not match what must now be shown
            self.close(do.Note.RESTARTED)
            self.show(what, record_first=True)  # the row does not have the new card's nonce
        else:
            self._report(on.CardFailed())

    async def _catch_up(self, card: _Card) -> bool:
        """Learns what an earlier run sent of the card, which may say something else. False if that cannot be known."""
        if card.next_part_unknown and self._channel:
            try:
                card.add_messages(await self._services.messenger.read_quotes(self._channel, since=self._row.began_at))
            except DiscordError:
                return False
        return True

    async def _send_parts(self, card: _Card, parts: list[Json]) -> bool:
        """One message at a time, so that the buttons come last. False if one of them does not read as it should."""
        turn = self._services.messenger.turn(self._owner, self._asker.id, lambda: self._report(on.Waiting()))
        async with turn as send:
            for part, message in enumerate(parts):
                if part and not await self._record(on.MessagePosted()):
                    raise DiscordError
                card.delivery = send(message, card.message_nonce(part))
                sent = await card.delivery.sent()
                self._landed(card, sent)
                card.needs_search |= card.delivery.budget.uncertain
                if part >= card.parts:
                    card.parts, card.next_part_unknown = part + 1, False
                # What an earlier run sent may differ outside the quotes too, in its line about the sandbox. And if
                # Discord had forgotten the nonce, there are now two messages for this part.
                if card.inherited and (
                    sent.content.split() != message["content"].split() or list(card.showing)[part] != sent.id
                ):
                    return False
                if not quoting.same_quotes(message["content"], sent.content):
                    return False
        return True

    def _draw(self, card: _Card, what: do.ShowQuestion | do.ShowDraft) -> list[Json]:
        name, asker, deadline = CardId(Subject.ASK, self._row.key, card.nonce), self._asker, self._row.deadline
        if isinstance(what, do.ShowQuestion):
            return cards.question_card(
                name, asker, what.question, deadline, confined=what.confined, obstacle=what.obstacle, own=self._own
            )
        draft = what.draft
        cost = cards.cost(draft.seconds, draft.model_calls)
        return cards.draft_card(
            name, asker, what.question, draft.text, draft.redactions, deadline, cost=cost, own=self._own
        )

    def _landed(self, card: _Card, sent: Sent) -> None:
        self._channel = sent.channel_id
        card.showing.setdefault(sent.id, None)

    async def _record(self, event: on.MessagePosted | on.CardPosted) -> bool:
        """Reports the event until it is stored. If the database fails for the whole grace period, ends the ask."""
        timing = self._services.timing
        give_up_at = time.monotonic() + timing.grace
        while not await self._report(event):
            if time.monotonic() > give_up_at and not self._services.steadiness.just_stalled:
                await self._report(on.RelayFailed(Cause.STORAGE_FAILED))
                return False
            await asyncio.sleep(timing.retry)
        return True

    # Blanking

    def _newest(self) -> list[_Card]:
        """The newest card. If it has no messages yet, the closing line goes on the previous card as well."""
        with_messages = [index for index, card in enumerate(self._cards) if card.showing]
        return self._cards[with_messages[-1] if with_messages else 0 :]

    def _line(self, why: str) -> str:
        return news.closing_line(why, self._asker.username, own=self._own)

    def _due(self, card: _Card, message: str) -> str | None:
        """What the message should be edited to say, if anything. Only the last keeps the closing line."""
        if card.closed is None:
            return None
        wanted = self._line(card.closed) if message == next(reversed(card.showing)) else wording.CLOSED_PART
        return None if card.showing[message] == wanted else wanted

    def _tidy(self, card: _Card) -> None:
        """Takes the card's unsent messages out of the queue, and blanks those that were sent if it is closed."""
        if card.sender:
            card.sender.cancel()
        if (card.sending or card.needs_search) and not card.searching:
            card.searching = True
            self._start(self._find_strays(card))
        self._start(self._blank(card))

    async def _find_strays(self, card: _Card) -> None:
        """Looks for messages that were sent, by this run or another, but whose ids never came back."""
        messenger, known = self._services.messenger, len(card.showing)
        line = self._line(card.closed or do.Note.RESTARTED)
        strays = [await messenger.stray(card.delivery, line)] if card.delivery and card.sending else []
        card.needs_search |= bool(card.delivery and card.delivery.budget.uncertain)
        if card.closed and card.needs_search:
            found = card.add_messages(await self._quotes_in_dm())
            if card.next_part_unknown and not found:
                strays.append(await messenger.repeat_nonce(self._owner, card.message_nonce(card.parts), line))
            card.needs_search = False
        for sent in strays:
            if sent and "```" in sent.content:
                self._landed(card, sent)
        card.sending, card.searching = card.sending and not card.closed, False
        self._start(self._blank(card))
        if len(card.showing) > known:
            await self._report(on.MessagePosted())

    async def _blank_if_disowned(self, card: _Card) -> None:
        """A node that was frozen may have sent a message after the ask's new node had closed its card."""
        if card.delivery:
            await card.delivery.outcome
        row = await self._services.read_ask_with_retry(self._row.key)
        theirs = next((each for each in row.cards if each.nonce == card.nonce), None) if row else None
        if row and row.lists_card(card.nonce) and not (theirs and theirs.closed):
            return  # the new node searches for it on closing the card
        for quote in await self._quotes_in_dm():
            if self._channel and quote.card == card.nonce and not (theirs and quote.id in theirs.messages):
                await self._services.messenger.blank(self._channel, quote.id, wording.CLOSED_PART)

    async def _quotes_in_dm(self) -> list[Sent]:
        if not self._channel:  # no message has ever reached them
            return []
        return await self._services.messenger.read_quotes_with_retry(self._channel, since=self._row.began_at)

    async def _await_reply(self, card: _Card, message: str) -> None:
        """Holds back the card's edits while the reply to a press should blank `message`. It may be lost or late."""
        async with card.blanking:
            await asyncio.wait([self._replies[message]], timeout=1.5 * self._services.timing.press)
            if (reply := self._replies.pop(message)).done():
                card.showing[message] = reply.result()

    async def _blank(self, card: _Card) -> None:
        async with card.blanking:
            for message in reversed(list(card.showing)):  # the buttons first
                if self._channel and (line := self._due(card, message)):
                    await self._services.messenger.blank(self._channel, message, line)
                    card.showing[message] = line

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self._services.background.spawn(work)
        self._work.add(task)
        task.add_done_callback(self._work.discard)
        return task
