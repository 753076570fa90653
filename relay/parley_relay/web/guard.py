"""Cuts off a WebSocket client that floods or never reads, below the level that an ASGI application can see."""

import asyncio
from typing import Final

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

_UNREAD_BYTES: Final = 2 * 1_024 * 1_024  # more than a responder's full load of offers
_SLICE_BYTES: Final = 2_048
_BUDGET_PER_SECOND: Final = 2_000  # a frame costs one, pings included, and so does each slice


class GuardedWebSocket(WebSocketsSansIOProtocol):
    _second = 0
    _spent = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.transport.set_write_buffer_limits(_UNREAD_BYTES)

    def pause_writing(self) -> None:
        self.transport.abort()

    def keepalive_timeout(self) -> None:
        super().keepalive_timeout()
        self.transport.abort()  # a polite close would wait for the dead peer to read

    def data_received(self, data: bytes) -> None:
        if (second := int(self.loop.time())) != self._second:
            self._second, self._spent = second, 0
        for start in range(0, len(data), _SLICE_BYTES):
            if self._spent > _BUDGET_PER_SECOND:
                self.transport.abort()
            if self.transport.is_closing():
                return
            self._spent += 1
            super().data_received(data[start : start + _SLICE_BYTES])

    def handle_events(self) -> None:
        self._spent += len(self.conn.events)
        super().handle_events()
