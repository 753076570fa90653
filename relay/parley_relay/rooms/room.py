"""One responder's connection, and the asks that have been offered on it.

A room starts nothing by itself. Each ask keeps telling it what it wants (`Sync`), and the room sends the
frames that this connection has not yet had. So a new connection needs no history, and nothing is replayed.
"""

import asyncio
import time
from contextlib import suppress

from parley_relay.bus import NoAnswer, NoListener
from parley_relay.bus import messages as bus
from parley_relay.link import LOGGED_OUT, HangUp, Link
from parley_relay.services import Services
from parley_shared import wire


class _Job:
    def __init__(self, wanted: bus.Sync, expiry: asyncio.TimerHandle) -> None:
        self.attempt = wanted.attempt
        self.question = wanted.question
        self.expiry = expiry
        self.accepted = asyncio.Event()
        self.confined = False
        self.started = False
        self.finished = asyncio.Event()
        self.result: wire.Draft | wire.Failed | None = None


class Room:
    __slots__ = ("_jobs", "_link", "_released", "_services", "_token_hash", "holder", "is_open")

    def __init__(self, services: Services, link: Link, token_hash: str, holder: bus.Holder) -> None:
        self._services = services
        self._link = link
        self._token_hash = token_hash
        self._jobs: dict[str, _Job] = {}
        self._released: dict[str, int] = {}  # for a while, in case a Sync from another node comes late
        self.holder = holder
        self.is_open = True

    async def read(self) -> None:
        """Takes the responder's frames until the link closes."""
        while self.is_open:
            self._take(await self._link.receive(wire.FROM_RESPONDER))

    async def serve(self, request: bus.AnyRequest) -> bus.AnyReply:
        if not self.is_open:
            raise NoListener
        match request:
            case bus.WhoIsThere():
                return self.holder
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

    def _take(self, frame: wire.Hello | wire.Accepted | wire.Draft | wire.Failed) -> None:
        if isinstance(frame, wire.Hello):
            raise HangUp(wire.Close.BAD_FRAME, "`hello` comes once.")
        if (job := self._jobs.get(frame.ask)) is None:
            return
        if isinstance(frame, wire.Accepted):
            job.confined = frame.confined
            job.accepted.set()
        elif job.started and job.result is None:
            job.result = frame
            job.finished.set()

    async def _sync(self, wanted: bus.Sync) -> bus.JobState | bus.Superseded:
        timing, me = self._services.timing, self.holder.responder
        # A logout whose Dismiss was lost still gets no new question.
        if wanted.key not in self._jobs and not await self._services.store.accounts.by_token(self._token_hash):
            await self._log_out()
        if not self.is_open:
            raise NoListener

        job = self._jobs.get(wanted.key)
        if (job and job.attempt > wanted.attempt) or self._released.get(wanted.key, 0) >= wanted.attempt:
            return bus.Superseded()
        if not job or (job.attempt, job.question) != (wanted.attempt, wanted.question):
            job = await self._offer(wanted)
        await self._wait(wanted.key, job, job.accepted, timing.acknowledge)
        if not job.accepted.is_set():
            raise NoAnswer

        as_the_card_said = job.confined or not wanted.only_confined
        if wanted.run_on == me and as_the_card_said and not job.started:
            job.started = True
            await self._link.send(wire.Run(wanted.key))
        if wanted.known == me:
            await self._wait(wanted.key, job, job.finished, timing.poll)
        return bus.JobState(me, job.result, job.confined)

    async def _offer(self, wanted: bus.Sync) -> _Job:
        self._discard(wanted.key)
        seconds_left = wanted.deadline - time.time()
        expiry = asyncio.get_running_loop().call_later(seconds_left + 1, self._discard, wanted.key)
        self._jobs[wanted.key] = job = _Job(wanted, expiry)
        await self._link.send(wire.Offer(wanted.key, wanted.asker, wanted.question, seconds_left))
        return job

    async def _release(self, key: str, attempt: int, cause: str | None) -> None:
        self._discard(key)
        self._released[key] = attempt
        asyncio.get_running_loop().call_later(self._services.timing.grace, self._released.pop, key, None)
        await self._link.send(wire.Drop(key, cause))

    async def _wait(self, key: str, job: _Job, event: asyncio.Event, seconds: float) -> None:
        if not event.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await event.wait()
        if self._jobs.get(key) is not job:
            raise NoAnswer

    def _discard(self, key: str) -> None:
        if job := self._jobs.pop(key, None):
            job.expiry.cancel()
            job.accepted.set()  # wakes whoever waits, to find the job gone
            job.finished.set()

    async def _log_out(self) -> None:
        await self._hang_up(wire.Close.UNAUTHORIZED, LOGGED_OUT)

    async def _hang_up(self, code: wire.Close, reason: str) -> None:
        self.close()
        await self._link.close(code, reason)
