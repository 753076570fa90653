"""The questions that this responder has been offered. Each runs at most once, whatever the relay repeats."""

import asyncio
import hashlib
import logging
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Final

from msgspec import structs

from parley_shared import limits, wire
from parley_shared.outcomes import Cause, DraftFailure

log = logging.getLogger(__name__)

Result = wire.Draft | wire.Failed
Drafter = Callable[[wire.Offer, wire.Accepted], Coroutine[Any, Any, Result]]
Send = Callable[[wire.Frame], Awaitable[None]]

_MOST_HELD: Final = 1_000
_PAST_DEADLINE: Final = 2  # seconds after the deadline to stop a handler, if the relay has not told us to
_DRAFT_KEPT: Final = 120  # further seconds to keep its draft, which a restarted relay may fetch

_ENDINGS: Final[dict[str | None, str]] = {
    Cause.APPROVED: "you approved the reply",
    Cause.ANSWER_LOST: "you approved the reply, but it may never have arrived",
    Cause.DENIED: "you denied it",
    Cause.HANDLER_FAILED: "your agent failed to draft",
    Cause.TIMEOUT: "it timed out",
    Cause.CANCELLED: "they cancelled it",
    Cause.ABANDONED: "they stopped waiting",
    Cause.NO_RESPONDER: "this responder did not answer in time",
    Cause.RESPONDER_LEFT: "this responder was away for too long, or another took its place",
    Cause.UNDELIVERABLE: "Discord did not take its card",
    Cause.QUESTION_CHANGED: "it came back changed",
    Cause.OVER_LIMIT: "it was over a limit",
    Cause.STORAGE_FAILED: "the relay had a fault",
    Cause.BUS_DOWN: "the relay had a fault",
}


@dataclass
class _Job:
    """One question, and its handler or result if it has been run."""

    offer: wire.Offer
    accepted: wire.Accepted  # what its card tells the owner, settled when it is first offered
    expiry: asyncio.TimerHandle
    waiting: bool = False  # for one of the other handlers to finish
    out_of_touch: bool = False  # the ask may have ended unheard, or another responder may have answered it
    send: Send | None = None  # to the link that has said `run` since the last offer
    drafting: asyncio.Task[None] | None = None
    result: Result | None = None

    async def report(self) -> None:
        """Sends the result, or until there is one, whether the handler has to wait."""
        if self.send:
            await self.send(self.result or structs.replace(self.accepted, waiting=self.waiting))


class Jobs:
    """Holds the offered questions, runs the handler for each at most once, and keeps the drafts.

    A job lasts until the relay drops it, however often the connection is lost.
    """

    def __init__(self, drafter: Drafter, accepter: Callable[[wire.Offer], wire.Accepted]) -> None:
        self._drafter = drafter
        self._accepter = accepter
        self._jobs: dict[str, _Job] = {}
        self._started: set[bytes] = set()  # digests, which outlast the jobs
        self._slots = asyncio.Semaphore(limits.HANDLERS_AT_ONCE)
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def held(self) -> tuple[str, ...]:
        return tuple(self._jobs)

    def accept(self, offer: wire.Offer) -> wire.Accepted | None:
        """An ask that is offered again keeps its draft, but sends it only after another `run`."""
        job = self._jobs.get(offer.ask)
        if job and job.offer.question == offer.question:
            job.out_of_touch, job.send = False, None
            return job.accepted
        self.drop(offer.ask)
        if len(self._jobs) >= _MOST_HELD:
            return None
        log.info("%s has a question. Run or deny it in Discord.", offer.asker)
        accepted = self._accepter(offer)
        self._jobs[offer.ask] = _Job(offer, accepted, _at_deadline(offer, lambda: self._expire(offer.ask)))
        return accepted

    async def run(self, key: str, send: Send) -> None:
        if (job := self._jobs.get(key)) is None:
            return
        job.send = send
        if job.drafting is None:
            job.drafting = asyncio.create_task(self._draft_in_turn(job))
            self._tasks.add(job.drafting)
            job.drafting.add_done_callback(self._tasks.discard)
        elif job.result or job.waiting:
            await job.report()

    def fetch(self, key: str) -> Result:
        """The draft that was made for this ask, if it is still here. Never starts a handler."""
        job = self._jobs.get(key)
        return (job and job.result) or wire.Failed(key, DraftFailure.INTERRUPTED)

    def end(self, key: str, cause: str | None) -> None:
        """Says how the ask ended, and forgets it."""
        if job := self._jobs.get(key):
            how = f": {_ENDINGS[cause]}" if cause in _ENDINGS else ""
            log.info("The question from %s has ended%s.", job.offer.asker, how)
            self.drop(key)

    def drop(self, key: str) -> None:
        if job := self._jobs.pop(key, None):
            job.expiry.cancel()
            if job.drafting and job.drafting.cancel() and not job.result:
                log.info("Stopped its handler for %s.", job.offer.asker)

    def drop_running(self) -> None:
        """For when this responder has been replaced, or cut off for too long."""
        for key, job in list(self._jobs.items()):
            job.out_of_touch = True
            if job.drafting and not job.result:
                self.drop(key)

    async def close(self) -> None:
        """Returns once every handler's processes have gone."""
        for key in self.held:
            self.drop(key)
        if self._tasks:
            await asyncio.wait(self._tasks)

    def _expire(self, key: str) -> None:
        job = self._jobs[key]
        if isinstance(job.result, wire.Draft):
            job.expiry = asyncio.get_running_loop().call_later(_DRAFT_KEPT, self.end, key, None)
        else:
            self.end(key, None if job.out_of_touch else Cause.TIMEOUT)

    async def _draft_in_turn(self, job: _Job) -> None:
        if self._slots.locked():
            job.waiting = True
            await job.report()
        async with self._slots:
            if job.waiting:
                job.waiting = False
                await job.report()
            job.result = await self._draft_once(job.offer, job.accepted)
        await job.report()

    async def _draft_once(self, offer: wire.Offer, accepted: wire.Accepted) -> Result:
        digest = hashlib.sha256(f"{offer.ask} {offer.question}".encode()).digest()
        if digest in self._started:
            return wire.Failed(offer.ask, DraftFailure.INTERRUPTED)
        self._started.add(digest)
        _at_deadline(offer, lambda: self._started.discard(digest))
        return await self._drafter(offer, accepted)


def _at_deadline(offer: wire.Offer, callback: Callable[[], None]) -> asyncio.TimerHandle:
    seconds = min(offer.seconds_left, limits.LONGEST_TIMEOUT) + _PAST_DEADLINE
    return asyncio.get_running_loop().call_later(seconds, callback)
