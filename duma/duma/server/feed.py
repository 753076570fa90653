"""Pushes events to a page over a WebSocket, so that the page never polls."""

import asyncio
from contextlib import suppress
from typing import Final

import anyio
import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from duma.events import Event, Events

# A page further behind than this is cut off. It reloads what it shows when it connects again.
_MAX_BACKLOG: Final = 1_000


async def feed(socket: WebSocket, events: Events, greetings: list[Event]) -> None:
    backlog: asyncio.Queue[Event] = asyncio.Queue(len(greetings) + _MAX_BACKLOG)
    for greeting in greetings:
        backlog.put_nowait(greeting)

    def enqueue(event: Event) -> None:
        if backlog.full():
            tasks.cancel_scope.cancel()
        else:
            backlog.put_nowait(event)

    async def forward() -> None:
        with suppress(WebSocketDisconnect):
            while True:
                await socket.send_text(msgspec.json.encode(await backlog.get()).decode())

    async with anyio.create_task_group() as tasks:
        with events.listening(enqueue):
            await socket.accept()
            tasks.start_soon(forward)
            await socket.receive()  # The page says nothing, so this returns when it leaves.
            tasks.cancel_scope.cancel()
