"""A restart is invisible: the same cards work, the handler runs once, and text that comes back is checked."""

import asyncio
import hashlib
import hmac
import signal

import pytest

from tests import launchers
from tests.frames import Wire
from tests.stages import STAGES, Story, press_until_taken
from tests.world import Person, cause_of, eventually, outcome, result

RESPONDER = "a" * 32


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM], ids=["kill -9", "deploy"])
async def test_the_same_cards_work_after_a_restart(bare_world, stage, stop):
    relay = await bare_world.start_relay()
    story = await Story.up_to(stage, bare_world)
    relay.process.stop(stop)
    await relay.start()
    await story.finish()
    assert await story.closing_lines() == ["You let your agent draft", "You approved the reply to"]


@pytest.mark.parametrize("stage", ["gate 1", "gate 2"])
async def test_a_press_is_committed_before_either_end_is_back(bare_world, stage):
    relay = await bare_world.start_relay()
    story = await Story.up_to(stage, bare_world)
    await story.cut("both")
    await relay.restart()
    await story.advance_without("both")
    await relay.restart()
    story.mend()
    await story.finish()
    assert len(await story.cards()) == 2


@pytest.mark.parametrize("nodes", [1, 3])
async def test_the_relay_is_killed_before_and_after_every_write(bare_world, cluster_settings, nodes):
    world, deaths = bare_world, bare_world.folder / "deaths"
    shared = await cluster_settings() if nodes > 1 else {}
    timing = {"PARLEY_TIMING": "lease=2,acknowledge=5"}
    relays = await world.start_nodes(
        nodes, launchers.program(launchers.die_around_each_write, deaths), **shared | timing
    )
    ada, bob = await world.friends()
    for person in (ada, bob):
        await person.behind_proxy(*relays)
        person.env["PARLEY_TIMING"] = "backoff=1"
    await bob.listen()
    before = len(await bob.messages())

    question = "SAID " * 500 + "question"  # two messages a card
    asking = ada.ask(bob, question, "--json")
    for button in ("Run", "Approve"):
        await press_until_taken(world, await bob.card(button), button, relays)
    assert await result(asking) == (0, outcome("answered", bob.name, answer=f"re: {question}"))
    await bob.has_no_trace_of("SAID")
    await eventually((deaths / "before delete").exists)
    assert bob.handler_runs == 1
    assert len([message for message in (await bob.messages())[before:] if not message.ephemeral]) == 4
    assert len(list(deaths.iterdir())) >= 15  # around the row, two parts, two cards, Run and Approve; before the end


async def test_a_press_whose_reply_died_with_the_relay_stands_and_its_card_is_blanked(bare_world):
    program = launchers.program(launchers.die_before_replying_to_a_press, bare_world.folder / "deaths")
    (relay,) = await bare_world.start_nodes(1, program)
    story = await Story.up_to("gate 1", bare_world)
    await story.cut("asker")
    modal = (await bare_world.discord.press(story.latest, "Deny with reason")).modal
    assert (await bare_world.discord.submit(modal, "not today")).failure
    await relay.restart()

    await bare_world.discord.wait_until_closed(story.latest, text="Your reason may not have reached them")
    story.mend()
    assert await result(story.asking) == (3, outcome("declined", story.bob.name, cause="denied"))
    assert "There was a reason, but it was lost" in story.asking.stderr


async def by_hand(world, stage, **hello):
    """An ask whose two ends are spoken by hand, brought to a stage. Then the relay is killed and started again."""
    relay = await world.start_relay()
    ada, bob = await world.friends()
    responder, asking = await Wire.listen(bob, responder=RESPONDER, **hello), await Wire.ask(ada, bob, "first")
    key = await responder.accept()
    await asking.reaches("gate_1")
    if stage != "gate 1":
        await bob.press("Run")
        await responder.until("run")
    if stage in ("gate 2", "approved"):
        await responder.send("draft", ask=key, text="the draft")
        await asking.reaches("gate_2")
    await relay.restart()
    if stage == "approved":
        await bob.press("Approve")
    return ada, bob, key


@pytest.mark.parametrize(
    ("stage", "change"), [("gate 1", "question"), ("running", "question"), ("gate 2", "token"), ("approved", "token")]
)
async def test_another_question_or_token_runs_nothing_and_gets_nothing(bare_world, stage, change):
    ada, bob, key = await by_hand(bare_world, stage)
    responder = await Wire.listen(bob, responder=RESPONDER, holding=[key], can_fetch=True)
    who, question = (await Person(bare_world, ada.user).log_in(), "first") if change == "token" else (ada, "second")
    changed = await Wire.ask(who, bob, question, id=key.partition(".")[2], resumed=True)
    ended = await changed.until("ended")
    await changed.send("ack")
    assert (ended["status"], ended["cause"], ended["answer"]) == ("error", "question_changed", None)

    if stage == "approved":  # the answer is still there for the one who asked
        asking = await Wire.ask(ada, bob, "first", id=changed.id, resumed=True)
        assert await responder.next() == {"type": "fetch", "ask": key}
        await responder.send("draft", ask=key, text="the draft")
        assert (await asking.until("ended"))["answer"] == "the draft"
    else:
        assert (await responder.next())["type"] == "drop"
    await bob.has_no_trace_of("first")


@pytest.mark.parametrize(
    ("stage", "change", "cause"),
    [
        ("gate 2", "draft", "responder_left"),
        ("approved", "draft", "answer_lost"),
        ("approved", "responder", "answer_lost"),
        ("gate 2", "forgotten by 0.1", "responder_left"),
    ],
)
async def test_only_the_draft_that_was_shown_is_taken_back_and_nothing_is_run_for_it(bare_world, stage, change, cause):
    ada, bob, key = await by_hand(bare_world, stage)
    hello = {"responder": "b" * 32 if change == "responder" else RESPONDER}
    if change != "forgotten by 0.1":
        hello |= {"holding": [key], "can_fetch": True}
    responder = await Wire.listen(bob, **hello)
    asking = await Wire.ask(ada, bob, "first", id=key.partition(".")[2], resumed=True)
    if change == "draft":
        assert (await responder.next())["type"] == "fetch"
        await responder.send("draft", ask=key, text="another draft")
    ended = await asking.until("ended")
    assert (ended["cause"], ended["answer"]) == (cause, None)
    assert (await responder.next())["type"] == "drop"
    await bob.has_no_trace_of("the draft")


async def test_a_copy_of_the_database_cannot_test_a_guess(bare_world):
    """Tries the right text under every value that the database holds, as a key and in place of the token."""
    ada, _, key = await by_hand(bare_world, "gate 2")
    tables = [name for (name,) in bare_world.sql("SELECT name FROM sqlite_master WHERE type = 'table'")]
    stored = {str(value) for table in tables for row in bare_world.sql(f"SELECT * FROM {table}") for value in row}
    digests = set(bare_world.sql("SELECT question_digest, draft_digest FROM asks")[0])

    def keyed(secret, text):
        return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()

    def guesses(known):
        secrets = known | {keyed(key, value) for value in known}
        return {keyed(secret + use, text) for secret in secrets for use in ("", " draft") for text in texts}

    texts = ("first", "the draft")
    assert digests <= guesses({ada.login.token}), "the guesses are right, given the token"
    assert not stored & (guesses(stored | {""}) | {hashlib.sha256(text.encode()).hexdigest() for text in texts})
    assert not any(secret in bare_world.relay.log for secret in {*digests, keyed(key, ada.login.token)})


async def half_sent(world, *, confined):
    """Kills the relay once Discord has taken gate 1, and before it has said so."""
    relay = await world.start_relay()
    ada, bob = await world.friends()
    held = await world.discord.inject("create_message", bob.user, hold="after")
    responder, asking = await Wire.listen(bob), await Wire.ask(ada, bob, "first")
    await responder.accept(confined=confined)
    await world.discord.wait_for_fault(held)
    await asyncio.to_thread(relay.process.kill)
    await world.discord.release(held)
    return relay, ada, bob, asking.id, await bob.card("Run")


async def test_a_press_on_a_card_that_was_not_yet_on_record_waits_for_it(bare_world):
    relay, ada, bob, id, card = await half_sent(bare_world, confined=True)
    await relay.start()
    assert "will change if it goes through" in (await bare_world.discord.press(card, "Run")).message.content
    responder, _ = await Wire.listen(bob), await Wire.ask(ada, bob, "first", id=id, resumed=True)
    await responder.accept(confined=True)
    await responder.until("run")
    await bare_world.discord.wait_until_closed(card, text="You let your agent draft")


async def test_a_half_sent_card_that_is_now_wrong_about_the_sandbox_is_replaced(bare_world):
    relay, ada, bob, id, card = await half_sent(bare_world, confined=True)
    await relay.start()
    responder, _ = await Wire.listen(bob), await Wire.ask(ada, bob, "first", id=id, resumed=True)
    await responder.accept(confined=False)
    await bob.card("Run", text="not confined", after=card)
    await bare_world.discord.wait_until_closed(card, text="a new card follows")
    await bob.press("Run")
    await responder.until("run")


async def test_a_half_sent_card_is_blanked_even_if_neither_end_comes_back(bare_world):
    relay, ada, bob, _, card = await half_sent(bare_world, confined=False)
    relay.settings["PARLEY_TIMING"] = "grace=1,acknowledge=10"
    await relay.start()
    await bare_world.discord.wait_until_closed(card, text="stopped waiting")
    await bare_world.forgotten(ada)
    assert (await bob.messages())[-1].id == card.id


@pytest.mark.parametrize("stage", ["gate 1", "gate 2"])
async def test_a_denied_ask_never_restarts(bare_world, stage):
    relay = await bare_world.start_relay()
    story = await Story.up_to(stage, bare_world)
    await story.cut("asker")
    await story.bob.press("Deny")
    before = len(await story.cards())
    await relay.restart()
    story.mend()

    assert (await story.asking.exits(), await cause_of(story.asking)) == (3, "denied")
    await story.is_forgotten("You denied")
    assert len(await story.cards()) == before
