"""No crash leaves text in a DM, even once Discord has forgotten the nonce that would give a lost message's id."""

import asyncio
import signal

import pytest

from tests.frames import Wire
from tests.mockdiscord.standin import Bot
from tests.relay.hosting.conftest import query
from tests.world import eventually

SHORT, LONG = "SAID", "SAID " * 900  # one message, and three


async def lose_an_id(world, question, part):
    """Kills the relay once Discord has taken that part of gate 1, and before it has said so."""
    relay = await world.start_relay()
    ada, bob = await world.friends()
    held = await world.discord.inject("create_message", bob.user, hold="after", containing="SAID", skip=part)
    responder, asking = await Wire.listen(bob), await Wire.ask(ada, bob, question)
    await responder.accept()
    await world.discord.wait_for_fault(held)
    await asyncio.to_thread(relay.process.kill)
    await world.discord.release(held)
    await world.discord.forget_nonces()
    return relay, ada, bob, asking.id


async def carry_on(relay, ada, bob, id):
    """Starts the relay, and brings both ends back as far as gate 1. Gives the responder."""
    await relay.start()
    responder, asking = await Wire.listen(bob), await Wire.ask(ada, bob, SHORT, id=id, resumed=True)
    await responder.accept()
    await asking.reaches("gate_1")
    return responder


@pytest.mark.parametrize(("question", "part"), [(SHORT, 0), (LONG, 0), (LONG, 1)], ids=["only", "first", "middle"])
async def test_a_message_whose_id_was_lost_is_found_and_blanked(bare_world, question, part):
    relay, ada, bob, _ = await lose_an_id(bare_world, question, part)
    before = len(await bob.messages())
    await bare_world.discord.inject("list_messages", bob.user, status=502, html=True)
    relay.settings["PARLEY_TIMING"] = "grace=1,acknowledge=10"
    await relay.start()
    await bare_world.forgotten(ada)
    messages = await bob.messages()
    assert (len(messages), "SAID" in repr(messages)) == (before, False)
    assert "stopped waiting" in messages[-1].content


async def test_it_is_found_behind_more_than_a_page_of_later_messages(bare_world):
    relay, _, bob, _ = await lose_an_id(bare_world, SHORT, 0)
    async with Bot(bare_world.mock.url, relay.settings["DISCORD_BOT_TOKEN"]) as bot:
        for number in range(120):
            await bot.say(bob.user, str(number))
    relay.settings["PARLEY_TIMING"] = "grace=1,acknowledge=10"
    await relay.start()
    await bob.has_no_trace_of("SAID")


async def test_an_ask_that_carries_on_leaves_no_second_copy_of_its_card(bare_world):
    relay, ada, bob, id = await lose_an_id(bare_world, SHORT, 0)
    lost = await bob.card("Run")
    await carry_on(relay, ada, bob, id)
    await bare_world.discord.wait_until_closed(lost, lacks="SAID")
    await bob.dm("a new card follows")
    await bob.press("Deny")
    await bob.has_no_trace_of("SAID")


async def test_an_ask_carries_on_with_a_new_card_if_the_dm_cannot_be_read(bare_world):
    relay, ada, bob, id = await lose_an_id(bare_world, SHORT, 0)
    lost = await bob.card("Run")
    await bare_world.discord.inject("list_messages", bob.user, status=400, html=True)
    responder = await carry_on(relay, ada, bob, id)
    await bare_world.discord.wait_until_closed(lost, lacks="SAID")
    await bob.press("Run")
    await responder.until("run")


async def test_the_first_copy_of_a_message_that_a_retry_doubled_is_blanked_too(bare_world):
    await bare_world.start_relay()
    ada, bob = await bare_world.friends()
    held = await bare_world.discord.inject("create_message", bob.user, hold="after", status=500, take_effect=True)
    responder, asking = await Wire.listen(bob), await Wire.ask(ada, bob, SHORT)
    await responder.accept()
    await bare_world.discord.wait_for_fault(held)
    await bare_world.discord.forget_nonces()
    await bare_world.discord.release(held)
    await asking.reaches("gate_1")
    assert sum("SAID" in message.content for message in await bob.messages()) == 2
    await asking.send("cancel")
    await bob.has_no_trace_of("SAID")


async def test_a_card_whose_reply_was_lost_on_the_network_is_blanked_by_another_press(fast_world):
    world = fast_world
    ada, bob = await world.friends()
    responder, asking = await Wire.listen(bob), await Wire.ask(ada, bob, SHORT)
    await responder.accept()
    card = await bob.card("Run")
    signed = await world.discord.sign_press(card, "Deny")
    await world.http.post(signed.url, content=signed.body, headers=signed.headers)  # Discord never gets this reply
    assert (await asking.until("ended"))["cause"] == "denied"
    await asking.send("ack")
    await world.forgotten(ada)

    await bob.press("Run")
    await world.discord.wait_until_closed(card, text="You denied", lacks="SAID")


async def test_a_card_that_lands_after_another_node_has_ended_its_ask_is_blanked(bare_world, cluster_settings):
    world = bare_world
    timing = {"PARLEY_TIMING": "lease=2,grace=2,acknowledge=2,delivery=120"}
    frozen, _ = await world.start_nodes(2, **await cluster_settings() | timing)
    ada, bob = await world.friends()
    held = await world.discord.inject("create_message", bob.user, hold="before", containing="SAID")
    responder, _ = await Wire.listen(bob), await Wire.ask(ada, bob, SHORT)
    await responder.accept()
    await world.discord.wait_for_fault(held)
    frozen.process.signal(signal.SIGSTOP)
    await bob.dm("stopped waiting")

    await world.discord.forget_nonces()
    await world.discord.release(held)
    late = await bob.card("Run")
    await eventually(lambda: query(frozen.settings["PARLEY_DATABASE"], "SELECT 1 WHERE NOT EXISTS (SELECT FROM asks)"))
    frozen.process.signal(signal.SIGCONT)
    await world.discord.wait_until_closed(late, lacks="SAID")
