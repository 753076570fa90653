"""Makes a REST route of a plain function: reads the request, and answers with JSON or an error."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext
from inspect import isawaitable
from typing import Final

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from duma.errors import Conflict, DumaError, NotFound, Refused
from duma.questions import MAX_REQUEST_BYTES
from duma.server.callers import cancelled_on_hang_up

_STATUS_CODES: Final[dict[type[DumaError], int]] = {Refused: 422, NotFound: 404, Conflict: 409}


def json_route(method: str, path: str, handler: Callable[..., object], takes: type | None = None) -> Route:
    """`handler` gets the path's parameters, and then the query or body as a `takes`. If it gives None, that is 204."""

    async def call(request: Request) -> object:
        given = [await _read(request, takes)] if takes else []
        result = handler(*request.path_params.values(), *given)
        if not isawaitable(result):
            return result
        # A wait ends with its caller, but a change is seen through.
        with cancelled_on_hang_up(request) if method == "GET" else nullcontext():
            return await result

    async def endpoint(request: Request) -> Response:
        try:
            value, status = await call(request), 200
        except DumaError as error:
            value, status = {"error": str(error)}, _STATUS_CODES.get(type(error), 503)
        except (asyncio.CancelledError, ClientDisconnect):  # The caller has left, or it was holding up a quit.
            value, status = {"error": "Duma is quitting. Start it, then try again."}, 503
        if value is None:
            return Response(status_code=204)
        return Response(msgspec.json.encode(value), status, media_type="application/json")

    return Route(path, endpoint, methods=[method])


async def read_bytes(request: Request) -> bytes | None:
    """None if it is too large. It is read to its end even so, or a client that still writes would miss the reply."""
    body = bytearray()
    async for chunk in request.stream():
        if len(body) <= MAX_REQUEST_BYTES:
            body += chunk
    return bytes(body) if len(body) <= MAX_REQUEST_BYTES else None


async def _read(request: Request, shape: type) -> object:
    if (body := await read_bytes(request)) is None:
        raise Refused(f"The request is over the limit of {MAX_REQUEST_BYTES:,} bytes. Shorten the text.")
    try:
        if request.method in ("GET", "HEAD"):
            return msgspec.convert(dict(request.query_params), shape, strict=False)
        return msgspec.json.decode(body, type=shape)
    except (ValueError, RecursionError) as error:
        raise Refused(f"The request is not valid: {error}.") from None
