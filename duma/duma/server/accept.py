"""In HTTP, a request with no Accept header accepts anything. The MCP SDK would refuse it with 406."""

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Receive, Scope, Send


class DefaultAccept:
    """Middleware that fills in the missing header."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = MutableHeaders(scope=scope)
            headers["accept"] = ", ".join(headers.getlist("accept")) or "*/*"
        await self._app(scope, receive, send)
