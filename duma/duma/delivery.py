"""Hands each answer to one of those who wait for it.

A waiter claims a question that it is about to collect, and the others pass over that question meanwhile.
Claims live in memory and run out, so an answer that reached nobody is offered again.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from duma.errors import Unavailable
from duma.inbox import Inbox
from duma.questions import Status

log = logging.getLogger(__name__)

LEASE_SECONDS: Final = 10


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

    def lease(self, id: str) -> None:
        """Claims an answer for long enough that `duma wait` can print it and then mark it."""
        self._claims[id] += 1
        asyncio.get_running_loop().call_later(LEASE_SECONDS, self._release, id)

    def collect(self, id: str) -> None:
        """Marks an answer retrieved. A full disk is no reason to keep it from the agent."""
        try:
            self._inbox.mark_retrieved(id)
        except Unavailable as error:
            log.warning("An answer was handed over, but still shows as uncollected. %s", error)

    async def next_unclaimed(self, agent_id: str, wait_seconds: float) -> str | None:
        """The agent's oldest question with an answer that nobody has collected or claimed."""

        def look() -> str | None:
            oldest = self._inbox.store.oldest_of(agent_id, Status.ANSWERED, len(self._claims) + 1)
            return next((id for id in oldest if id not in self._claims), None)

        return await self._inbox.wait_for(look, wait_seconds)

    async def status_once_unclaimed(self, agent_id: str, id: str, wait_seconds: float) -> Status | None:
        """How a question stands when its wait is over and nobody is about to collect its answer."""

        def look() -> Status | None:
            status = self._inbox.own_question(agent_id, id).status
            claimed = status is Status.ANSWERED and id in self._claims
            return None if claimed or status.for_agents is Status.PENDING else status

        if await self._inbox.wait_for(look, wait_seconds) is None:
            return None
        await asyncio.sleep(0)  # Waiters woken by the same answer get their turn to claim it.
        return look()

    def _release(self, id: str) -> None:
        self._claims -= Counter([id])
        question = self._inbox.store.summary(id)
        if question and question.status is Status.ANSWERED:
            self._inbox.wake_waiters()
