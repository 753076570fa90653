"""The routes behind the page's recorder."""

import asyncio
from contextlib import suppress

from msgspec import Struct
from starlette.requests import Request
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from duma.errors import DumaError
from duma.inbox import Inbox
from duma.server.json_routes import as_json, read_body
from duma.voice.recorder import Recorder


class _Language(Struct):
    language: str


class VoiceApi:
    """Each HTTP handler answers 204, and pages learn the new state from the event feed."""

    def __init__(self, inbox: Inbox, recorder: Recorder) -> None:
        self._inbox = inbox
        self._recorder = recorder

    def routes(self) -> list[BaseRoute]:
        table = [
            ("POST", "/api/questions/{id}/recording/start", self.start_recording),
            ("POST", "/api/questions/{id}/recording/stop", self.stop_recording),
            ("POST", "/api/questions/{id}/recording/preview", self.preview_recording),
            ("DELETE", "/api/questions/{id}/recording", self.discard_recording),
            ("PUT", "/api/language", self.choose_language),
        ]
        return [
            WebSocketRoute("/api/questions/{id}/recording", self.record_while_connected),
            *(Route(path, as_json(handler), methods=[method]) for method, path, handler in table),
        ]

    async def record_while_connected(self, socket: WebSocket) -> None:
        """How the page records. It is sent one message: `{"error": null}` once sound comes in, or else the reason."""
        await socket.accept()
        left = asyncio.create_task(socket.receive())  # The page says nothing, so this ends when it leaves.
        starting = asyncio.create_task(self._recorder.start(socket.path_params["id"]))
        left.add_done_callback(lambda _: starting.cancel())
        with suppress(asyncio.CancelledError, WebSocketDisconnect):
            try:
                take = await starting
            except DumaError as error:
                await socket.send_json({"error": str(error)})
            else:
                left.add_done_callback(lambda _: self._recorder.interrupt(take))
                await socket.send_json({"error": None})
                await asyncio.wait([take.ended])
            if not left.done():
                await socket.close()
        left.cancel()

    async def start_recording(self, request: Request) -> None:
        """Version 0.1's route. The page uses `record_while_connected`."""
        await self._recorder.start(request.path_params["id"])

    async def stop_recording(self, request: Request) -> None:
        await self._recorder.stop(self._inbox.summary(request.path_params["id"]).id)

    async def preview_recording(self, request: Request) -> None:
        self._recorder.preview(request.path_params["id"])

    async def discard_recording(self, request: Request) -> None:
        self._recorder.discard(request.path_params["id"])

    async def choose_language(self, request: Request) -> None:
        self._recorder.choose_language((await read_body(request, _Language)).language)
