"""The REST API behind the page. It has no way to create a question."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from starlette.requests import Request
from starlette.routing import Route

from duma.events import Focus
from duma.inbox import Inbox
from duma.questions import Status, Summary
from duma.server.json_routes import as_json, read_body, read_query
from duma.voice.recorder import Recorder


class _Page(Struct):
    offset: Annotated[int, Meta(ge=0, lt=2**63 - 1)] = 0
    limit: Annotated[int, Meta(ge=1, le=500)] = 50


class _Response(Struct):
    selected_options: list[str] | None = None
    text_response: str | None = None
    ticked: list[int] | None = None  # Positions, which tell repeated labels apart when the answer is shown.
    also: list[str] = []  # Repeats of the question that get the same answer.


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
            ("POST", "/api/questions/{id}/response", self.respond),
            ("POST", "/api/focus", self.focus),
        ]
        return [Route(path, as_json(handler), methods=[method]) for method, path, handler in table]

    async def health(self, request: Request) -> object:
        return {"status": "ok", "questions": self._inbox.store.total()}

    async def list_questions(self, request: Request) -> object:
        page, store = read_query(request, _Page), self._inbox.store
        return {
            "questions": [self._row(question) for question in store.page(page.offset, page.limit)],
            "total": store.total(),
            "unanswered": self._inbox.unanswered,
            "transcribing": store.count(Status.TRANSCRIBING),
            "newest_unanswered": store.newest(Status.PENDING),
        }

    async def show_question(self, request: Request) -> object:
        question = self._inbox.question(request.path_params["id"])
        self._inbox.mark_shown(question.id)
        repeats = question.repeats
        return msgspec.structs.asdict(question) | {
            "repeat_has_draft": any(self._inbox.summary(id).has_draft or self._recorder.seconds(id) for id in repeats),
            "position": self._inbox.store.position(question.id),
            "recording_seconds": self._recorder.seconds(question.id),
        }

    async def respond(self, request: Request) -> None:
        id, response = request.path_params["id"], await read_body(request, _Response)
        voice_language = await self._recorder.hand_over(id)
        selected = response.selected_options or []
        self._inbox.respond(id, selected, response.text_response, voice_language, response.ticked, response.also)

    async def focus(self, request: Request) -> None:
        self._inbox.events.publish(Focus())

    def _row(self, question: Summary) -> dict[str, object]:
        has_recording = question.status is Status.PENDING and self._recorder.seconds(question.id) is not None
        return msgspec.structs.asdict(question) | {"has_recording": has_recording}
