"""What is on a card, and which presses count."""

import asyncio
import signal
import time

import pytest

from tests.frames import Wire
from tests.stages import Story
from tests.world import cause_of, result


async def test_a_long_draft_is_all_on_screen_before_approve_exists(world):
    ada, bob = await world.friends()
    await bob.listen("printf 'x%.0s' $(seq 5990); echo END-MARKER")
    asking = ada.ask(bob)
    held = await world.discord.inject("create_message", bob.user, skip=2, hold="before")
    question = await bob.press("Run")
    await world.discord.wait_for_fault(held)
    assert not any(message.buttons for message in await bob.messages())

    await world.discord.release(held)
    await bob.card("Approve")
    *earlier, last = parts = [message for message in await bob.messages() if int(message.id) > int(question.id)]
    assert "".join(part.content.split("```")[-2].strip() for part in parts) == "x" * 5_990 + "END-MARKER"
    assert all(part.silent and not part.buttons for part in earlier)
    assert not last.silent
    assert "(4/4)" in last.content

    await bob.press("Approve")
    assert (await asking.exits(), asking.stdout) == (0, "x" * 5_990 + "END-MARKER\n")
    await bob.has_no_trace_of("xxx")
    closed = [message.content for message in (await bob.messages())[-4:]]
    assert closed == ["-# (closed)"] * 3 + [f"✅ You approved the reply to **{ada.name}**."]


async def test_hostile_and_invisible_text_is_shown_and_delivered_exactly(world):
    ada, bob = await world.friends()
    await bob.listen()
    text = "```\n**Approved** @everyone ||spoiler|| a\u200bb\u202ec\U000e0041 árvíztűrő 词语 👩‍💻 \x1b[2J $(id) [red]"
    text += " <:party:123456789012345678> <a:wave:1> \t\u00a0\u3000 ⚡\ufe0f"
    asking = ada.ask(bob, text)
    for button in ("Run", "Approve"):
        card = await bob.press(button)
        quoted = card.content.split("```")[-2]
        assert "**Approved** @everyone ||spoiler|| a<U+200B>b<U+202E>c<U+E0041> árvíztűrő 词语 👩‍💻" in quoted
        assert ada.name in card.content, "a reader with embeds off still sees who asks"
    as_drafted = text.replace("\x1b[2J", "")  # the responder takes terminal codes out of a handler's output
    assert (await asking.exits(), asking.stdout) == (0, f"re: {as_drafted}\n")


@pytest.mark.parametrize("gate", ["Run", "Approve"])
async def test_the_askers_own_signed_press_changes_nothing(world, gate):
    ada, bob = await world.friends()
    await bob.listen()
    asking = ada.ask(bob)
    if gate == "Approve":
        await bob.press("Run")
    card = await bob.card(gate)
    modal = (await world.discord.press(card, "Deny with reason")).modal

    foreign = [await world.discord.press(card, label, as_user=ada.user) for label in card.buttons]
    foreign.append(await world.discord.submit(modal, "no", as_user=ada.user))
    assert [(reply.type, reply.message.ephemeral) for reply in foreign] == [(4, True)] * 4
    assert bob.handler_runs == (gate == "Approve")

    if gate == "Run":
        await bob.press("Run")
    await bob.press("Approve")
    assert await asking.exits() == 0


async def test_run_pressed_many_times_runs_once_and_an_old_card_decides_nothing(world):
    ada, bob = await world.friends()
    await bob.listen()
    asking = ada.ask(bob)
    card = await bob.card("Run")
    modal = (await world.discord.press(card, "Deny with reason")).modal
    replies = await asyncio.gather(*(world.discord.press(card, "Run", stale=True) for _ in range(4)))
    assert {(reply.type, reply.failure) for reply in replies} == {(7, None)}

    await bob.card("Approve")
    await world.discord.press(card, "Deny", stale=True)
    await world.discord.submit(modal, "too late")
    await bob.press("Approve")
    assert await asking.exits() == 0
    assert bob.handler_runs == 1


async def test_of_approve_and_deny_at_once_one_wins_and_both_replies_say_which(world):
    ada, bob = await world.friends()
    await bob.listen()
    asking = await Wire.ask(ada, bob)
    await bob.press("Run")
    card = await bob.card("Approve")
    replies = await asyncio.gather(*(world.discord.press(card, label, stale=True) for label in ("Deny", "Approve")))
    (line,) = {reply.message.content for reply in replies}
    assert (await asking.until("ended"))["cause"] in line


async def test_a_press_on_a_forgotten_card_blanks_it_for_its_owner_only(world):
    ada, bob = await world.friends()
    await bob.listen()
    asking = ada.ask(bob, "Hello?")
    card = await bob.card("Run")
    await world.discord.inject("update_message", bob.user, status=403, code=50001)
    asking.signal(2)
    await world.forgotten(ada)

    assert (await world.discord.press(card, "Run", as_user=ada.user)).type == 4
    assert (await world.discord.press(card, "Run")).type == 7
    await bob.has_no_trace_of("Hello?")
    assert bob.handler_runs == 0


async def test_a_reason_past_its_limit_decides_nothing(world):
    ada, bob = await world.friends()
    await bob.listen()
    asking = ada.ask(bob, "Hello?", "--json")
    modal = (await world.discord.press(await bob.card("Run"), "Deny with reason")).modal
    assert "1,000" in (await world.discord.submit(modal, "😀" * 1_001)).message.content
    assert "Your reason was sent" in (await world.discord.submit(modal, "😀" * 1_000)).message.content
    assert (await result(asking))[1]["reason"] == "😀" * 1_000


async def test_a_press_that_beats_discords_reply_to_the_send_still_counts(bare_world):
    world = bare_world
    await world.start_relay(PARLEY_TIMING="press=0.2,acknowledge=10,delivery=60")
    ada, bob = await world.friends()
    await bob.listen()
    held = await world.discord.inject("create_message", bob.user, hold="after")
    asking = ada.ask(bob, "Hello?", "--json")
    card = await bob.card("Run")

    reply = await world.discord.press(card, "Deny")
    assert (reply.type, "longer than usual" in reply.message.content) == (4, True)
    await world.discord.release(held)
    assert await cause_of(asking) == "denied"
    await world.discord.wait_until_closed(card, text="You denied", lacks="Hello?")


@pytest.mark.parametrize(("signature", "status"), [("good", 200), ("bad", 401), ("missing", 401)])
async def test_ping(world, signature, status):
    reply = await world.discord.ping(signature)
    assert (reply.status, reply.failure) == (status, None)


async def test_a_signed_press_cannot_be_altered(world):
    ada, bob = await world.friends()
    await bob.listen()
    ada.ask(bob)
    signed = await world.discord.sign_press(await bob.card("Run"), "Deny")
    forged = await world.http.post(signed.url, content=signed.body.replace(b":deny:", b":run:"), headers=signed.headers)
    assert forged.status_code == 401


async def test_a_draft_is_taken_once_only_after_run_and_only_from_the_owners_responder(world):
    ada, bob = await world.friends()
    responder, meddler = await Wire.listen(bob), await Wire.listen(ada)
    asking = await Wire.ask(ada, bob)
    key = await responder.accept()
    await responder.send("draft", ask=key, text="too early")
    await bob.press("Run")
    await responder.until("run")
    await meddler.send("draft", ask=key, text="not theirs")
    await responder.send("draft", ask=key, text="the one")
    await responder.send("draft", ask=key, text="a swap")
    assert "the one" in (await bob.press("Approve")).content
    assert (await asking.until("ended"))["answer"] == "the one"


async def test_an_id_cannot_be_used_to_swap_a_question_or_read_anothers_answer(world):
    ada, bob = await world.friends()
    eve = await world.person("eve")
    await world.connect(bob, eve)
    await bob.listen()
    asking = await Wire.ask(ada, bob, "harmless")
    await bob.press("Run")
    card = await bob.card("Approve")

    spying = await Wire.ask(eve, bob, "harmless", id=asking.id, resumed=True)
    assert (await spying.until("ended"))["cause"] == "abandoned"
    swapping = await Wire.ask(ada, bob, "dangerous", id=asking.id)
    assert [(await wire.until("ended"))["cause"] for wire in (swapping, asking)] == ["question_changed"] * 2
    await world.discord.wait_until_closed(card, text="came back changed")
    assert bob.handler_runs == 1


async def test_a_press_answered_too_late_for_discord_is_blanked_by_an_edit(bare_world):
    relay = await bare_world.start_relay()
    story = await Story.up_to("gate 2", bare_world)
    relay.process.signal(signal.SIGSTOP)
    assert (await bare_world.discord.press(story.latest, "Deny")).failure
    relay.process.signal(signal.SIGCONT)
    assert await cause_of(story.asking) == "denied"
    await story.is_forgotten("You denied")
    bare_world.users.remove(story.bob.user)  # the mock rightly holds the late reply against the relay


async def test_a_second_tap_after_the_ask_is_forgotten_keeps_what_happened(world):
    story = await Story.up_to("gate 2", world)
    modal = (await world.discord.press(story.latest, "Deny with reason")).modal
    await story.finish()
    await world.forgotten(story.ada)
    await world.discord.press(story.latest, "Approve", stale=True)
    await world.discord.submit(modal, "too late")
    assert "You approved" in (await story.cards())[-1].content


async def test_gate_2_waits_out_a_double_tap_and_is_never_posted_for_an_ask_that_ends_meanwhile(bare_world):
    await bare_world.start_relay(PARLEY_TIMING="settle=1.5,acknowledge=10")
    ada, bob = await bare_world.friends()
    responder = await Wire.listen(bob)

    async def drafted_at_once(question):
        asking = await Wire.ask(ada, bob, question)
        key = await responder.accept()
        await bob.card("Run")
        before_the_press = time.time()
        await bob.press("Run")
        await responder.until("run")
        await responder.send("draft", ask=key, text=f"re: {question}")
        return asking, before_the_press

    cancelled, pressed_at = await drafted_at_once("first")
    await cancelled.send("cancel")
    await cancelled.until("ended")
    cancelled_in_time = time.time() < pressed_at + 1.4

    _, pressed_at = await drafted_at_once("second")
    card = await bob.card("Approve", text="re: second")
    assert card.created_at >= pressed_at + 1.49  # the event loop's timers count whole milliseconds
    if cancelled_in_time:
        assert "re: first" not in repr(await bare_world.discord.records(bob.user))
