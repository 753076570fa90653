"""The routes behind the page, `duma wait` and `duma hook`. None of them can create a question."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict
from starlette.routing import BaseRoute, WebSocketRoute
from starlette.websockets import WebSocket

from duma.delivery import Delivery, Wait
from duma.drafts import Edit
from duma.events import Focus
from duma.inbox import Inbox
from duma.questions import Response, Status, Summary
from duma.server.json_routes import json_route
from duma.server.notification_warning import NotificationWarnings
from duma.server.sockets import feed, record_while_connected
from duma.voice.recorder import Recorder


class _Page(Struct):
    offset: Annotated[int, Meta(ge=0, lt=2**63 - 1)] = 0
    limit: Annotated[int, Meta(ge=1, le=500)] = 50


class _Choice(Struct):
    language: str


@dataclass(frozen=True)
class Api:
    inbox: Inbox
    delivery: Delivery
    recorder: Recorder
    warnings: NotificationWarnings

    def routes(self) -> list[BaseRoute]:
        inbox, delivery, recorder = self.inbox, self.delivery, self.recorder
        return [
            json_route("GET", "/healthz", lambda: {"status": "ok", "questions": inbox.store.total()}),
            json_route("GET", "/api/questions", self.list_questions, _Page),
            json_route("GET", "/api/questions/{id}", self.show_question),
            json_route("POST", "/api/questions/{id}/response", self.respond, Response),
            json_route("GET", "/api/questions/{id}/draft", lambda id: inbox.open_to_drafts(id).draft),
            json_route("PATCH", "/api/questions/{id}/draft", inbox.edit_draft, Edit),
            json_route("POST", "/api/focus", lambda: inbox.events.publish(Focus())),
            json_route("DELETE", "/api/notification-warning", self.warnings.dismiss),
            WebSocketRoute("/api/events", self.feed),
            # Pages learn from the event feed what these have done.
            WebSocketRoute("/api/questions/{id}/recording", partial(record_while_connected, recorder)),
            json_route("POST", "/api/questions/{id}/recording/stop", recorder.stop),
            json_route("POST", "/api/questions/{id}/recording/preview", recorder.preview),
            json_route("DELETE", "/api/questions/{id}/recording", recorder.discard),
            json_route("PUT", "/api/language", lambda choice: recorder.choose_language(choice.language), _Choice),
            # For `duma wait` and `duma hook`.
            json_route("GET", "/api/uncollected", delivery.next_answer, Wait),
            json_route("GET", "/api/outcome", delivery.named_outcome, Wait),
            json_route("GET", "/api/unclaimed-status", delivery.status_once_unclaimed, Wait),
            json_route("POST", "/api/questions/{id}/retrieved", inbox.mark_retrieved),
        ]

    def list_questions(self, page: _Page) -> object:
        store = self.inbox.store
        return {
            "questions": [self._row(question) for question in store.page(page.offset, page.limit)],
            "total": store.total(),
            "unanswered": store.count(Status.PENDING),
            "transcribing": store.count(Status.TRANSCRIBING),
            "newest_unanswered": store.newest(Status.PENDING),
        }

    def show_question(self, id: str) -> object:
        question, seconds = self.inbox.question(id), self.recorder.seconds
        self.inbox.unseen_failures.pop(id, None)
        return asdict(question) | {
            "repeat_has_draft": any(self.inbox.summary(each).has_draft or seconds(each) for each in question.repeats),
            "position": self.inbox.store.position(id),
            "recording_seconds": seconds(id),
        }

    async def respond(self, id: str, response: Response) -> None:
        self.inbox.respond(id, response, voice_language=await self.recorder.hand_over(id))

    async def feed(self, socket: WebSocket) -> None:
        greetings = [self.recorder.state(), self.warnings.current, *self.inbox.unseen_failures.values()]
        await feed(socket, self.inbox.events, greetings)

    def _row(self, question: Summary) -> dict[str, object]:
        has_recording = question.status is Status.PENDING and self.recorder.seconds(question.id) is not None
        return asdict(question) | {"has_recording": has_recording}
