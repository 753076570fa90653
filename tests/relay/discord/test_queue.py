"""Whose card goes next, and whose time a wait is: the real messenger and pacer, against the mock.

The clock is fake, so the waits have their real lengths. Discord gets ten seconds for a message.
"""

import asyncio
from collections import Counter

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mockdiscord.model import RateLimits
from parley_relay.base.background import Background
from parley_relay.discord import messages
from parley_relay.discord.http import DiscordError, Http
from parley_relay.discord.messenger import Messenger, new_nonce
from parley_relay.discord.pacing import Pacer
from parley_relay.discord.queue import NOTICES, URGENT, Queues
from parley_relay.discord.rest import Rest
from parley_relay.discord.time_budget import TimeBudget
from parley_relay.store.accounts import Account
from parley_shared import limits
from parley_shared.timing import Timing
from tests.world import eventually

SENDERS = ["1", "2", "3", NOTICES, URGENT]


class Place:
    """A card in the queue, which keeps its turn until it leaves."""

    def __init__(self, queues, sender):
        self.sender, self.reached = sender, False
        self.task = asyncio.create_task(self._hold(queues))

    async def _hold(self, queues):
        async with queues.turn("owner", self.sender):
            self.reached = True
            await asyncio.Event().wait()


async def let_the_queue_move():
    for _ in range(10):
        await asyncio.sleep(0)


@given(st.lists(st.sampled_from(SENDERS) | st.integers(0, 24) | st.none(), max_size=25, min_size=10))
@example(["1", "2", "2", NOTICES, "3", "3", None, None, 2])  # the first of 3's cards leaves just before its turn
def test_one_card_is_sent_at_a_time_and_nobody_is_passed_twice(steps):
    """A name joins the queue, a number makes some card leave it, and None finishes the card being sent."""

    async def play():
        queues, places, passed_by, sending = Queues(), [], {}, None
        for step in [*steps, *[None] * len(steps)]:
            if isinstance(step, str):
                places.append(Place(queues, step))
            elif places:
                leaving = sending if step is None else places[step % len(places)]
                places.remove(leaving)
                leaving.task.cancel()
            await let_the_queue_move()
            reached = [place for place in places if place.reached]
            assert len(reached) == bool(places)
            waiting = {place.sender for place in places}
            passed_by = {sender: others for sender, others in passed_by.items() if sender in waiting}
            if reached and reached[0] is not sending:
                sending = reached[0]
                assert sending is next(place for place in places if place.sender == sending.sender)
                passed_by.pop(sending.sender, None)
                for sender in waiting - {sending.sender}:
                    others = passed_by.setdefault(sender, Counter())
                    others[sending.sender] += 1
                    urgent, askers = others[URGENT], others - Counter({URGENT: others[URGENT]})
                    assert max(askers.values(), default=0) <= 1
                    assert urgent <= askers.total() + 1
                    assert sender != URGENT or askers.total() <= 1
        async with asyncio.timeout(0), queues.turn("owner", "1"):  # the queue is empty, so this does not wait
            pass

    asyncio.run(play())


async def test_a_senders_share_of_the_queue_is_bounded():
    queues = Queues()
    *waiting, refused = [Place(queues, NOTICES) for _ in range(2 + limits.ASKS_PER_RECIPIENT)]
    other = Place(queues, "1")
    with pytest.raises(DiscordError):
        await refused.task
    await let_the_queue_move()
    assert [place.task.cancel() for place in (*waiting, other)] == [True] * (2 + limits.ASKS_PER_RECIPIENT)


class Node:
    """One relay's messenger, and what it reported about the cards that it was given."""

    def __init__(self, messenger):
        self.messenger = messenger
        self.waiting = set()
        self.deliveries = {}

    def card(self, owner, asker, *parts):
        async def post():
            async with self.messenger.turn(owner, asker, lambda: self.waiting.add(parts[0])) as send:
                for part in parts:
                    self.deliveries[part] = send(messages.plain(part), new_nonce())
                    await self.deliveries[part].sent()

        return asyncio.create_task(post())


@pytest.fixture
def world(bare_fast_world):
    return bare_fast_world


@pytest.fixture
async def node(world):
    """Makes a node."""
    background, token = Background(), (await world.discord.application()).bot_token
    async with Http(world.mock.url, "http://127.0.0.1") as http:

        def make(per_second=1_000, nodes=1):
            pacer = Pacer(per_second)
            pacer.nodes = nodes
            return Node(Messenger(Rest(http, token, pacer), None, Timing(), background))

        yield make
        await background.close()


async def new_owner(world):
    user = (await world.stranger(installed=True)).user
    return Account(user.id, user.username, None, user.channel_id)


@pytest.fixture
async def owner(world):
    return await new_owner(world)


async def shown(world, owner):
    return [message.content for message in await world.discord.messages(owner.id)]


async def test_cards_notices_and_urgent_messages_take_turns_whole(world, node, owner):
    relay = node()
    held = await world.discord.inject("create_message", owner.id, hold="before")
    cards = [relay.card(owner, name[0], f"{name} 1/2", f"{name} 2/2") for name in ("a1", "a2", "a3", "b1")]
    await world.discord.wait_for_fault(held)
    relay.messenger.notify(owner, "notice")
    urgent = [asyncio.create_task(relay.messenger.send_urgently(owner, messages.plain("invite"))) for _ in range(2)]
    await world.discord.release(held)
    await asyncio.gather(*cards, *urgent)
    assert await shown(world, owner) == [
        *("a1 1/2", "a1 2/2", "invite", "b1 1/2", "b1 2/2", "invite", "notice"),
        *("a2 1/2", "a2 2/2", "a3 1/2", "a3 2/2"),
    ]


async def test_a_bucket_that_takes_longer_than_the_allowance_is_waited_for(world, node, owner):
    relay = node()
    await world.discord.set_rate_limits(RateLimits(channel_requests=1, channel_seconds=15))
    await relay.card(owner, "a", "first", "second")
    assert relay.waiting == {"first"}
    assert (await world.discord.counts(owner.id))["rate_limited"] == 0


async def test_the_global_limit_is_waited_for(world, node):
    relay, owners = node(per_second=1), [await new_owner(world) for _ in range(20)]
    await asyncio.gather(*(relay.card(owner, "a", "hello") for owner in owners))
    assert [await shown(world, owner) for owner in owners] == [["hello"]] * 20


async def test_a_bucket_that_the_last_run_emptied_is_waited_for(world, node, owner):
    await world.discord.set_rate_limits(RateLimits(channel_requests=1, channel_seconds=15))
    await node().card(owner, "a", "before")
    await node().card(owner, "a", "after")
    assert await shown(world, owner) == ["before", "after"]


async def test_nodes_that_race_for_one_bucket_all_get_their_cards_through(world, node, owner):
    await world.discord.set_rate_limits(RateLimits(channel_requests=1, channel_seconds=6))
    await asyncio.gather(*(node(nodes=5).card(owner, name, name) for name in "abcde"))
    assert sorted(await shown(world, owner)) == list("abcde")


@pytest.mark.parametrize("retry_after", [0.001, 2.5])
async def test_a_429_for_ever_is_discords_failure(world, node, owner, retry_after, caplog):
    await world.discord.inject("create_message", owner.id, retry_after=retry_after, count=None)
    with pytest.raises(DiscordError):
        await node().card(owner, "a", "hello")
    await eventually(lambda: any("429" in getattr(record, "why", "") for record in caplog.records))
    assert (await world.discord.counts(owner.id))["rate_limited"] <= 51  # five a second


async def test_a_bucket_that_does_not_come_back_is_discords_failure(world, node, owner):
    await world.discord.set_rate_limits(RateLimits(channel_requests=1, channel_seconds=3_600))
    for relay in (node(), node(nodes=3)):
        with pytest.raises(DiscordError):
            await relay.card(owner, "a", "first", "second")


async def test_when_discord_hangs_every_card_becomes_overdue(world, node):
    """Also the cards behind it in its queue, and those for which there is no free connection."""
    relay, owners = node(), [await new_owner(world) for _ in range(18)]
    for owner in owners:
        await world.discord.inject("create_message", owner.id, hold="before", count=None)
    cards = [*(relay.card(owner, "a", owner.id) for owner in owners), relay.card(owners[0], "b", "behind")]
    async with asyncio.timeout(25):  # before any request gives up its connection
        assert {type(result) for result in await asyncio.gather(*cards, return_exceptions=True)} == {DiscordError}


async def test_the_relays_own_stall_is_not_discords_time(world, node, owner, clock):
    relay = node()
    held = await world.discord.inject("create_message", owner.id, hold="after")
    card = relay.card(owner, "a", "hello")
    await world.discord.wait_for_fault(held)
    clock.advance(12.5)  # all at once, as for a frozen process
    await world.discord.release(held)
    await card
    assert await shown(world, owner) == ["hello"]


async def test_a_cancelled_card_that_has_not_left_is_never_sent(world, node, owner):
    relay = node()
    await world.discord.set_rate_limits(RateLimits(channel_requests=1, channel_seconds=15))
    await relay.card(owner, "a", "first")
    paced, queued, last = (relay.card(owner, "a", name) for name in ("paced", "queued", "last"))
    await eventually(lambda: relay.waiting == {"paced", "queued", "last"})
    paced.cancel()
    queued.cancel()
    await last
    assert await relay.messenger.stray(relay.deliveries["paced"], "withdrawn") is None
    assert await shown(world, owner) == ["first", "last"]


@pytest.mark.parametrize("trouble", [{}, {"status": 500, "take_effect": True}], ids=str)
async def test_a_cancelled_send_that_has_left_is_found(world, node, owner, trouble):
    relay = node()
    held = await world.discord.inject("create_message", owner.id, hold="before", **trouble)
    card = relay.card(owner, "a", "hello")
    await world.discord.wait_for_fault(held)
    card.cancel()
    await world.discord.release(held)
    found = await relay.messenger.stray(relay.deliveries["hello"], "withdrawn")
    assert [(found.id, "hello")] == [(each.id, each.content) for each in await world.discord.messages(owner.id)]


async def test_past_five_cards_a_minute_one_asker_is_silent_and_others_are_not(world, node, owner):
    relay = node()
    for asker in "aaaaaaab":
        await relay.card(owner, asker, asker)
    silent = [message.silent for message in await world.discord.messages(owner.id)]
    assert silent == [False] * 5 + [True, True, False]


@pytest.mark.parametrize("queued", [0.4, 3.9])
async def test_no_part_of_a_wait_in_our_own_queue_is_taken_from_discords_time(clock, queued):
    with TimeBudget(10) as budget:
        await budget.queue(lambda: asyncio.sleep(queued))
        await budget.sleep(9.8)
        with pytest.raises(TimeoutError):
            await budget.sleep(0.3)
