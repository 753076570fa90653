"""The ASGI application."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from parley_relay.bus import BusDown
from parley_relay.errors import Refusal
from parley_relay.relay import Relay
from parley_relay.web import api, discord, invite_page, sockets
from parley_relay.web.http import json_response, relay_of
from parley_shared.api import Problem


async def healthz(request: Request) -> Response:
    return json_response({"status": "ok"})


async def readyz(request: Request) -> Response:
    relay = relay_of(request)
    if relay.stopping:
        raise Refusal("stopping", "This node is shutting down.", 503)
    if not relay.services.bus.up:
        raise BusDown
    await relay.services.store.database.read("SELECT 1 FROM migrations")
    return json_response({"status": "ready"})


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = Refusal("no_such_route", f"{error.detail}. This is a Parley relay; see SPEC.md.", error.status_code)
    if not isinstance(error, Refusal):
        error = Refusal("internal", "The relay had a fault. Try again, and tell its operator if this lasts.", 500)
    return json_response(Problem(str(error.code), error.message), error.status)


def create_app(relay: Relay) -> Starlette:
    app = Starlette(
        routes=[
            *discord.ROUTES,
            *sockets.ROUTES,
            *api.ROUTES,
            *invite_page.ROUTES,
            Route("/healthz", healthz),
            Route("/readyz", readyz),
        ],
        exception_handlers=dict.fromkeys((Refusal, HTTPException, Exception), _refuse),
    )
    app.state.relay = relay
    return app
