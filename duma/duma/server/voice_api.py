"""The routes behind the page's recorder."""

from msgspec import Struct
from starlette.requests import Request
from starlette.routing import BaseRoute, Route

from duma.inbox import Inbox
from duma.server.json_routes import as_json, read_body
from duma.voice.recorder import Recorder


class _Language(Struct):
    language: str


class VoiceApi:
    """Each handler answers 204, and pages learn the new state from the event feed."""

    def __init__(self, inbox: Inbox, recorder: Recorder) -> None:
        self._inbox = inbox
        self._recorder = recorder

    def routes(self) -> list[BaseRoute]:
        table = [
            ("POST", "/api/questions/{id}/recording/start", self.start_recording),
            ("POST", "/api/questions/{id}/recording/stop", self.stop_recording),
            ("DELETE", "/api/questions/{id}/recording", self.discard_recording),
            ("PUT", "/api/language", self.choose_language),
        ]
        return [Route(path, as_json(handler), methods=[method]) for method, path, handler in table]

    async def start_recording(self, request: Request) -> None:
        await self._recorder.start(request.path_params["id"])

    async def stop_recording(self, request: Request) -> None:
        await self._recorder.stop(self._inbox.summary(request.path_params["id"]).id)

    async def discard_recording(self, request: Request) -> None:
        self._recorder.discard(request.path_params["id"])

    async def choose_language(self, request: Request) -> None:
        self._recorder.choose_language((await read_body(request, _Language)).language)
