"""The routes behind `duma wait` and `duma hook`. A wait that runs out answers 204."""

from contextlib import nullcontext
from typing import Annotated

from msgspec import Meta, Struct
from starlette.requests import Request
from starlette.routing import Route

from duma.delivery import Delivery
from duma.errors import Conflict
from duma.inbox import Inbox
from duma.questions import MAX_WAIT_SECONDS, Status, check_agent_id
from duma.server.json_routes import as_json, read_query


class _Wait(Struct):
    """With `claim`, the caller means to mark the answer retrieved, so other waiters pass over it."""

    agent_id: str
    wait_seconds: Annotated[float, Meta(ge=0, le=MAX_WAIT_SECONDS)] = 0
    claim: bool = False

    def __post_init__(self) -> None:
        check_agent_id(self.agent_id)


class _WaitForOne(_Wait, kw_only=True):
    """A wait for one question alone."""

    question_id: str


class WaitApi:
    """Long polls for an agent's answers."""

    def __init__(self, inbox: Inbox, delivery: Delivery) -> None:
        self._inbox = inbox
        self._delivery = delivery

    def routes(self) -> list[Route]:
        return [
            Route("/api/uncollected", as_json(self.uncollected)),
            Route("/api/outcome", as_json(self.outcome)),
            Route("/api/unclaimed-status", as_json(self.unclaimed_status)),
            Route("/api/questions/{id}/retrieved", as_json(self.mark_retrieved), methods=["POST"]),
        ]

    async def uncollected(self, request: Request) -> object:
        wait = read_query(request, _Wait)
        id = await self._delivery.next_unclaimed(wait.agent_id, wait.wait_seconds)
        if id is None:
            return None
        with self._delivery.claiming(id):
            return await self._hand_over(request, id, wait.claim)

    async def outcome(self, request: Request) -> object:
        wait = read_query(request, _WaitForOne)
        with self._delivery.claiming(wait.question_id) if wait.claim else nullcontext():
            if await self._inbox.outcome_for(wait.agent_id, wait.question_id, wait.wait_seconds) is None:
                return None
            return await self._hand_over(request, wait.question_id, wait.claim)

    async def unclaimed_status(self, request: Request) -> object:
        wait = read_query(request, _WaitForOne)
        status = await self._delivery.status_once_unclaimed(wait.agent_id, wait.question_id, wait.wait_seconds)
        return status and self._naming(wait.question_id) | {"status": status}

    async def mark_retrieved(self, request: Request) -> None:
        question = self._inbox.summary(request.path_params["id"])
        if question.status.for_agents in (Status.PENDING, Status.WITHDRAWN):
            raise Conflict("This question has no answer to retrieve.")
        self._inbox.mark_retrieved(question.id)

    async def _hand_over(self, request: Request, id: str, claim: bool) -> object:
        if claim and not await request.is_disconnected():
            self._delivery.lease(id)
        outcome = self._inbox.outcome(id)
        return outcome and self._naming(id) | outcome.for_agents()

    def _naming(self, id: str) -> dict[str, object]:
        return {"question_id": id, "short_description": self._inbox.summary(id).title}
