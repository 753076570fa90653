"""One responder's connection, and the asks that have been offered on it.

A room starts nothing by itself. Each ask keeps telling it what it wants (`Sync`), and the room sends the
frames that this connection has not yet had. So a new connection needs no history, and nothing is replayed.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from parley_relay.base.client_socket import LOGGED_OUT, ClientSocket, HangUp
from parley_relay.base.waiters import Waiters
from parley_relay.cluster.bus import NoAnswer, NoListener
from parley_relay.cluster.bus import messages as bus
from parley_relay.services import Services
from parley_shared import wire
from parley_shared.outcomes import DraftFailure


@dataclass
class _Job:
    """What has been said about one ask on this connection."""

    attempt: int
    question: str
    expiry: asyncio.TimerHandle
    state: bus.JobState
    result_due: bool = False  # `run` or `fetch` has been sent
    waiters: Waiters = field(default_factory=Waiters)


class Room:
    """The relay's end of one responder's connection: turns asks' bus requests into frames, and frames into replies."""

    def __init__(
        self, services: Services, link: ClientSocket, token_hash: str, holder: bus.Holder, hello: wire.Hello
    ) -> None:
        self._services = services
        self._can_fetch = hello.can_fetch
        self._link = link
        self._paused = hello.paused
        self._token_hash = token_hash
        self._jobs: dict[str, _Job] = {}
        self._released: dict[str, int] = {}  # for a while, in case a Sync from another node comes late
        self.holder = holder
        self.is_open = True

    async def read(self) -> None:
        """Takes the responder's frames until the link closes."""
        while self.is_open:
            self._take(await self._link.receive(wire.FROM_RESPONDER))

    async def serve(self, request: bus.Request[Any]) -> bus.AnyReply:
        if not self.is_open:
            raise NoListener
        match request:
            case bus.WhoIsThere():
                return replace(self.holder, paused=self._paused)
            case bus.Claim(claimant):
                return await self.contest(claimant)
            case bus.Sync():
                return await self._sync(request)
            case bus.Release(key, attempt) if key not in self._jobs or self._jobs[key].attempt <= attempt:
                await self._release(key, attempt, request.cause)
            case bus.Dismiss(token_hash) if token_hash in (None, self._token_hash):
                await self._log_out()
        return None

    async def contest(self, rival: bus.Holder) -> bus.Holder:
        """Gives way to a rival of higher rank, and returns whoever stays."""
        if rival.rank <= self.holder.rank:
            return self.holder
        await self._hang_up(wire.Close.PLACE_TAKEN, "A newer responder took this account's place.")
        return rival

    def close(self) -> None:
        self.is_open = False
        for key in list(self._jobs):
            self._discard(key)

    def _take(self, frame: wire.Hello | wire.Pause | wire.Accepted | wire.Draft | wire.Failed) -> None:
        if isinstance(frame, wire.Hello):
            raise HangUp(wire.Close.BAD_FRAME, "`hello` comes once.")
        if isinstance(frame, wire.Pause):
            self._paused = frame.paused
            return
        if (job := self._jobs.get(frame.ask)) is None:
            return
        if isinstance(frame, wire.Accepted):
            job.state = replace(job.state, accepted=frame)
        elif job.result_due and job.state.result is None:
            job.state = replace(job.state, result=frame)
        job.waiters.changed()

    async def _sync(self, wanted: bus.Sync) -> bus.JobState | bus.Superseded:
        timing, me = self._services.timing, self.holder.responder
        # Check the token before each new question, in case the responder was logged out and the Dismiss was lost.
        if wanted.key not in self._jobs and not await self._services.store.accounts.by_token(self._token_hash):
            await self._log_out()
        if not self.is_open:
            raise NoListener

        job = self._jobs.get(wanted.key)
        if (job and job.attempt > wanted.attempt) or self._released.get(wanted.key, 0) >= wanted.attempt:
            return bus.Superseded()
        if wanted.is_new and self._paused and not job:
            raise NoAnswer
        if wanted.fetch_from:
            return bus.JobState(me, result=await self._fetch(wanted, job))
        if not job or (job.attempt, job.question) != (wanted.attempt, wanted.question):
            job = self._track(wanted)
            await self._link.send(wire.Offer(wanted.key, wanted.asker, wanted.question, wanted.deadline - time.time()))
        await self._wait(wanted.key, job, lambda: job.state.accepted, timing.acknowledge)
        if not job.state.accepted:
            raise NoAnswer

        as_the_card_said = job.state.accepted.confined or not wanted.only_confined
        if wanted.run_on == me and as_the_card_said and not job.result_due:
            job.result_due = True
            await self._link.send(wire.Run(wanted.key))
        await self._wait(wanted.key, job, lambda: job.state != wanted.seen, timing.poll)
        return job.state

    async def _fetch(self, wanted: bus.Sync, job: _Job | None) -> wire.Draft | wire.Failed:
        """Gets back a draft that the responder has already made, without ever starting a handler."""
        key, gone = wanted.key, wire.Failed(wanted.key, DraftFailure.INTERRUPTED)
        if wanted.fetch_from != self.holder.responder:
            return gone
        if job and job.result_due:
            job.attempt = wanted.attempt
        elif self._can_fetch:
            job = self._track(wanted)
            job.result_due = True
            await self._link.send(wire.Fetch(key))
        else:
            return gone
        await self._wait(key, job, lambda: job.state.result, self._services.timing.acknowledge)
        if job.state.result is None:
            raise NoAnswer
        return job.state.result

    def _track(self, wanted: bus.Sync) -> _Job:
        """The job expires by itself, in case its ask never gets to release it."""
        self._discard(wanted.key)
        lifetime = max(0, wanted.deadline - time.time()) + self._services.timing.acknowledge
        expiry = asyncio.get_running_loop().call_later(lifetime, self._discard, wanted.key)
        self._jobs[wanted.key] = _Job(wanted.attempt, wanted.question, expiry, bus.JobState(self.holder.responder))
        return self._jobs[wanted.key]

    async def _release(self, key: str, attempt: int, cause: str | None) -> None:
        self._discard(key)
        self._released[key] = attempt
        asyncio.get_running_loop().call_later(self._services.timing.grace, self._released.pop, key, None)
        await self._link.send(wire.Drop(key, cause))

    async def _wait(self, key: str, job: _Job, condition: Callable[[], object], seconds: float) -> None:
        """Returns once the condition holds or the time is up. Raises NoAnswer if the job has gone."""
        await job.waiters.until(lambda: condition() or self._jobs.get(key) is not job, seconds)
        if self._jobs.get(key) is not job:
            raise NoAnswer

    def _discard(self, key: str) -> None:
        if job := self._jobs.pop(key, None):
            job.expiry.cancel()
            job.waiters.changed()

    async def _log_out(self) -> None:
        await self._hang_up(wire.Close.UNAUTHORIZED, LOGGED_OUT)

    async def _hang_up(self, code: wire.Close, reason: str) -> None:
        self.close()
        await self._link.close(code, reason)
