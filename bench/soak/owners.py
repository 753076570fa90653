"""Simulated owners: they read their DMs, and press what each ask's fate says, on any node."""

import asyncio
import random
import re
import time
from collections.abc import AsyncIterator
from typing import Final

from bench.soak.ledger import Entry, Fate
from mockdiscord.client import MockDiscord
from mockdiscord.model import Message, MessageEvent, Result
from parley_shared.outcomes import Cause

_MARKER: Final = re.compile(r"ask-\d+")
_PRESSES: Final = 100  # how often an owner tries a card that does not change


class Owners:
    """Every owner's thumb. `urls` are the nodes' interactions routes."""

    def __init__(self, discord: MockDiscord, urls: list[str], entries: dict[str, Entry], rng: random.Random) -> None:
        self.unblanked: dict[str, Entry] = {}
        self._discord = discord
        self._urls = urls
        self._entries = entries
        self._rng = rng

    async def attend(self, events: AsyncIterator[MessageEvent]) -> None:
        async with asyncio.TaskGroup() as pressing:
            async for event in events:
                message = event.message
                if (marker := _MARKER.search(message.content)) is None:
                    if entry := self.unblanked.pop(message.id, None):
                        entry.note(f"card {message.id} became {message.content}")
                elif event.kind == "created":
                    self.unblanked[message.id] = entry = self._entries[marker[0]]
                    entry.note(f"card {message.id} arrived, to {next(iter(message.buttons))}")
                    entry.card_created(message.created_at)
                    pressing.create_task(self._decide(entry, message))

    async def _decide(self, entry: Entry, card: Message) -> None:
        gate = "Run" if "Run" in card.buttons else "Approve"
        deny, ignore = (
            (Fate.DENY_QUESTION, Fate.IGNORE_QUESTION) if gate == "Run" else (Fate.DENY_DRAFT, Fate.IGNORE_DRAFT)
        )
        await asyncio.sleep(self._rng.uniform(0, 0.3))
        if self._rng.random() < 0.03:  # the asker tries the owner's button
            await self._discord.press(card, gate, stale=True, as_user=entry.asker, url=self._any_node())
        if entry.fate is ignore:
            return
        buttons = ["Deny" if entry.fate is deny else gate]
        if self._rng.random() < 0.05:  # a double tap, or two devices that disagree
            buttons.append(self._rng.choice([gate, "Deny"]))
        await asyncio.gather(*(self._press_until_closed(entry, card, button, gate) for button in buttons))

    async def _press_until_closed(self, entry: Entry, card: Message, button: str, gate: str) -> None:
        entry.about_to_press(button, card.id, gate)
        for _ in range(_PRESSES):
            result = await self._press(entry, card, button)
            entry.note(f"{button} on {card.id} gave {result.message.content if result.message else 'no reply'}")
            if result.type == 7 and result.message:
                if "You denied" in result.message.content:
                    entry.confirmed.add(Cause.DENIED)
                    entry.refused_at = entry.refused_at or time.time()
                elif "You approved" in result.message.content:
                    entry.confirmed.add(Cause.APPROVED)
                return
            await asyncio.sleep(0.5)
            if card.id not in self.unblanked:
                return
            entry.counts["presses_retried"] += 1

    async def _press(self, entry: Entry, card: Message, button: str) -> Result:
        discord = self._discord
        if button != "Deny" or self._rng.random() < 0.5:
            return await discord.press(card, button, stale=True, url=self._any_node())
        result = await discord.press(card, "Deny with reason", stale=True, url=self._any_node())
        return await discord.submit(result.modal, entry.reason, url=self._any_node()) if result.modal else result

    def _any_node(self) -> str:
        return self._rng.choice(self._urls)
