"""Turns what reaches an ask from the asker and the owner into events, and its state into replies."""

from typing import Any, Final

from parley_relay.asks.driver import Driver
from parley_relay.asks.machine import events as on
from parley_relay.asks.machine.checks import is_same_question, may_decide
from parley_relay.asks.machine.state import Ask, Stage
from parley_relay.cluster.bus import NoListener
from parley_relay.cluster.bus import messages as bus
from parley_relay.discord import wording
from parley_relay.discord.interactions import Press
from parley_relay.discord.messages import Action
from parley_shared import wire
from parley_shared.outcomes import Cause

_STAGES: Final = {
    Stage.GATE_1: wire.Stage.GATE_1,
    Stage.RUNNING: wire.Stage.RUNNING,
    Stage.SENDING_DRAFT: wire.Stage.RUNNING,
    Stage.GATE_2: wire.Stage.GATE_2,
    Stage.APPROVED: wire.Stage.GATE_2,
}
_REASON_LOST: Final = "There was a reason, but it was lost before it reached you: the relay keeps none."


async def serve(driver: Driver, request: bus.ToAsk[Any]) -> bus.AnyReply:
    """Raises NoListener if the ask turns out to have moved, so that the caller looks for it again."""
    reply: bus.AnyReply = None
    match request:
        case bus.Watch():
            reply = await _watch(driver, request)
        case bus.Pressed(_, press):
            reply = await _press(driver, press)
        case bus.Replied(_, message, line):
            driver.cards.replied(message, line)
        case bus.CancelAsk():
            await driver.post(on.Cancelled())
        case bus.Collect():
            await driver.post(on.Collected())
        case bus.Sever():
            await driver.post(on.Severed())
    if driver.ask.stage is Stage.LOST:
        raise NoListener
    return reply


async def _watch(driver: Driver, request: bus.Watch) -> bus.View:
    await driver.post(on.Submitted(request.question, request.secret))
    if not is_same_question(driver.ask, request.question, request.secret):
        return wire.Ended.because(Cause.QUESTION_CHANGED)  # never reveal the real ending to this connection

    driver.watch.saw_asker(has_ended=bool(driver.ask.ending))
    await driver.until(lambda ask: ask.ending or _stage(ask, request.seen) != request.seen, driver.timing.poll)
    driver.watch.saw_asker(has_ended=bool(driver.ask.ending))

    if (ending := driver.ask.ending) is None:
        return wire.Progress(_stage(driver.ask, request.seen), driver.owner_name)
    contact = None if ending.cause is Cause.NOT_A_CONTACT else driver.owner_name
    detail = _REASON_LOST if ending.reason_lost else None
    return wire.Ended(ending.cause.status, ending.cause.value, contact, ending.answer, ending.reason, detail)


def _stage(ask: Ask, seen: str | None) -> str:
    if ask.waiting:
        return (wire.Stage.WAITING if ask.stage is Stage.RUNNING else wire.Stage.QUEUED).value
    if ask.stage is Stage.PAUSED and seen:
        return seen
    return _STAGES.get(ask.stage, wire.Stage.OFFERING).value


async def _press(driver: Driver, press: Press) -> bus.PressResult | None:
    by, card = press.person.id, press.card.nonce
    if by != driver.ask.owner:
        return bus.Unmoved(wording.NOT_YOURS)
    if not driver.cards.knows(card):
        await driver.check_ownership()  # it may be a live card of the node that took this ask over
        return None
    # The card may not count as arrived yet: a press can arrive before Discord confirms our message, and after a
    # restart a card that was not on record is checked first. The press waits, so that nobody has to press again.
    await driver.until(lambda ask: ask.card == card or ask.stage is Stage.PAUSED or driver.cards.line_of(card))
    if press.action is Action.RUN and driver.ask.stage is Stage.GATE_1:
        await driver.responder.catch_up()

    driver.owner_name = press.person.username
    decisions: dict[Action, on.Decision] = {
        Action.RUN: on.Run(by, card),
        Action.APPROVE: on.Approve(by, card),
        Action.DENY: on.Deny(by, card, press.reason),
    }
    handled = False
    if decision := decisions.get(press.action):
        handled = await driver.post(decision, press=press)
    else:
        await driver.caught_up()

    if line := driver.cards.line_of(card):
        return bus.CardClosed(line, by_ask=True, noted=driver.last_recorded_press is press)
    if driver.ask.stage is Stage.PAUSED:
        raise NoListener  # another node is about to have it
    if press.action is Action.EXPLAIN and may_decide(driver.ask, by, card):
        return bus.AskForReason()
    if handled and may_decide(driver.ask, by, card):  # nothing failed, and yet the gate is still open
        return bus.Unmoved(wording.TOO_SOON)
    return bus.Unmoved(wording.NOT_RECORDED)
