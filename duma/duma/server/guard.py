"""Keeps web pages out. Local programs are trusted, but a browser will call any address for any site."""

import re
from typing import Final

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from duma.loopback import is_loopback

_HOST: Final = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:]+)\]|(?P<name>[a-z0-9.]+))(?::\d+)?")

_RESPONSE_HEADERS: Final = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
        " base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class LocalOnly:
    """ASGI middleware that refuses a request made for another site, or under another host name."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (refusal := _refusal(Headers(scope=scope))):
            app = refusal if scope["type"] == "http" else WebSocketClose()
        await app(scope, receive, send_with_headers)


def _refusal(headers: Headers) -> Response | None:
    # Any port will do, so that the page works through a forwarded one.
    host = ",".join(headers.getlist("host")).lower()
    parts = _HOST.fullmatch(host)
    if not (parts and is_loopback(parts["ipv6"] or parts["name"])):
        return JSONResponse({"error": "Duma answers only to a loopback name, such as 127.0.0.1."}, 421)
    if any(origin.lower() != f"http://{host}" for origin in headers.getlist("origin")):
        return JSONResponse({"error": "Duma answers only its own page. Open it at its own address."}, 403)
    return None
