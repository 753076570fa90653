"""Whether someone who began a wait is still there."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from starlette.requests import Request
from starlette.websockets import WebSocket


@contextmanager
def cancelled_on_hang_up(connection: Request | WebSocket) -> Iterator[None]:
    """Cancels the current task if the client leaves during the block."""
    handler = asyncio.current_task()
    assert handler

    async def watch() -> None:
        while (await connection.receive())["type"] not in ("http.disconnect", "websocket.disconnect"):
            pass
        handler.cancel()

    watcher = asyncio.create_task(watch())
    try:
        yield
    finally:
        watcher.cancel()


class Callers:
    """MCP middleware that knows which calls are under way and have not been cancelled.

    The SDK cancels a 2026-07-28 call whose connection drops. An older client's call runs on, whether
    it hangs up or sends a cancellation, and would mark as retrieved an answer that nobody saw.
    """

    def __init__(self) -> None:
        self._call_ids: dict[Request | None, object] = {}

    async def is_listening(self, request: Request) -> bool:
        return request in self._call_ids and not await request.is_disconnected()

    async def __call__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        if ctx.method == "notifications/cancelled" and ctx.params:
            # Without sessions, two agents may be using the same request id. A caller wrongly
            # taken to have left still gets its answer, which merely stays uncollected.
            self._call_ids = {call: id for call, id in self._call_ids.items() if id != ctx.params.get("requestId")}
        self._call_ids[ctx.request] = ctx.request_id
        try:
            return await call_next(ctx)
        finally:
            self._call_ids.pop(ctx.request, None)
