"""Puts the routes together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import FileResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from duma import STATIC
from duma.delivery import Delivery
from duma.inbox import Inbox
from duma.questions import MAX_REQUEST_BYTES
from duma.server.api import Api
from duma.server.guard import LocalOnly
from duma.server.long_lists import LongLists
from duma.server.mcp_requests import McpRequests
from duma.server.notification_warning import NotificationWarnings
from duma.server.tools import InboxTools
from duma.settings import Settings
from duma.voice.local import LocalTranscripts
from duma.voice.recorder import Recorder
from duma.voice.recordings import Recordings
from duma.voice.transcriber import Transcriber


def build_app(inbox: Inbox, recordings: Recordings, warnings: NotificationWarnings, settings: Settings) -> Starlette:
    local = LocalTranscripts(recordings, settings)
    transcriber = Transcriber(inbox, recordings, settings, local)
    recorder = Recorder(inbox, recordings, settings, local)
    delivery = Delivery(inbox)
    tools = InboxTools(inbox, delivery, settings.port)
    mcp = tools.streamable_http_app(
        stateless_http=True,
        json_response=True,
        max_request_body_size=MAX_REQUEST_BYTES,
        json_cancel_on_disconnect=True,
        # LocalOnly does this for every route, and is stricter about Origin.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with tools.session_manager.run(), transcriber.running():
            with inbox.events.listening(recorder.notice):
                yield

    routes = [
        Route("/mcp", McpRequests(LongLists(mcp))),
        *Api(inbox, delivery, recorder, warnings).routes(),
        Route("/", lambda _: FileResponse(STATIC / "index.html")),
        Mount("/static", StaticFiles(directory=STATIC)),
    ]
    return Starlette(routes=routes, middleware=[Middleware(LocalOnly)], lifespan=lifespan)
