"""Decides whose card goes next into a DM.

Discord takes about one message a second in each DM, and a card can be twelve. So one whole card is sent at a time, and
senders take turns: however many cards one friend has waiting, another friend's card waits for only one of them. Each
node has its own queues.

A card passes through three first-come, first-served lines. Only the front of its sender's own line can join the line
of all senders, which makes them take turns. Only the front of that can join the line for the DM itself, where an urgent
message goes directly, and so gets every other turn.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Final
from weakref import WeakValueDictionary

from parley_relay.discord.http import DiscordError
from parley_shared import limits

log = logging.getLogger(__name__)

# Senders that are not askers. An asker is named by their Discord id, which is all digits.
NOTICES: Final = "notices"  # takes turns like an asker
URGENT: Final = "urgent"  # someone's HTTP request is waiting on it


class _Line(asyncio.Lock):
    length = 0


class Queues:
    """Hands out turns to send into each owner's DM."""

    def __init__(self) -> None:
        self._lines: WeakValueDictionary[tuple[str, str], _Line] = WeakValueDictionary()  # each goes once it is empty

    @asynccontextmanager
    async def turn(self, owner: str, sender: str) -> AsyncIterator[None]:
        """Raises DiscordError if the sender's line is full. The limits on asks keep askers well short of that."""
        own, senders, dm = (self._lines.setdefault((owner, name), _Line()) for name in (sender, "senders", "dm"))
        if own.length > limits.ASKS_PER_RECIPIENT:
            log.warning("too many messages are waiting for one DM")
            raise DiscordError
        own.length += 1
        try:
            async with own, nullcontext() if sender == URGENT else senders, dm:
                yield
        finally:
            own.length -= 1
