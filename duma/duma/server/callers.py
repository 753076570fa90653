"""Whether an agent that began a wait is still there to get the answer.

The SDK cancels a 2026-07-28 call whose connection drops. An older client's call runs on, whether
it hangs up or sends a cancellation, and would mark as retrieved an answer that nobody saw.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from starlette.requests import Request


@dataclass(eq=False)
class Caller:
    """The agent at the other end of one request."""

    context: ServerRequestContext[Any, Request]
    cancelled: bool = False

    async def is_listening(self) -> bool:
        request = self.context.request
        return not self.cancelled and not (request and await request.is_disconnected())


class Callers:
    """MCP middleware that notes cancellations."""

    def __init__(self) -> None:
        self._waiting: set[Caller] = set()

    @contextmanager
    def track(self, context: ServerRequestContext[Any, Request]) -> Iterator[Caller]:
        caller = Caller(context)
        self._waiting.add(caller)
        try:
            yield caller
        finally:
            self._waiting.remove(caller)

    async def __call__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        if ctx.method == "notifications/cancelled" and ctx.params:
            # Without sessions, two agents may be using the same request id. A caller wrongly
            # taken to have left still gets its answer, which merely stays uncollected.
            for caller in self._waiting:
                caller.cancelled |= caller.context.request_id == ctx.params.get("requestId")
        return await call_next(ctx)
