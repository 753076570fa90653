"""Sends a list of any length without holding up other calls.

The MCP SDK copies and encodes a result several times, on the event loop. For 100,000 questions that
would stop every other agent for about a second, and a thread would hold the interpreter's lock as long.
So SQLite encodes the list, the SDK is given a placeholder, and `LongLists` swaps the two as the reply goes out.
"""

import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

from starlette.concurrency import iterate_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_PLACEHOLDER: Final = uuid.uuid4().hex
_PIECE_BYTES: Final = 64 * 1024


def placeholder_for(encoded_list: bytes, request: Request) -> str:
    request.scope[_PLACEHOLDER] = encoded_list
    return _PLACEHOLDER


@dataclass(frozen=True)
class LongLists:
    """Middleware that completes the reply to a call that used `placeholder_for`. Such a reply has one body."""

    sdk: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_spliced(message: Message) -> None:
            if _PLACEHOLDER in scope and message["type"] == "http.response.start":
                del MutableHeaders(scope=message)["content-length"]
            elif _PLACEHOLDER in scope:
                # Other calls get their turn while a thread cuts each piece.
                async for piece in iterate_in_threadpool(_spliced(message["body"], scope.pop(_PLACEHOLDER))):
                    await send({**message, "body": piece, "more_body": True})
                message["body"] = b""
            await send(message)

        await self.sdk(scope, receive, send_spliced)


def _spliced(reply: bytes, encoded_list: bytes) -> Iterator[bytes]:
    """A result has the list twice: as JSON, and as text inside a JSON string."""
    as_json, as_text = f'"{_PLACEHOLDER}"'.encode(), f'\\"{_PLACEHOLDER}\\"'.encode()
    for part in re.split(b"(%b|%b)" % (re.escape(as_text), as_json), reply):
        if part not in (as_json, as_text):
            yield part
            continue
        for start in range(0, len(encoded_list), _PIECE_BYTES):
            piece = encoded_list[start : start + _PIECE_BYTES]
            yield piece if part == as_json else piece.replace(b"\\", b"\\\\").replace(b'"', b'\\"')
