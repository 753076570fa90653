"""A marker sent through every ending is kept nowhere."""

import signal
from contextlib import suppress

from tests.frames import Wire
from tests.world import ECHO, cause_of

MARKER = "MARKER7f3a"


def files_holding(marker, *folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    assert files
    forms = [marker.encode(encoding) for encoding in ("utf-8", "utf-16-le")]
    holding = []
    for path in files:
        with suppress(FileNotFoundError):  # a running PostgreSQL deletes its cache files at any time
            content = path.read_bytes()
            if any(form in content for form in forms):
                holding.append(path)
    return holding


async def through_every_ending(world, ada, bob):
    """The marker is in every question, draft and reason."""
    causes = []

    async def ask(*presses, options=()):
        asking = ada.ask(bob, f"{MARKER} {'long ' * 500}{MARKER}", "--json", *options)
        for button in presses:
            if modal := (await world.discord.press(await bob.card(button), button)).modal:
                await world.discord.submit(modal, MARKER)
        return asking

    async def ended(asking):
        causes.append(await cause_of(asking))
        await bob.has_no_trace_of(MARKER)

    await ended(await ask())
    await bob.listen()
    await ended(await ask("Run", "Approve"))
    await ended(await ask("Deny with reason"))
    await ended(await ask("Run", "Deny with reason"))
    await ended(await ask(options=["--timeout", "2"]))

    asking = await ask("Run")
    await bob.card("Approve")
    asking.signal(signal.SIGTERM)
    await ended(asking)

    await world.discord.inject("create_message", bob.user, skip=3, status=400, code=240000)
    await ended(await ask("Run"))
    bob.configure(f"{ECHO}; exit 1")
    await ended(await ask("Run"))

    malformed = await Wire.open(ada, "/v1/ask")
    await malformed.send(MARKER, question=MARKER)
    await malformed.closed()
    await world.http.get(f"{world.relay.url}/oauth/callback?state={MARKER}&code={MARKER}")

    asking = await ask()
    await bob.card("Run")
    await bob.run("remove", ada.name)
    await ended(asking)
    return causes


EVERY_ENDING = [
    *("no_responder", "approved", "denied", "denied", "timeout"),
    *("cancelled", "undeliverable", "handler_failed", "not_a_contact"),
]


async def test_no_relay_file_log_or_metric_holds_anything_said(bare_world):
    relay = await bare_world.start_relay()
    ada, bob = await bare_world.friends()
    assert [cause or "approved" for cause in await through_every_ending(bare_world, ada, bob)] == EVERY_ENDING

    metrics = await bare_world.http.get(f"http://127.0.0.1:{relay.metrics_port}/metrics")
    relay.process.kill()  # leaves the write-ahead log as it is
    assert files_holding(ada.name, relay.folder), "the search can find things"
    assert files_holding(MARKER, relay.folder, ada.home) == []
    assert MARKER not in relay.log + metrics.text
    assert ada.login.token not in relay.log
