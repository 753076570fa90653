"""Many cards for one owner, under Discord's rate limits: about one message a second in each DM.

The clock is fake, so the limits and the waits have their real lengths.
"""

import asyncio
import itertools
import re

import pytest

from mockdiscord.model import RateLimits
from parley_shared import limits
from parley_shared.timing import Timing
from tests.fake_clock import nodes_in_this_process, relay_in_this_process
from tests.frames import Wire, accept_every_ask
from tests.world import eventually


async def circle(world, size):
    """An owner and their friends. From here on, the mock has Discord's limits."""
    owner, friends = await world.person("bob"), [await world.person("ada") for _ in range(size)]
    for friend in friends:
        await world.connect(owner, friend)
    await world.discord.set_rate_limits(RateLimits())
    return owner, friends


def question(name, length=0):
    """Every message of its card shows `name`."""
    return (f"<{name}>" * 2_000)[:length] if length else f"<{name}>"


async def parts_shown(owner):
    """The name of the question in each message, oldest first."""
    found = (re.search(r"<(\w+)>", message.content) for message in await owner.messages())
    return [name[1] for name in found if name]


@pytest.mark.parametrize(
    ("asks", "length"), [(25, 0), (6, limits.QUESTION_LENGTH), (25, limits.QUESTION_LENGTH)], ids=str
)
async def test_five_friends_questions_are_all_shown_whole_and_in_turn(fast_world, asks, length):
    world = fast_world
    bob, friends = await circle(world, 5)
    await accept_every_ask(bob)
    # Each friend sends all of theirs before the next begins, so first come, first served would not be fair.
    names = sorted(f"{number % 5}_{number // 5}" for number in range(asks))
    held = await world.discord.inject("create_message", bob.user, hold="before")
    askings = [await Wire.ask(friends[0], bob, question(names[0], length))]
    await world.discord.wait_for_fault(held)
    askings += [await Wire.ask(friends[int(name[0])], bob, question(name, length)) for name in names[1:]]
    await asyncio.gather(*(asking.reaches("queued") for asking in askings[1:]))
    await world.discord.release(held)
    await asyncio.gather(*(asking.reaches("gate_1") for asking in askings))

    cards = [name for name, _ in itertools.groupby(await parts_shown(bob))]
    assert sorted(cards) == names, "every card is shown, with no other card between its parts"
    turns = [name[0] for name in cards]
    assert len(set(turns[:5])) == 5
    assert turns == (turns[:5] * 5)[:asks]
    assert sum("Run" in message.buttons for message in await bob.messages()) == asks
    assert (await world.discord.counts(bob.user))["rate_limited"] == 0


@pytest.mark.parametrize(
    ("open_before", "deploy"),
    [(20, False), (8, False), (8, True)],
    ids=["crash with all open", "crash with most still queued", "deploy with most still queued"],
)
async def test_after_a_restart_twenty_cards_are_there_to_press_once(bare_fast_world, clock, open_before, deploy):
    world, responder = bare_fast_world, "a" * 32
    async with relay_in_this_process(world, clock, deploy=deploy) as relay:
        bob, friends = await circle(world, 4)
        await accept_every_ask(bob, responder=responder)
        # Discord refuses the next card, but only once the relay has gone.
        held = await world.discord.inject("create_message", bob.user, skip=open_before, hold="before", status=500)
        asks = [(friend, question(f"{friend.name}_{number}")) for friend in friends for number in range(5)]
        wires = [await Wire.ask(friend, bob, text) for friend, text in asks]
        await asyncio.gather(*(wire.until("progress") for wire in wires))
        before = []
        while len(before) < open_before:
            before.append(await bob.card("Run", after=before[-1] if before else None))

    async with relay_in_this_process(world, clock, again=relay):
        await world.discord.release(held)
        await accept_every_ask(bob, responder=responder)
        wires = [
            await Wire.ask(friend, bob, text, id=wire.id, resumed=True)
            for (friend, text), wire in zip(asks, wires, strict=True)
        ]
        await asyncio.gather(*(wire.reaches("gate_1") for wire in wires))
        cards = [message for message in await bob.messages() if message.buttons]
        assert (len(cards), cards[:open_before]) == (20, before)
        for card in cards:
            assert (await world.discord.press(card, "Deny")).type == 7
        assert {(await wire.until("ended"))["cause"] for wire in wires} == {"denied"}


@pytest.mark.parametrize(
    ("length", "bucket"), [(limits.QUESTION_LENGTH, 5), (0, 1)], ids=["long cards", "one card loses many races"]
)
async def test_three_nodes_share_one_dm(bare_fast_world, clock, monkeypatch, length, bucket):
    async with nodes_in_this_process(bare_fast_world, clock, monkeypatch, 3) as nodes:
        bob, friends = await circle(bare_fast_world, 3)
        # A node that loses the race for the bucket waits longer than Discord is given, so must not blame Discord.
        slow = RateLimits(channel_requests=bucket, channel_seconds=1.2 * Timing().delivery)
        await bare_fast_world.discord.set_rate_limits(slow)
        await accept_every_ask(bob)
        askings = []
        for friend, node in zip(friends, nodes, strict=True):
            await friend.log_in(node)
            askings += [await Wire.ask(friend, bob, question(friend.name, length)) for _ in range(2)]
        await asyncio.gather(*(asking.reaches("gate_1") for asking in askings))
        assert sum("Run" in message.buttons for message in await bob.messages()) == 6
        assert (await bare_fast_world.discord.counts(bob.user))["rate_limited"], "the nodes did collide"


async def test_a_contact_who_loops_short_asks_crowds_out_nobody_and_stops_notifying(fast_world):
    world = fast_world
    bob, (pest, ada) = await circle(world, 2)
    await accept_every_ask(bob)

    async def loop():
        while True:
            await (await Wire.ask(pest, bob, question("pest"), timeout=1)).until("ended")

    def notifications(records):
        sent = [record.body for record in records if record.status == 200 and "<pest>" in record.body["content"]]
        return [not body.get("flags") for body in sent]

    async def pest_has_sent(cards):
        return len(notifications(await world.discord.records(bob.user, operation="create_message"))) >= cards

    loops = [asyncio.create_task(loop()) for _ in range(3)]
    await eventually(lambda: pest_has_sent(5))
    for number in range(3):
        await (await Wire.ask(ada, bob, question(f"ada_{number}"))).reaches("gate_1")
        assert not (await bob.card("Run", text=f"<ada_{number}>")).silent
    await eventually(lambda: pest_has_sent(7))
    for each in loops:
        each.cancel()
    assert sum(notifications(await world.discord.records(bob.user, operation="create_message"))) == 5


async def test_an_asker_sees_that_it_waits_and_an_ask_that_ends_there_leaves_no_dm(fast_world):
    world = fast_world
    bob, (ada, cy) = await circle(world, 2)
    await accept_every_ask(bob)
    before = len(await bob.messages())
    held = await world.discord.inject("create_message", bob.user, hold="before")
    await Wire.ask(ada, bob, question("first"))
    await world.discord.wait_for_fault(held)

    cancelled, late = await Wire.ask(cy, bob, question("cancelled")), await Wire.ask(cy, bob, "Late?", timeout=2)
    await asyncio.gather(cancelled.reaches("queued"), late.reaches("queued"))
    await cancelled.send("cancel")
    for asking, cause in ((cancelled, "cancelled"), (late, "timeout")):
        assert (await asking.until("ended"))["cause"] == cause
        await asking.send("ack")
    await world.discord.release(held)
    await world.forgotten(cy)
    await (await Wire.ask(ada, bob, question("last"))).reaches("gate_1")
    assert await parts_shown(bob) == ["first", "last"]
    assert len(await bob.messages()) == before + 2


async def test_an_invite_card_gets_through_a_long_queue(fast_world):
    bob, friends = await circle(fast_world, 3)
    await accept_every_ask(bob)
    cy = await fast_world.person("cy")
    for friend, _ in itertools.product(friends, range(3)):
        await Wire.ask(friend, bob, question("long", limits.QUESTION_LENGTH))
    await bob.card("Run")
    code = (await bob.api("POST", "/v1/invites")).json()["code"]
    assert (await cy.api("POST", "/v1/joins", {"code": code})).is_success
    await bob.card("Connect")
    assert sum("Run" in message.buttons for message in await bob.messages()) < 9


async def test_a_relay_frozen_in_the_middle_of_a_send_does_not_blame_discord(fast_world, clock):
    world = fast_world
    ada, bob = await world.friends()
    await accept_every_ask(bob)
    held = await world.discord.inject("create_message", bob.user, hold="after")
    asking = await Wire.ask(ada, bob)
    await world.discord.wait_for_fault(held)
    clock.advance(1.25 * Timing().delivery)  # all at once, as for a frozen process
    await world.discord.release(held)
    await asking.reaches("gate_1")
