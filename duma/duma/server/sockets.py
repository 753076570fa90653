"""The page's WebSockets. It says nothing on either, and all that counts is how long it stays."""

import asyncio
from contextlib import suppress
from typing import Final

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from duma.errors import DumaError
from duma.events import Event, Events
from duma.server.callers import cancelled_on_hang_up
from duma.voice.recorder import Recorder

# A page further behind than this is cut off. It reloads what it shows when it connects again.
_MAX_BACKLOG: Final = 1_000


async def feed(socket: WebSocket, events: Events, greetings: list[Event]) -> None:
    """Pushes events, so that the page never polls."""
    feeding = asyncio.current_task()
    backlog: asyncio.Queue[Event] = asyncio.Queue(len(greetings) + _MAX_BACKLOG)
    for greeting in greetings:
        backlog.put_nowait(greeting)

    def enqueue(event: Event) -> None:
        if not backlog.full():
            backlog.put_nowait(event)
        elif feeding:
            feeding.cancel()

    with suppress(asyncio.CancelledError, WebSocketDisconnect), events.listening(enqueue):
        await socket.accept()
        with cancelled_on_hang_up(socket):
            while True:
                await socket.send_text(msgspec.json.encode(await backlog.get()).decode())


async def record_while_connected(recorder: Recorder, socket: WebSocket) -> None:
    """The page is sent one message: `{"error": null}` once sound comes in, or else the reason."""
    await socket.accept()
    with suppress(asyncio.CancelledError, WebSocketDisconnect), cancelled_on_hang_up(socket):
        try:
            async with recorder.recording(socket.path_params["id"]) as take:
                await socket.send_json({"error": None})
                await asyncio.wait([take.ended])
        except DumaError as error:
            await socket.send_json({"error": str(error)})
        await socket.close()
