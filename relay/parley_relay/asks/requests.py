"""Turns what reaches an ask from the asker and the owner into events, and its state into replies."""

import asyncio
from contextlib import suppress
from typing import Final

from msgspec.structs import replace

from parley_relay.asks import events as on
from parley_relay.asks.driver import Driver
from parley_relay.asks.machine import State, may_decide
from parley_relay.bus import NoListener
from parley_relay.bus import messages as bus
from parley_relay.discord import wording
from parley_relay.discord.interactions import Press
from parley_relay.discord.messages import Action
from parley_shared import wire
from parley_shared.outcomes import Cause

_STAGES: Final = {
    State.NEW: wire.Stage.OFFERING,
    State.OFFERING: wire.Stage.OFFERING,
    State.SENDING_QUESTION: wire.Stage.OFFERING,
    State.SENDING_OUTDATED: wire.Stage.OFFERING,
    State.GATE_1: wire.Stage.GATE_1,
    State.RUNNING: wire.Stage.RUNNING,
    State.SENDING_DRAFT: wire.Stage.RUNNING,
    State.GATE_2: wire.Stage.GATE_2,
}


async def serve(driver: Driver, request: bus.AnyRequest) -> bus.AnyReply:
    match request:
        case bus.Watch(_, question, seen):
            return await _watch(driver, question, seen)
        case bus.Pressed(_, press):
            return await _press(driver, press)
        case bus.Cancel():
            await driver.post(on.Cancelled())
        case bus.Collect():
            await driver.post(on.Collected())
        case bus.Sever():
            await driver.post(on.Severed())
    return None


async def _watch(driver: Driver, question: str, seen: str | None) -> bus.View:
    driver.expect_asker()
    try:
        if driver.ask.state is State.NEW:
            await driver.post(on.Submitted(question))
        with suppress(TimeoutError):
            async with asyncio.timeout(driver.timing.poll):
                await driver.until(lambda ask: ask.ending or _STAGES[ask.state] != seen)
    finally:
        driver.expect_asker()

    if driver.lost:
        raise NoListener
    if (ending := driver.ask.ending) is None:
        return wire.Progress(_STAGES[driver.ask.state].value, driver.owner.username)
    contact = None if ending.cause is Cause.NOT_A_CONTACT else driver.owner.username
    return wire.Ended(ending.cause.status, ending.cause.value, contact, ending.answer, ending.reason)


async def _press(driver: Driver, press: Press) -> bus.Verdict:
    by, card = press.person.id, press.card.nonce
    if by != driver.ask.owner:
        return bus.Unmoved(wording.NOT_YOURS)
    if driver.desk.is_posting(card):
        await driver.desk.not_posting.wait()  # a quick thumb can beat Discord's reply to our own send
    if driver.paused:
        return bus.Unmoved(wording.NOT_RECORDED)

    driver.owner = replace(driver.owner, username=press.person.username)
    decisions: dict[Action, on.Decision] = {
        Action.RUN: on.Run(by, card),
        Action.APPROVE: on.Approve(by, card),
        Action.DENY: on.Deny(by, card, press.reason),
    }
    if decision := decisions.get(press.action):
        await driver.post(decision, inline=press.message)
    await driver.caught_up()

    if not may_decide(driver.ask, by, card):
        return bus.CardClosed(driver.desk.line_of(card) or wording.DEAD_CARD)
    return bus.AskForReason() if press.action is Action.EXPLAIN else bus.Unmoved(wording.NOT_RECORDED)
