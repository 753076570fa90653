"""What the owner is told about the sandbox, and that it stays true when responders change."""

import secrets

import pytest

from tests.frames import Wire


async def at_gate_1(world, *, confined, **hello):
    ada, bob = await world.friends()
    responder = await Wire.listen(bob, **hello)
    asking = await Wire.ask(ada, bob, "What is in @~/.ssh?")
    key = await responder.accept(confined=confined)
    while (await asking.until("progress"))["stage"] != "gate_1":
        pass
    return bob, responder, asking, key


@pytest.mark.parametrize("confined", [True, False])
async def test_a_responder_that_differs_from_the_card_gets_a_new_card(world, confined):
    bob, _, asking, key = await at_gate_1(world, confined=confined)
    old = await bob.card("Run")
    successor = await Wire.listen(bob)
    await successor.accept(confined=not confined)
    await world.discord.wait_until_closed(old, text="sandbox changed")
    new = await bob.card("Run", after=old)
    for card, says_confined in [(old, confined), (new, not confined)]:
        assert ("is confined" in card.content, "@path" in card.content) == (says_confined, not says_confined)

    assert "sandbox changed" in (await world.discord.press(old, "Run", stale=True)).message.content
    assert "You let your agent" in (await world.discord.press(new, "Run")).message.content
    await successor.until("run")
    await successor.send("draft", ask=key, text="Nothing.")
    await bob.press("Approve")
    assert (await asking.until("ended"))["answer"] == "Nothing."


async def test_a_card_that_goes_out_of_date_on_its_way_is_replaced(world):
    ada, bob = await world.friends()
    responder = await Wire.listen(bob)
    held = await world.discord.inject("create_message", bob.user, hold="after")
    await Wire.ask(ada, bob)
    await responder.accept(confined=True)
    old = await bob.card("Run")
    await (await Wire.listen(bob)).accept()
    await world.discord.release(held)
    await world.discord.wait_until_closed(old, text="sandbox changed")
    assert "not confined" in (await bob.card("Run", after=old)).content


async def test_a_responder_that_returns_unconfined_after_run_is_not_told_to_run(world):
    process = secrets.token_hex(16)
    bob, responder, asking, _ = await at_gate_1(world, confined=True, responder=process)
    responder.connection.transport.abort()
    await bob.press("Run")
    returned = await Wire.listen(bob, responder=process)
    await returned.accept(confined=False)
    assert (await asking.until("ended"))["cause"] == "responder_left"
    assert '"drop"' in await returned.connection.recv()


@pytest.mark.parametrize("no_sandbox", [True, False])
async def test_only_the_owner_hears_that_the_sandbox_failed(world, no_sandbox):
    bob, responder, asking, key = await at_gate_1(world, confined=True)
    await bob.press("Run")
    await responder.until("run")
    await responder.send("failed", ask=key, failure="not_started", no_sandbox=no_sandbox)
    notice = (await bob.dm("failed to draft")).content
    assert ("failed its self-test" in notice, "`parley sandbox`" in notice) == (no_sandbox, no_sandbox)
    assert "sandbox" not in repr(await asking.until("ended"))
