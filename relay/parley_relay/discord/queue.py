"""Decides whose card goes next into a DM.

Discord takes about one message a second in each DM, and a card can be twelve. So one whole card is sent at a time, and
senders take turns: however many cards one friend has waiting, another friend's card waits for only one of them. Each
node has its own queues.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Final

from parley_relay.discord.http import DiscordError
from parley_shared import limits

log = logging.getLogger(__name__)

# Senders that are not askers. An asker is named by their Discord id, which is all digits.
NOTICES: Final = "notices"  # takes turns like an asker
URGENT: Final = "urgent"  # someone's HTTP request is waiting on it, so it gets every other turn


class Queues:
    """Hands out turns to send into each owner's DM."""

    def __init__(self) -> None:
        # For each owner, a line of cards for each sender, in the order of their turns. The card being sent is set.
        self._queues: dict[str, dict[str, list[asyncio.Event]]] = {}

    @asynccontextmanager
    async def turn(self, owner: str, sender: str) -> AsyncIterator[None]:
        """Raises DiscordError if the sender's line is full. The limits on asks keep askers well short of that."""
        lines, card = self._queues.setdefault(owner, {}), asyncio.Event()
        if not lines:
            card.set()
        line = lines.setdefault(sender, [])
        if len(line) > limits.ASKS_PER_RECIPIENT:
            log.warning("too many messages are waiting for one DM")
            raise DiscordError
        line.append(card)
        try:
            await card.wait()
            yield
        finally:
            line.remove(card)
            if not line:
                del lines[sender]
            if not lines:
                del self._queues[owner]
            elif card.is_set():
                _pass_turn(lines, sender)


def _pass_turn(lines: dict[str, list[asyncio.Event]], last: str) -> None:
    if last in lines:
        lines[last] = lines.pop(last)  # behind everyone, even those who came during its turn
    sender = URGENT if URGENT in lines and last != URGENT else next(iter(lines))
    lines[sender][0].set()
