"""Today's ways of joining and waiting need nothing new of the relay."""

from tests.compat_tests.conftest import logged_in, start_released_relay


async def test_a_pending_contact_is_waited_for_through_a_released_relay(bare_world):
    await start_released_relay(bare_world)
    old, new = await logged_in(bare_world, "old"), await logged_in(bare_world, "new", upgraded=True)
    await new.run("join", (await old.json("invite"))["code"])
    waiting = new.start("contacts", "--wait", old.name, PARLEY_TIMING="grace=3")
    await waiting.says(f"Waiting for {old.name} to press Connect")
    await old.press("Connect")
    await old.listen()
    assert (await waiting.exits(), waiting.stdout) == (0, f"{old.name} is online.\n")
