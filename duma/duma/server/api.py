"""The REST API behind the page and `duma wait`. It has no way to create a question."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, Final, TypeVar

import msgspec
from msgspec import Meta, Struct
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from duma.errors import Conflict, DumaError, NotFound, Refused
from duma.events import Focus
from duma.inbox import Inbox
from duma.questions import MAX_WAIT_SECONDS, Draft, Status, check_agent_id
from duma.voice.recorder import Recorder

T = TypeVar("T")

MAX_REQUEST_BYTES: Final = 4 * 1024 * 1024

_STATUS_CODES: Final[dict[type[DumaError], int]] = {Refused: 422, NotFound: 404, Conflict: 409}


class _Page(Struct):
    offset: Annotated[int, Meta(ge=0, lt=2**63 - 1)] = 0
    limit: Annotated[int, Meta(ge=1, le=500)] = 50


class _Response(Struct):
    selected_options: list[str] | None = None
    text_response: str | None = None


class _Language(Struct):
    language: str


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
            ("POST", "/api/questions/{id}/recording/start", self.start_recording),
            ("POST", "/api/questions/{id}/recording/stop", self.stop_recording),
            ("DELETE", "/api/questions/{id}/recording", self.discard_recording),
            ("PUT", "/api/language", self.choose_language),
            ("GET", "/api/uncollected", self.uncollected),
            ("POST", "/api/focus", self.focus),
        ]
        return [Route(path, _as_json(handler), methods=[method]) for method, path, handler in table]

    async def health(self, request: Request) -> object:
        return {"status": "ok", "questions": self._inbox.store.total()}

    async def list_questions(self, request: Request) -> object:
        page, store = _query(request, _Page), self._inbox.store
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
        self._inbox.save_draft(request.path_params["id"], await _body(request, Draft))

    async def respond(self, request: Request) -> None:
        id, response = request.path_params["id"], await _body(request, _Response)
        voice_language = await self._recorder.hand_over(id)
        self._inbox.respond(id, response.selected_options or [], response.text_response, voice_language)

    async def mark_retrieved(self, request: Request) -> None:
        question = self._inbox.summary(request.path_params["id"])
        if question.status.for_agents is Status.PENDING:
            raise Conflict("This question has no answer to retrieve yet.")
        self._inbox.mark_retrieved(question.id)

    async def start_recording(self, request: Request) -> None:
        await self._recorder.start(request.path_params["id"])

    async def stop_recording(self, request: Request) -> None:
        await self._recorder.stop(self._inbox.summary(request.path_params["id"]).id)

    async def discard_recording(self, request: Request) -> None:
        self._recorder.discard(request.path_params["id"])

    async def choose_language(self, request: Request) -> None:
        self._recorder.choose_language((await _body(request, _Language)).language)

    async def uncollected(self, request: Request) -> object:
        wait = _query(request, _Wait)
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


def _as_json(handler: Callable[[Request], Awaitable[object]]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            value, status = await handler(request), 200
        except DumaError as error:
            value, status = {"error": str(error)}, _STATUS_CODES.get(type(error), 503)
        except asyncio.CancelledError:  # How uvicorn ends a request that is holding up a quit.
            value, status = {"error": "Duma is quitting. Start it, then try again."}, 503
        except ClientDisconnect:
            return Response(status_code=400)
        if value is None:
            return Response(status_code=204)
        return Response(msgspec.json.encode(value), status, media_type="application/json")

    return endpoint


def _query(request: Request, shape: type[T]) -> T:
    try:
        return msgspec.convert(dict(request.query_params), shape, strict=False)
    except msgspec.ValidationError as error:
        raise Refused(f"The query is not valid: {error}.") from None


async def _body(request: Request, shape: type[T]) -> T:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            raise Refused(f"The request is over the limit of {MAX_REQUEST_BYTES:,} bytes. Shorten the text.")
    try:
        return msgspec.json.decode(body, type=shape)
    except (ValueError, RecursionError) as error:
        raise Refused(f"The request body is not valid: {error}.") from None
