"""The relay's own troubles are never put down to a person or their machine, and a closed card stays true."""

import asyncio
import signal

import pytest

from tests import launchers
from tests.frames import Wire
from tests.stages import Story
from tests.world import HeldHandler, cause_of, eventually, outcome, result


@pytest.mark.parametrize("stage", ["gate 1", "running"])
async def test_a_lone_relay_frozen_past_the_grace_period_carries_on(bare_world, stage):
    relay = await bare_world.start_relay(PARLEY_TIMING="grace=4,acknowledge=3")
    story = await Story.up_to(stage, bare_world, PARLEY_TIMING="backoff=1")
    relay.process.signal(signal.SIGSTOP)
    await story.cut("both")
    await asyncio.sleep(5)  # the fault itself
    relay.process.signal(signal.SIGCONT)
    story.mend()
    await story.finish()


async def test_an_ask_just_after_an_outage_waits_for_a_responder_that_is_backing_off(bare_world):
    relay = await bare_world.start_relay(PARLEY_TIMING="acknowledge=1,backoff=60")
    ada, bob = await bare_world.friends()
    await relay.restart()
    asking = await Wire.ask(ada, bob)
    await asking.reaches("offering")
    await asyncio.sleep(1.5)  # longer than a responder usually gets
    await (await Wire.listen(bob)).accept()
    await asking.reaches("gate_1")


async def test_someone_who_does_not_come_back_after_an_outage_is_offline(bare_world):
    relay = await bare_world.start_relay(PARLEY_TIMING="acknowledge=2,backoff=1")
    ada, bob = await bare_world.friends()
    await relay.restart()
    assert await result(ada.ask(bob, "Hello?", "--json")) == (4, outcome("offline", bob.name, cause="no_responder"))


@pytest.mark.parametrize("link", ["kept", "lost"])
async def test_an_asker_frozen_past_its_deadline_learns_the_real_ending(world, link):
    ada, bob = await world.friends()
    proxy, responder = await ada.behind_proxy(), await Wire.listen(bob)
    asking = ada.start("ask", bob.name, "Hello?", "--json", "--timeout", "2", PARLEY_TIMING="grace=3")
    await responder.accept()
    await asking.says("to press Run")
    asking.signal(signal.SIGSTOP)
    if link == "lost":
        proxy.cut()
    await bob.dm("timed out")
    await asyncio.sleep(4)  # until the CLI's own patience has run out too
    proxy.mend()
    asking.signal(signal.SIGCONT)
    assert await result(asking) == (5, outcome("timeout", bob.name, cause="timeout"))


async def test_a_card_stays_true_for_an_asker_who_collects_late(bare_world):
    await bare_world.start_relay(PARLEY_TIMING="grace=3,acknowledge=10")
    story = await Story.up_to("gate 2", bare_world)
    story.asking.signal(signal.SIGSTOP)
    await story.bob.press("Approve")
    await bare_world.discord.wait_until_closed(story.latest, text="has not confirmed that it arrived")
    story.asking.signal(signal.SIGCONT)
    assert await result(story.asking) == (0, outcome("answered", story.bob.name, answer=story.answer))


async def test_a_stale_button_never_overwrites_a_closed_cards_line(bare_world):
    relay = await bare_world.start_relay()
    story = await Story.up_to("gate 1", bare_world)
    story.asking.signal(signal.SIGTERM)
    assert await cause_of(story.asking) == "cancelled"
    await story.is_forgotten("cancelled")
    await relay.restart()
    assert (await bare_world.discord.press(story.latest, "Run", stale=True)).type == 7
    assert "cancelled their question" in (await story.cards())[-1].content


async def test_a_clock_stepped_forward_does_not_put_a_reconnecting_responder_offline(bare_world):
    folder = bare_world.folder / "clock"
    (relay,) = await bare_world.start_nodes(1, launchers.program(launchers.step_the_clock_on_sigusr1, folder))
    story = await Story.up_to("running", bare_world)
    relay.process.signal(signal.SIGUSR1)
    await eventually((folder / "stepped").exists)
    await story.cut("responder")
    story.mend()
    await story.finish()


async def test_a_third_ask_says_that_it_waits_for_the_two_handlers_ahead(world):
    ada, bob = await world.friends()
    handler = HeldHandler(bob)
    await bob.listen(handler.command)
    for running in (1, 2):
        await Wire.ask(ada, bob)
        await bob.press("Run")
        await handler.started(running)
    third = ada.ask(bob)
    await bob.press("Run")
    await third.says("to finish other questions")
    drafting = third.output.count("is drafting")
    handler.finish()
    await third.says("is drafting", drafting + 1)
    await handler.started(3)


async def test_a_queued_card_says_so_and_leaves_no_dm_if_its_ask_ends_first(world):
    ada, bob = await world.friends()
    responder = await Wire.listen(bob)
    before = len(await bob.messages())
    held = await world.discord.inject("create_message", bob.user, hold="before")
    first = await Wire.ask(ada, bob, "first")
    await responder.accept()
    await world.discord.wait_for_fault(held)
    second = ada.ask(bob, "second", "--json")
    await responder.accept()
    await second.says("Waiting for a turn")
    second.signal(signal.SIGINT)
    assert await cause_of(second) == "cancelled"

    await world.discord.release(held)
    await bob.press("Deny")
    await first.until("ended")
    await first.send("ack")
    await world.forgotten(ada)
    assert len(await bob.messages()) == before + 1


async def test_run_pressed_just_as_the_responder_is_replaced_runs_on_the_new_one(world):
    ada, bob = await world.friends()
    old, _ = await Wire.listen(bob), await Wire.ask(ada, bob)
    await old.accept()
    card = await bob.card("Run")
    new = await Wire.listen(bob)
    await asyncio.gather(world.discord.press(card, "Run"), new.accept())
    assert (await new.next())["type"] == "run"
