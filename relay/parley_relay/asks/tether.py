"""An ask's line to its responder: tells the room what the ask wants, and turns what it hears into events."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from parley_relay.asks import events as on
from parley_relay.bus import BusDown, NoAnswer, NoListener
from parley_relay.bus import messages as bus
from parley_relay.errors import Unavailable
from parley_relay.rooms import room_address
from parley_relay.services import Services
from parley_relay.store.asks import AskRow
from parley_shared import wire
from parley_shared.outcomes import Cause


class Tether:
    def __init__(
        self,
        services: Services,
        row: AskRow,
        asker: str,
        report: Callable[[on.Event], object],
        superseded: Callable[[], None],
    ) -> None:
        self._services = services
        self._row = row
        self._asker = asker
        self._report = report
        self._superseded = superseded
        self._room = room_address(row.recipient)
        self._question = ""
        self._accepted: on.Accepted | None = None
        self._only_confined = False
        self._give_up_at: float | None = None
        self._syncing: asyncio.Task[None] | None = None

    def offer(self, question: str) -> None:
        # After a restart the responder is reconnecting too, so it gets the whole grace period.
        timing = self._services.timing
        patience = timing.acknowledge if self._row.attempt == 1 else timing.absence
        self._give_up_at = asyncio.get_running_loop().time() + patience
        self._question = question
        self._restart(run_on=None)

    def run(self, responder: str, *, only_confined: bool = False) -> None:
        self._only_confined = only_confined
        self._restart(run_on=responder)

    def release(self, cause: Cause | None) -> None:
        self.cut()
        self._services.background.spawn(self._release(cause))

    def cut(self) -> None:
        """Lets go without a word to the responder."""
        self._question = ""
        if self._syncing:
            self._syncing.cancel()
            self._syncing = None

    def _restart(self, run_on: str | None) -> None:
        if self._syncing:
            self._syncing.cancel()
        self._syncing = self._services.background.spawn(self._keep_in_sync(run_on))

    async def _keep_in_sync(self, run_on: str | None) -> None:
        while state := await self._sync(run_on):
            if isinstance(state, bus.Superseded):
                self._superseded()
                return
            if (accepted := on.Accepted(state.responder, state.confined)) != self._accepted:
                self._accepted = accepted
                self._report(accepted)
            if state.result:
                self._report(_as_event(state.responder, state.result))
                return

    async def _sync(self, run_on: str | None) -> bus.JobState | bus.Superseded | None:
        """Tries until a responder answers, or reports that none did and gives None."""
        loop, timing, row = asyncio.get_running_loop(), self._services.timing, self._row
        while True:
            # No long poll while we wait to hear that it is back.
            known = self._accepted.responder if self._accepted and not self._give_up_at else None
            wanted = bus.Sync(
                row.key, row.attempt, self._asker, self._question, row.deadline, known, run_on, self._only_confined
            )
            try:
                state = await self._services.bus.call(
                    self._room, wanted, timing.acknowledge + (timing.poll if known else 0)
                )
            except (NoAnswer, Unavailable) as error:
                self._give_up_at = self._give_up_at or loop.time() + timing.absence
                if loop.time() + timing.retry >= self._give_up_at:
                    self._report(on.RelayFailed(error.cause) if isinstance(error, Unavailable) else on.ResponderGone())
                    return None
                await asyncio.sleep(timing.retry)
            else:
                self._give_up_at = None
                return state

    async def _release(self, cause: Cause | None) -> None:
        """A responder that is away misses this, and is told when it returns."""
        timing, request = self._services.timing, bus.Release(self._row.key, self._row.attempt, cause)
        with suppress(TimeoutError):
            async with asyncio.timeout(timing.grace):
                while True:
                    try:
                        return await self._services.bus.call(self._room, request, timing.acknowledge)
                    except NoListener:
                        return None
                    except (NoAnswer, BusDown):
                        await asyncio.sleep(timing.retry)


def _as_event(responder: str, result: wire.Draft | wire.Failed) -> on.Result:
    if isinstance(result, wire.Failed):
        return on.DraftFailed(responder, result.failure, result.no_sandbox)
    return on.Drafted(responder, result.text, result.redactions)
