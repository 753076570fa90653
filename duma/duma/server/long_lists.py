"""Sends a list of any length without holding up other calls.

The MCP SDK copies and encodes a result several times, on the event loop. For 100,000 questions that
would stop every other agent for about a second, and a thread would hold the interpreter's lock as long.
So the SDK is given a list of one placeholder. The real list is encoded a little at a time, and
`LongLists` puts it in the placeholder's place as the reply goes out.
"""

import asyncio
import json
import re
import time
import uuid
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from itertools import chain
from typing import Final, TypeVar

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

T = TypeVar("T")

_SCOPE_KEY: Final = "duma.long_list"
_WORK_PER_REST: Final = 1 / 6
_MAX_WORK_SECONDS: Final = 0.02
# A real pause. Another call takes dozens of turns of the loop, and `sleep(0)` would give it only one.
_REST_SECONDS: Final = 0.003


class _LongList:
    """A list's items, encoded twice: a result has them as JSON, and again as text inside a JSON string."""

    def __init__(self) -> None:
        self.placeholder = uuid.uuid4().hex
        self._as_json: list[bytes] = []
        self._as_text: list[bytes] = []

    def prepend(self, items: Sequence[object]) -> None:
        text = json.dumps(items, ensure_ascii=False)[1:-1] + (", " if self._as_json else "")
        self._as_json.append(text.encode())
        self._as_text.append(json.dumps(text, ensure_ascii=False)[1:-1].encode())

    def spliced_into(self, body: bytes) -> list[bytes]:
        as_json, as_text = f'"{self.placeholder}"'.encode(), f'\\"{self.placeholder}\\"'.encode()
        pieces = {as_json: self._as_json[::-1], as_text: self._as_text[::-1]}
        parts = re.split(b"(%b|%b)" % (re.escape(as_text), re.escape(as_json)), body)
        return [piece for part in parts for piece in pieces.get(part, [part])]


async def gather_list(request: Request, batches: Iterator[Sequence[object]]) -> Sequence[object]:
    """What to put in a tool's result. The batches start from the list's end, and none is empty."""
    last = next(batches, [])
    before_last = next(batches, None)
    if before_last is None:
        return last
    long_list = _LongList()
    async for batch in _paced(chain([last, before_last], batches)):
        long_list.prepend(batch)
    request.scope[_SCOPE_KEY] = long_list
    return [long_list.placeholder]


class LongLists:
    """Middleware that completes the reply to a call that used `gather_list`. Such a reply has one body."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start: Message = {}

        async def send_spliced(message: Message) -> None:
            if _SCOPE_KEY not in scope:
                await send(message)
            elif message["type"] == "http.response.start":
                start.update(message)
            else:
                pieces = scope.pop(_SCOPE_KEY).spliced_into(message["body"])
                MutableHeaders(scope=start)["content-length"] = str(sum(map(len, pieces)))
                await send(start)
                async for piece in _paced(pieces):
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
                await send({"type": "http.response.body"})

        await self._app(scope, receive, send_spliced)


async def _paced(items: Iterable[T]) -> AsyncIterator[T]:
    """After each rest, works for a share of the time that it really took, so that a busy machine still gets on."""
    work_until = 0.0
    for item in items:
        yield item
        if (paused_at := time.perf_counter()) > work_until:
            await asyncio.sleep(_REST_SECONDS)
            now = time.perf_counter()
            work_until = now + min((now - paused_at) * _WORK_PER_REST, _MAX_WORK_SECONDS)
