"""Hands each answer to one of those who wait for it.

A waiter claims a question that it is about to collect, and the others pass over that question meanwhile.
Claims live in memory and run out, so an answer that reached nobody is offered again.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Annotated, Final

from msgspec import Meta, Struct

from duma.errors import Unavailable
from duma.inbox import Inbox
from duma.questions import MAX_WAIT_SECONDS, Status

log = logging.getLogger(__name__)

LEASE_SECONDS: Final = 10


class Wait(Struct):
    """One long poll by `duma wait` or `duma hook`. Each gives None if its time runs out."""

    agent_id: str
    question_id: str = ""  # For a wait on one question alone.
    wait_seconds: Annotated[float, Meta(ge=0, le=MAX_WAIT_SECONDS)] = 0
    claim: bool = True  # The caller means to mark the answer retrieved.


class Delivery:
    """The waits of `get_response`, `duma wait` and `duma hook`. It runs on the server's event loop."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._claims: Counter[str] = Counter()

    @contextmanager
    def claiming(self, id: str) -> Iterator[None]:
        self._claims[id] += 1
        try:
            yield
        finally:
            self._release(id)

    def collect(self, id: str) -> None:
        """Marks an answer retrieved. A full disk is no reason to keep it from the agent."""
        try:
            self._inbox.mark_retrieved(id)
        except Unavailable as error:
            log.warning("An answer was handed over, but still shows as uncollected. %s", error)

    async def next_answer(self, wait: Wait) -> object:
        """The agent's oldest answer that nobody has collected or claimed."""

        def look() -> str | None:
            oldest = self._inbox.store.oldest_of(wait.agent_id, Status.ANSWERED, len(self._claims) + 1)
            return next((id for id in oldest if id not in self._claims), None)

        id = await self._inbox.wait_for(look, wait.wait_seconds)
        return id and self._hand_over(id, wait.claim)

    async def named_outcome(self, wait: Wait) -> object:
        with self.claiming(wait.question_id) if wait.claim else nullcontext():
            outcome = await self._inbox.outcome_for(wait.agent_id, wait.question_id, wait.wait_seconds)
            return outcome and self._hand_over(wait.question_id, wait.claim)

    async def status_once_unclaimed(self, wait: Wait) -> object:
        """How a question stands when its wait is over and nobody is about to collect its answer."""

        def look() -> object:
            question = self._inbox.own_question(wait.agent_id, wait.question_id)
            claimed = question.status is Status.ANSWERED and question.id in self._claims
            return None if claimed or question.status.for_agents is Status.PENDING else question.for_agents()

        if await self._inbox.wait_for(look, wait.wait_seconds) is None:
            return None
        await asyncio.sleep(0)  # Waiters woken by the same answer get their turn to claim it.
        return look()

    def _hand_over(self, id: str, claim: bool) -> object:
        if claim:  # For long enough that `duma wait` can print the answer and then mark it.
            self._claims[id] += 1
            asyncio.get_running_loop().call_later(LEASE_SECONDS, self._release, id)
        outcome = self._inbox.outcome(id)
        return outcome and self._inbox.summary(id).for_agents() | outcome.for_agents()

    def _release(self, id: str) -> None:
        self._claims -= Counter([id])
        question = self._inbox.store.summary(id)
        if question and question.status is Status.ANSWERED:
            self._inbox.wake_waiters()
