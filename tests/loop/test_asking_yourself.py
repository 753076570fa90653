"""`parley ask @YOURSELF`: both gates and every limit, with no contact."""

from parley_shared import limits
from tests.frames import Wire
from tests.world import outcome, result


async def test_you_can_ask_yourself_through_both_gates_without_becoming_your_own_contact(world):
    bob = await world.person("bob")
    assert "Your responder is offline" in (await bob.run("ask", bob.name, "Hello?")).stderr
    await bob.listen()
    asking = bob.start("ask", f"@{bob.name.upper()}", "Hello?")
    await asking.says("Waiting for you to press Run")
    assert (await bob.json("contacts"))["contacts"] == []
    assert (await bob.api("POST", "/v1/contacts/remove", {"name": bob.name})).status_code == 404
    assert bob.handler_runs == 0

    assert (await bob.press("Run")).content.startswith("You have a question for your own agent")
    await asking.says("Waiting for you to approve")
    assert asking.stdout == ""
    assert "to your terminal" in (await bob.press("Approve")).content
    assert (await asking.exits(), asking.stdout) == (0, "re: Hello?\n")
    await bob.dm("You approved the reply to your own question")
    await world.forgotten(bob)


async def test_your_own_question_survives_a_restart_and_can_be_denied(bare_world):
    relay = await bare_world.start_relay()
    bob = await bare_world.person("bob")
    await bob.listen()
    asking = bob.ask(bob, "Hello?", "--json")
    await asking.says("to press Run")
    await relay.restart()
    await bob.press("Deny")
    assert await result(asking) == (3, outcome("declined", bob.name, cause="denied"))


async def test_the_limit_on_open_questions_applies(world):
    bob = await world.person("bob")
    await bob.listen()
    for _ in range(limits.ASKS_PER_PAIR):
        await (await Wire.ask(bob, bob)).until("progress")
    assert (await (await Wire.ask(bob, bob)).until("ended"))["cause"] == "over_limit"
