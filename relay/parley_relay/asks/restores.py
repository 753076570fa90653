"""After a restore from a backup, closes the asks that were open when the relay stopped. They have no rows."""

import asyncio
import logging
import time
from collections import deque
from typing import Final

from parley_relay.base.errors import StorageFailed
from parley_relay.discord import wording
from parley_relay.discord.http import DiscordError
from parley_relay.services import Services
from parley_shared import wire
from parley_shared.outcomes import Cause

log = logging.getLogger(__name__)

_DETAIL: Final = "The relay was restored from a backup, and no longer knows about this question or how it ended."


class Restores:
    """Blanks those asks' cards, which it finds by reading each DM, and tells their askers the true cause."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._restored_at: float | None = None

    async def start(self) -> None:
        """Call it before the node takes over any ask."""
        self._restored_at = await self._services.store.restores.drop_stale_rows(time.time())
        if self._restored_at:
            log.warning("the database was restored from a backup, so the asks that were open have been dropped")
            self._services.background.spawn(self._blank_everywhere())

    def ending_of_unknown_ask(self) -> wire.Ended:
        """For one grace period after a restore, an unknown ask must be one that the restore dropped."""
        if self._restored_at and time.time() < self._restored_at + self._services.timing.absence:
            return wire.Ended.because(Cause.RELAY_RESTORED, detail=_DETAIL)
        return wire.Ended.because(Cause.ABANDONED)

    async def _blank_everywhere(self) -> None:
        """One DM at a time, so that new asks are not held up. If it is cut short, the next start begins again."""
        store, timing = self._services.store, self._services.timing
        waiting = deque((await store.restores.dm_channels()).items())
        while waiting:
            dm = waiting.popleft()
            try:
                await self._blank_in(*dm)
            except (DiscordError, StorageFailed) as error:
                if isinstance(error, StorageFailed) or not error.final:
                    waiting.append(dm)
                    await asyncio.sleep(timing.poll)
        log.info("every DM has been checked for the cards of dropped asks")
        await asyncio.sleep(timing.absence)  # a node that starts late must still learn of the restore
        await store.restores.tidied()

    async def _blank_in(self, owner: str, channel: str) -> None:
        messenger = self._services.messenger
        if found := await messenger.read_quotes(channel, until=self._restored_at):
            # If our clock is ahead of Discord's, some of these may be newer than the restore, and have rows.
            rows = await self._services.store.asks.held_for(owner)
            for message in found:
                if message.card and not any(row.lists_card(message.card) for row in rows):
                    line = wording.RESTORED if message.components else wording.CLOSED_PART
                    await messenger.blank(channel, message.id, line)
