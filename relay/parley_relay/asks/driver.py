"""Runs one ask: feeds its state machine one event at a time, and performs the effects."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import assert_never

from parley_relay import metrics
from parley_relay.asks import effects as do
from parley_relay.asks import events as on
from parley_relay.asks import news
from parley_relay.asks.desk import Desk
from parley_relay.asks.machine import Ask, State, step
from parley_relay.asks.tether import Tether
from parley_relay.discord import cards
from parley_relay.discord.messages import CardId, Json
from parley_relay.errors import StorageFailed
from parley_relay.services import Services
from parley_relay.store.accounts import Account
from parley_relay.store.asks import AskRow
from parley_shared.outcomes import Cause, DraftFailure

log = logging.getLogger(__name__)


class Driver:
    def __init__(
        self,
        services: Services,
        row: AskRow,
        asker: Account,
        owner: Account,
        on_gone: Callable[["Driver"], None],
    ) -> None:
        self.row = row
        self.owner = owner
        self.ask = Ask(owner.id)
        self.desk = Desk(services, row, owner, self.post)
        self.paused = False  # the node is about to stop
        self.lost = False  # another attempt has taken over
        self.timing = services.timing
        self._services = services
        self._asker = asker
        self._own = asker.id == owner.id  # the owner is asking their own agent
        self._on_gone = on_gone
        self._next_card_at = 0.0  # by the loop's clock
        self._next_card: asyncio.TimerHandle | None = None
        self._tether = Tether(services, row, asker.username, self.post, self._give_up)
        self._turn = asyncio.Lock()
        self._last_queued: asyncio.Task[None] | None = None
        self._moved = asyncio.Event()
        self._deadline = self._after(row.deadline - time.time(), on.DeadlinePassed())
        self._asker_due = self._after(self.timing.absence, on.AskerGone())

    def post(self, event: on.Event, *, inline: str | None = None) -> asyncio.Future[None]:
        """Queues an event. `inline` is the message that the caller itself will blank, if this closes its card."""
        self._last_queued = self._services.background.spawn(self._apply(event, inline))
        return asyncio.shield(self._last_queued)

    async def caught_up(self) -> None:
        """Waits for every event queued so far. Taking a turn would overtake one whose task has yet to start."""
        if self._last_queued and not self._last_queued.done():
            await asyncio.wait([self._last_queued])

    async def until(self, condition: Callable[[Ask], object]) -> None:
        while not (condition(self.ask) or self.lost):
            await self._moved.wait()

    def expect_asker(self) -> None:
        """Starts the asker's grace period again. An ending gets one, however often it is looked at."""
        if not (self.ask.ending or self.lost):
            self._restart_grace()

    async def pause(self) -> None:
        """Starts nothing new, and waits out what a stop would spoil: a send, or words not yet collected."""
        self.paused = True
        await self.desk.not_posting.wait()
        await self.caught_up()
        await self.until(lambda ask: ask.state is not State.ENDED)

    async def _apply(self, event: on.Event, inline: str | None) -> None:
        async with self._turn:
            after, effects = step(self.ask, self._vetted(event))
            if effects and isinstance(effects[0], do.Commit) and not await self._commit(effects[0], event):
                return
            if not self.lost:
                self._become(after)
                for effect in effects:
                    self._perform(effect, inline)

    def _vetted(self, event: on.Event) -> on.Event:
        """Text that no card can show in full goes no further."""
        resubmitting = self.ask.state is State.NEW and self.row.attempt > 1  # a first submission has been checked
        asker, own = self._asker, self._own
        if resubmitting and isinstance(event, on.Submitted) and not cards.question_fits(asker, event.question, own=own):
            return on.RelayFailed(Cause.OVER_LIMIT)
        if isinstance(event, on.Drafted):
            if not event.text.strip():
                return on.DraftFailed(event.responder, DraftFailure.EMPTY)
            if not cards.draft_fits(asker, self.ask.question, event.text, own=own):
                return on.DraftFailed(event.responder, DraftFailure.TOO_LONG)
        return event

    async def _commit(self, commit: do.Commit, event: on.Event) -> bool:
        store = self._services.store
        try:
            if await store.asks.commit(self.row, commit.ending, between_contacts=commit.opens_gate):
                return True
            if commit.opens_gate and not await store.contacts.may_ask(self.row.asker, self.row.recipient):
                self.post(on.Severed())
                return False
        except StorageFailed:
            # A decision that is not on record was not made. Any other ending is true whether recorded or not.
            return not isinstance(event, on.Decision)
        self._give_up()
        return False

    def _perform(self, effect: do.Effect, inline: str | None) -> None:
        asker, own, deadline = self._asker, self._own, self.row.deadline
        match effect:
            case do.Commit():
                pass  # done already
            case do.OfferQuestion(question):
                self._tether.offer(question)
            case do.StartHandler(responder, confined):
                self._tether.run(responder, only_confined=confined)
            case do.ReleaseResponder(cause):
                self._tether.release(None if cause is Cause.NOT_A_CONTACT else cause)  # a removal is silent
            case do.ShowQuestion(question, confined):
                self._show(
                    lambda card: cards.question_card(card, asker, question, deadline, confined=confined, own=own)
                )
            case do.ShowDraft(question, draft, redactions):
                self._show(lambda card: cards.draft_card(card, asker, question, draft, redactions, deadline, own=own))
            case do.CloseCard(why):
                self._close_card(why, inline)
            case do.TellOwner(what, no_sandbox):
                notice = news.notice(what, asker.username, own=own, no_sandbox=no_sandbox)
                self._services.messenger.notify(self.owner, notice)
            case do.Deliver(ending):
                self._deadline.cancel()
                self._restart_grace()
                metrics.ASKS_ENDED.labels(ending.cause.status.value, ending.cause.value).inc()
                log.info("ask ended", extra={"cause": ending.cause, "attempt": self.row.attempt})
            case do.Forget(keep_row):
                self._asker_due.cancel()
                self._services.background.spawn(self._wind_up(keep_row))
            case _:
                assert_never(effect)

    def _show(self, render: Callable[[CardId], list[Json]]) -> None:
        loop = asyncio.get_running_loop()
        if loop.time() < self._next_card_at:
            self._next_card = loop.call_at(self._next_card_at, self._post_card, render)
        else:
            self._post_card(render)

    def _post_card(self, render: Callable[[CardId], list[Json]]) -> None:
        if not (self.paused or self.lost):
            card = self.desk.new_card_id()
            self.desk.post(card, render(card), self._closing_line(Cause.UNDELIVERABLE))

    def _close_card(self, why: Cause | do.Note, inline: str | None) -> None:
        if self._next_card:
            self._next_card.cancel()
        if why in (do.Note.RAN, do.Note.REPLACED):
            # The next card's buttons appear where this one's were. A tap meant for these must not land on those.
            self._next_card_at = asyncio.get_running_loop().time() + self.timing.settle
        self.desk.close_latest(self._closing_line(why), inline=inline)

    def _closing_line(self, why: Cause | do.Note) -> str:
        return news.closing_line(why, self._asker.username, own=self._own)

    async def _wind_up(self, keep_row: bool) -> None:
        """The row outlasts the cards, so that another run can blank what this one could not."""
        await self.desk.cleared()
        assert self.ask.ending is not None
        asks = self._services.store.asks
        while True:
            try:
                if not (keep_row and await asks.shelve(self.row, self.ask.ending.cause)):
                    await asks.delete(self.row)
                return self._on_gone(self)
            except StorageFailed:
                await asyncio.sleep(self.timing.poll)

    def _give_up(self) -> None:
        self.lost = True
        self._deadline.cancel()
        self._asker_due.cancel()
        self._tether.cut()
        self.desk.close_all(self._closing_line(do.Note.RESTARTED))
        self._become(Ask(self.owner.id))
        self._on_gone(self)

    def _restart_grace(self) -> None:
        self._asker_due.cancel()
        self._asker_due = self._after(self.timing.absence, on.AskerGone())

    def _become(self, ask: Ask) -> None:
        self.ask = ask
        self._moved.set()
        self._moved.clear()

    def _after(self, seconds: float, event: on.Event) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(max(0, seconds), self.post, event)
