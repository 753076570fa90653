"""The responder's side of an ask: tells the owner's room what the ask needs, and turns the replies into events."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from parley_relay.asks.machine import events as on
from parley_relay.base.errors import Unavailable
from parley_relay.cluster.bus import BusDown, NoAnswer, NoListener
from parley_relay.cluster.bus.messages import JobState, Release, Superseded, Sync
from parley_relay.discord import obstacles
from parley_relay.rooms import room_address, who_is_there
from parley_relay.services import Services
from parley_relay.store.ask_row import AskRow
from parley_shared import wire
from parley_shared.outcomes import Cause


class ResponderSync:
    """Keeps the owner's responder up to date with one ask, and reports what the responder does.

    It repeats one `Sync` request to the owner's room, on whichever node that is, until there is a result or the
    responder has gone.
    """

    def __init__(self, services: Services, row: AskRow, asker: str, report: Callable[[on.Event], object]) -> None:
        self._services = services
        self._report = report
        self._owner = row.recipient
        self._room = room_address(row.recipient)
        # After a takeover it is not new: the responder may be reconnecting too, so it gets the whole grace period.
        self._wanted = Sync(row.key, row.attempt, asker, row.deadline, is_new=row.attempt == 1)
        self._due = time.monotonic() + row.deadline - time.time()  # unmoved if the system's clock is set
        self._silent_since: float | None = None
        self._syncing: asyncio.Task[None] | None = None

    def offer(self, question: str) -> None:
        self._silent_since = time.monotonic()
        self._want(replace(self._wanted, question=question))

    def run(self, responder: str, *, only_confined: bool) -> None:
        self._want(replace(self._wanted, run_on=responder, only_confined=only_confined))

    def fetch(self, responder: str) -> None:
        self._want(replace(self._wanted, fetch_from=responder))

    async def catch_up(self) -> None:
        """If the responder is away, waits for one more retry, in case its replacement has only just connected."""
        if self._silent_since is not None:
            await asyncio.sleep(2 * self._services.timing.retry)

    def release(self, cause: Cause | None) -> None:
        self.stop()
        self._services.background.spawn(self._release(cause))

    def stop(self) -> None:
        """Stops syncing, without telling the responder."""
        self._wanted = replace(self._wanted, question="")
        if self._syncing:
            self._syncing.cancel()

    def _want(self, wanted: Sync) -> None:
        self.stop()
        self._wanted = wanted
        self._syncing = self._services.background.spawn(self._keep_in_sync())

    async def _keep_in_sync(self) -> None:
        """Reports each reply whole. The state machine ignores what it already knows."""
        while isinstance(state := await self._sync(), JobState):
            if accepted := state.accepted:
                # Only a word that gate 1 shows goes further, so a responder cannot put text of its own in the row.
                obstacle = accepted.obstacle if obstacles.warning(accepted.obstacle) else None
                self._report(on.Accepted(state.responder, accepted.confined, obstacle))
                if self._wanted.run_on:
                    self._report(on.Waiting(accepted.waiting))
            if state.result:
                self._report(_as_event(state.responder, state.result))
                return
            self._wanted = replace(self._wanted, seen=state, is_new=False)
        self._report(state)

    async def _sync(self) -> JobState | on.Event:
        """Tries until a responder answers, or gives the event that says why none will."""
        timing = self._services.timing
        while True:
            seen = self._wanted.seen if self._silent_since is None else None  # no long poll until it is back
            wanted = replace(self._wanted, seen=seen, deadline=time.time() + self._due - time.monotonic())
            timeout = timing.acknowledge + (timing.poll if seen else 0)
            try:
                state = await self._services.bus.call(self._room, wanted, timeout)
            except (NoAnswer, Unavailable) as error:
                self._silent_since = self._silent_since or time.monotonic()
                if event := await self._judge(error, time.monotonic() + timing.retry - self._silent_since):
                    return event
                await asyncio.sleep(timing.retry)
            else:
                self._silent_since = None
                return on.Lost() if isinstance(state, Superseded) else state

    async def _judge(self, error: NoAnswer | Unavailable, silent_for: float) -> on.Event | None:
        """Blames the silence on the responder or on the relay. Returns None if it is too soon to tell."""
        services, timing = self._services, self._services.timing
        if silent_for < (timing.acknowledge if self._wanted.is_new else timing.absence):
            return None
        fault = error if isinstance(error, Unavailable) else await self._fault_of_rooms_node()
        if fault:
            # A responder on a frozen node needs up to two heartbeats to notice, and to move to another.
            hopeless = silent_for > 2 * timing.absence and not services.steadiness.just_stalled
            return on.RelayFailed(fault.cause) if hopeless else None
        needed = timing.comeback if self._wanted.is_new else timing.absence
        return on.ResponderGone() if await services.steadiness.everywhere() >= needed else None

    async def _fault_of_rooms_node(self) -> Unavailable | None:
        try:
            await who_is_there(self._services, self._owner)
        except NoListener:
            pass
        except (NoAnswer, BusDown):
            return BusDown()
        return None

    async def _release(self, cause: Cause | None) -> None:
        """Tells the responder to drop the ask. One that is disconnected is told when it reconnects."""
        timing, request = self._services.timing, Release(self._wanted.key, self._wanted.attempt, cause)
        give_up_at = time.monotonic() + timing.grace
        while time.monotonic() < give_up_at:
            try:
                with suppress(NoListener):
                    await self._services.bus.call(self._room, request, timing.acknowledge)
                return
            except (NoAnswer, BusDown):
                await asyncio.sleep(timing.retry)


def _as_event(responder: str, result: wire.Draft | wire.Failed) -> on.Result:
    if isinstance(result, wire.Failed):
        return on.DraftFailed(responder, result.failure, result.no_sandbox, result.obstacle)
    return on.Drafted(responder, result.text, result.redactions, result.seconds, result.model_calls)
