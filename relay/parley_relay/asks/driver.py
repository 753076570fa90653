"""Runs one ask: feeds its state machine one event at a time, and performs the effects.

The driver has three helpers, one for each party: `AskerWatch`, `OwnerCards` and `ResponderSync`. It tells them what to
do, and all that they can do in return is to post an event.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import assert_never

from parley_relay.asks.asker_watch import AskerWatch
from parley_relay.asks.machine import effects as do
from parley_relay.asks.machine import events as on
from parley_relay.asks.machine import step
from parley_relay.asks.machine.resume import resume, written_into
from parley_relay.asks.machine.state import Ask, Stage
from parley_relay.asks.owner_cards import OwnerCards
from parley_relay.asks.responder_sync import ResponderSync
from parley_relay.base import metrics
from parley_relay.base.errors import StorageFailed
from parley_relay.base.waiters import Waiters
from parley_relay.discord import cards
from parley_relay.discord.interactions import Press
from parley_relay.services import Services
from parley_relay.store.accounts import Account
from parley_relay.store.ask_row import AskRow
from parley_shared.outcomes import Cause, DraftFailure

log = logging.getLogger(__name__)

# If the database write for one of these events fails, the event is dropped. Any other event, such as a timeout,
# still takes effect: it happened whether or not it was stored.
_MUST_BE_RECORDED = (on.Decision, on.CardPosted, on.MessagePosted)


class Driver:
    """Runs one ask on this node: steps the state machine with each event in turn, and performs the effects.

    When a step begins with a database write, nothing else happens until that write has finished.
    """

    def __init__(
        self, services: Services, row: AskRow, asker: Account, owner: Account, on_gone: Callable[["Driver"], None]
    ) -> None:
        self.ask, first_effects = resume(row)
        self.row = row
        self.owner_name = owner.username
        self.timing = services.timing
        self.watch = AskerWatch(services, self.post)
        self.cards = OwnerCards(services, row, asker, owner, self.post)
        self.responder = ResponderSync(services, row, asker.username, self.post)
        self.last_recorded_press: Press | None = None
        self._services = services
        self._asker = asker
        self._on_gone = on_gone
        self._one_at_a_time = asyncio.Lock()  # first come, first served
        self._checking: asyncio.Task[None] | None = None
        self._waiters = Waiters()
        seconds_left = row.deadline - time.time()
        self._deadline = asyncio.get_running_loop().call_later(seconds_left, self.post, on.DeadlinePassed())
        for effect in first_effects:
            self._perform(effect, inline=None)

    def post(self, event: on.Event, *, press: Press | None = None) -> asyncio.Future[bool]:
        """Handles an event after those before it. The result is False if it had to be recorded and could not be.

        `press` is where a decision came from. If it closes its card, the reply to it will blank its message.
        """

        async def handle() -> bool:
            async with self._one_at_a_time:
                return await self._handle(event, press)

        return asyncio.shield(self._services.background.spawn(handle()))

    async def caught_up(self) -> None:
        """Waits for every event posted so far."""
        await self.post(on.Event())

    async def until(self, condition: Callable[[Ask], object], seconds: float | None = None) -> None:
        """Waits until the condition has held, the ask is lost, or `seconds` have passed."""
        await self._waiters.until(lambda: condition(self.ask) or self.ask.stage is Stage.LOST, seconds)

    async def check_ownership(self) -> None:
        """A node that was frozen may not have noticed yet that the ask has moved."""
        row = await self._services.store.asks.get(self.row.key)
        if row is None or row.attempt != self.row.attempt:
            await self.post(on.Lost())

    async def pause(self) -> None:
        """Starts nothing new, and waits for a message on its way to Discord and for an ending to be collected."""
        await self.post(on.Paused())
        await self.until(lambda ask: ask.stage is not Stage.ENDED)
        await self.cards.settled()

    async def _handle(self, event: on.Event, press: Press | None) -> bool:
        after, effects = step(self.ask, self._vetted(event))
        instead = None
        try:
            if effects and isinstance(effects[0], do.Commit | do.RecordMessages):
                instead = await self._write(after, effects, press)
        except Exception as error:  # whatever it is, an ask must still be able to end
            if not isinstance(error, StorageFailed):
                log.exception("could not record an ask")
            if isinstance(event, on.Decision) and not self._checking:
                self._checking = self._services.background.spawn(self._compare_with_row(event.card))
            if isinstance(event, _MUST_BE_RECORDED):
                return False
        if instead:
            return await self._handle(instead, press)
        self.ask = after
        for effect in effects:
            self._perform(effect, press.message if press else None)
        self._waiters.changed()
        return True

    async def _compare_with_row(self, card: str) -> None:
        """A press whose write failed may have been committed all the same. If so, the ask resumes from its row."""
        row = await self._services.read_ask_with_retry(self.row.key)
        self._checking = None
        await self.caught_up()
        if self.ask.card == card and row and row.card != card:
            self.post(on.Lost())

    async def _write(self, after: Ask, effects: list[do.Effect], press: Press | None) -> on.Event | None:
        """Returns None once written, or the event that explains why the row was not updated. Raises StorageFailed."""
        try:
            return await self._write_once(after, effects, press)
        except StorageFailed:
            if not self._services.steadiness.just_stalled:
                raise
        return await self._write_once(after, effects, press)

    async def _write_once(self, after: Ask, effects: list[do.Effect], press: Press | None) -> on.Event | None:
        store, write = self._services.store, effects[0]
        why = next((effect.why for effect in effects if isinstance(effect, do.CloseCard)), None)
        row = self.cards.noted_in(self.row, why)
        if not isinstance(write, do.Commit):
            return None if await store.asks.record_messages(row) else on.Lost()
        row = written_into(row, after, write)
        closing = press.closing(time.time(), self.timing.settle) if press else None
        if await store.asks.commit(row, closing=closing, passes_gate=write.passes_gate):
            self.last_recorded_press = press or self.last_recorded_press
            return None
        if closing and write.passes_gate:
            if await store.closings.came_too_soon(closing):
                return on.Event()  # which changes nothing
            if not await store.contacts.may_ask(row.asker, row.recipient):
                return on.Severed()
        return on.Lost()

    def _vetted(self, event: on.Event) -> on.Event:
        """Replaces an empty draft, or one too long for a card, with the matching failure."""
        ask, asker = self.ask, self._asker
        if isinstance(event, on.Drafted) and ask.stage is Stage.RUNNING:
            if not event.text.strip():
                return on.DraftFailed(event.responder, DraftFailure.EMPTY)
            if not cards.draft_fits(asker, ask.question, event.text, own=asker.id == ask.owner):
                return on.DraftFailed(event.responder, DraftFailure.TOO_LONG)
        return event

    def _perform(self, effect: do.Effect, inline: str | None) -> None:
        match effect:
            case do.Commit() | do.RecordMessages():
                pass  # written before any other effect
            case do.OfferQuestion(question):
                self.responder.offer(question)
            case do.StartHandler(responder, confined):
                self.responder.run(responder, only_confined=confined)
            case do.FetchDraft(responder):
                self.responder.fetch(responder)
            case do.ReleaseResponder(cause):
                self.responder.release(None if cause is Cause.NOT_A_CONTACT else cause)  # a removal is silent
            case do.ShowQuestion() | do.ShowDraft():
                self.cards.show(effect)
            case do.ResumeCards(sending):
                self.cards.resume(sending=sending)
            case do.CloseCard(why):
                self.cards.close(why, inline=inline)
            case do.TellOwner(what):
                self.cards.notify(what)
            case do.Deliver(ending):
                self._deadline.cancel()
                self.watch.restart_grace()
                metrics.ASKS_ENDED.labels(ending.cause.status.value, ending.cause.value).inc()
                log.info("ask ended", extra={"cause": ending.cause, "attempt": self.row.attempt})
            case do.Forget(keep_row):
                self._stop()
                self._services.background.spawn(self._wind_up(keep_row))
            case do.Suspend():
                self._stop()
                self.cards.stop_sending()
            case do.LetGo():
                self._stop()
                self.cards.abandon()
                self._on_gone(self)
            case _:
                assert_never(effect)

    def _stop(self) -> None:
        self._deadline.cancel()
        self.responder.stop()
        self.watch.stop()

    async def _wind_up(self, keep_row: bool) -> None:
        """Removes the row only once the cards are blank, so that after a crash the next run can finish blanking."""
        await self.cards.settled()
        assert self.ask.ending is not None
        asks = self._services.store.asks
        while True:
            try:
                if not (keep_row and await asks.shelve(self.row, self.ask.ending.cause)):
                    await asks.delete(self.row)
                return self._on_gone(self)
            except StorageFailed:
                await asyncio.sleep(self.timing.poll)
