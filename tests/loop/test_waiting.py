"""`parley contacts --wait`."""

import json
import socket

QUICK = {"PARLEY_TIMING": "grace=3"}


async def test_it_waits_through_connect_a_restart_and_coming_online(bare_world):
    relay = await bare_world.start_relay()
    ada, bob = await bare_world.person("ada"), await bare_world.person("bob")
    await ada.run("join", (await bob.api("POST", "/v1/invites")).json()["code"])
    waiting = ada.start("contacts", "--wait", f"@{bob.name.upper()}", **QUICK)
    await waiting.says(f"Waiting for {bob.name} to press Connect")
    await bob.press("Connect")
    await waiting.says(f"Waiting for {bob.name} to come online")
    relay.stop()
    await waiting.says("Waiting for the relay")
    await relay.start()
    await bob.listen()
    assert (await waiting.exits(), waiting.stdout) == (0, f"{bob.name} is online.\n")

    listed = await ada.run("contacts", "--wait", bob.name, "--json")
    assert json.loads(listed.stdout) == {"contacts": [{"name": bob.name, "online": True}], "pending": []}
    assert (await bob.run("contacts", "--wait", bob.name)).status == 0


async def test_it_times_out_on_a_stranger_who_is_online_and_on_a_silent_relay(world):
    ada, eve = await world.person(), await world.person()
    await eve.listen()
    waiting = await ada.run("contacts", "--wait", eve.name, "--timeout", "2s")
    assert (waiting.status, waiting.stdout) == (5, "")

    with socket.create_server(("127.0.0.1", 0)) as silent:
        ada.use_relay(f"http://127.0.0.1:{silent.getsockname()[1]}")
        waiting = await ada.run("contacts", "--wait", eve.name, "--timeout", "1")
    assert (waiting.status, waiting.stderr) == (5, "Timed out: the relay did not answer.\n")


async def test_what_waiting_cannot_cure_fails_at_once(world):
    ada = await world.person()
    for wrong in (["--timeout", "5"], ["--wait", "bob", "--timeout", "soon"], ["--wait", "@"]):
        assert (await ada.run("contacts", *wrong)).status == 2
    assert "48 hours" in (await ada.run("contacts", "--wait", "bob", "--timeout", "0")).stderr
    await ada.api("DELETE", "/v1/token")
    waiting = await ada.run("contacts", "--wait", "bob")
    assert (waiting.status, "parley login" in waiting.stderr) == (1, True)
