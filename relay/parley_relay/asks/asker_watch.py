"""The asker's side of an ask: notices when they have gone."""

import asyncio
import time
from collections.abc import Callable
from typing import Final

from parley_relay.asks.machine import events as on
from parley_relay.services import Services

# How many times the relay's own trouble may extend a grace period. Without a cap, an ask might never be forgotten.
_MAX_GRACE_EXTENSIONS: Final = 3


class AskerWatch:
    """Tracks whether one ask's asker is still there.

    The asker's connection polls the ask every few seconds, and each poll restarts the grace period. If the grace period
    runs out, this reports `AskerGone`.
    """

    def __init__(self, services: Services, report: Callable[[on.Event], object]) -> None:
        self._services = services
        self._report = report
        self._was_told = False
        self.restart_grace()
        self._watching = services.background.spawn(self._watch())

    def saw_asker(self, *, has_ended: bool) -> None:
        """Once the ask has ended, a poll is given the ending, and no longer extends the grace period."""
        if has_ended:
            self._was_told = True
        else:
            self.restart_grace()

    def restart_grace(self) -> None:
        self._seen_at, self._extensions_left = time.monotonic(), _MAX_GRACE_EXTENSIONS

    def stop(self) -> None:
        self._watching.cancel()

    async def _watch(self) -> None:
        absence, away = self._services.timing.absence, 0.0
        while away < absence:
            await asyncio.sleep(absence - away)
            away = time.monotonic() - self._seen_at
            if away >= absence and self._extensions_left:
                self._extensions_left -= 1
                steady = await self._services.steadiness.everywhere()
                away = min(steady, time.monotonic() - self._seen_at)
        self._report(on.AskerGone(self._was_told))
