"""The REST API behind the page and `duma wait`. It has no way to create a question."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from starlette.requests import Request
from starlette.routing import Route

from duma.errors import Conflict
from duma.events import Focus
from duma.inbox import Inbox
from duma.questions import MAX_WAIT_SECONDS, Draft, Status, check_agent_id
from duma.server.json_routes import as_json, read_body, read_query
from duma.voice.recorder import Recorder


class _Page(Struct):
    offset: Annotated[int, Meta(ge=0, lt=2**63 - 1)] = 0
    limit: Annotated[int, Meta(ge=1, le=500)] = 50


class _Response(Struct):
    selected_options: list[str] | None = None
    text_response: str | None = None


class _Wait(Struct):
    agent_id: str
    wait_seconds: Annotated[float, Meta(ge=0, le=MAX_WAIT_SECONDS)] = 0


class Api:
    """A handler that returns None answers 204."""

    def __init__(self, inbox: Inbox, recorder: Recorder) -> None:
        self._inbox = inbox
        self._recorder = recorder

    def routes(self) -> list[Route]:
        table = [
            ("GET", "/healthz", self.health),
            ("GET", "/api/questions", self.list_questions),
            ("GET", "/api/questions/{id}", self.show_question),
            ("PUT", "/api/questions/{id}/draft", self.save_draft),
            ("POST", "/api/questions/{id}/response", self.respond),
            ("POST", "/api/questions/{id}/retrieved", self.mark_retrieved),
            ("GET", "/api/uncollected", self.uncollected),
            ("POST", "/api/focus", self.focus),
        ]
        return [Route(path, as_json(handler), methods=[method]) for method, path, handler in table]

    async def health(self, request: Request) -> object:
        return {"status": "ok", "questions": self._inbox.store.total()}

    async def list_questions(self, request: Request) -> object:
        page, store = read_query(request, _Page), self._inbox.store
        return {
            "questions": store.page(page.offset, page.limit),
            "total": store.total(),
            "unanswered": self._inbox.unanswered,
            "newest_unanswered": store.newest(Status.PENDING),
        }

    async def show_question(self, request: Request) -> object:
        question = self._inbox.question(request.path_params["id"])
        return msgspec.structs.asdict(question) | {
            "position": self._inbox.store.position(question.id),
            "recording_seconds": self._recorder.seconds(question.id),
        }

    async def save_draft(self, request: Request) -> None:
        self._inbox.save_draft(request.path_params["id"], await read_body(request, Draft))

    async def respond(self, request: Request) -> None:
        id, response = request.path_params["id"], await read_body(request, _Response)
        voice_language = await self._recorder.hand_over(id)
        self._inbox.respond(id, response.selected_options or [], response.text_response, voice_language)

    async def mark_retrieved(self, request: Request) -> None:
        question = self._inbox.summary(request.path_params["id"])
        if question.status.for_agents is Status.PENDING:
            raise Conflict("This question has no answer to retrieve yet.")
        self._inbox.mark_retrieved(question.id)

    async def uncollected(self, request: Request) -> object:
        wait = read_query(request, _Wait)
        check_agent_id(wait.agent_id)
        question = await self._inbox.uncollected(wait.agent_id, wait.wait_seconds)
        if question is None or question.answer is None:
            return None
        return {
            "question_id": question.id,
            "short_description": question.title,
            **question.answer.for_agents(),
        }

    async def focus(self, request: Request) -> None:
        self._inbox.events.publish(Focus())
