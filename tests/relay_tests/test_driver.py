"""Races inside one turn of the event loop, which no outside process can aim at."""

import asyncio
import time

from parley_relay.asks import events as on
from parley_relay.asks import requests
from parley_relay.asks.driver import Driver
from parley_relay.asks.machine import State
from parley_relay.bus import messages as bus
from parley_relay.discord.interactions import Press
from parley_relay.discord.messages import Action, CardId, Subject
from parley_relay.relay import running
from parley_relay.settings import parse
from parley_relay.store.accounts import Account
from parley_relay.store.asks import AskRow
from rig.process import PATIENCE


async def test_a_press_in_the_very_instant_that_its_card_arrives_finds_the_gate_open(world, mock, tmp_path):
    bob = await world.person("bob")
    owner, asker = Account(bob.user.id, bob.name), Account("1", "alice")
    presses = asyncio.Queue()

    class PressedAtOnce(Driver):
        def post(self, event, **options):
            if isinstance(event, on.CardPosted):
                press = Press(owner, CardId(Subject.ASK, row.key, event.card), Action.EXPLAIN, "1", "1")
                presses.put_nowait(asyncio.create_task(requests.serve(self, bus.Pressed(row.key, press))))
            return super().post(event, **options)

    settings = parse(
        {
            **mock.relay_settings,
            "PARLEY_PUBLIC_URL": "http://127.0.0.1",
            "PARLEY_DATABASE": str(tmp_path / "driver.db"),
            "PARLEY_TIMING": f"acknowledge={PATIENCE}",
        }
    )
    async with running(settings) as relay, asyncio.timeout(PATIENCE):
        row = AskRow("1.a", asker.id, owner.id, time.time() + PATIENCE, None)
        await relay.services.store.asks.create(row)
        driver = PressedAtOnce(relay.services, row, asker, owner, on_gone=lambda _: None)
        await driver.post(on.Submitted("Which shell?"))
        await driver.post(on.Accepted("a responder"))

        assert await (await presses.get()) == bus.AskForReason()
        assert driver.ask.state is State.GATE_1
