"""Puts the surfaces together."""

from functools import partial
from pathlib import Path

from aiohttp import web

from mockdiscord.discord import Discord
from mockdiscord.web.api import MAX_BODY, api_routes
from mockdiscord.web.consent import consent
from mockdiscord.web.control import control_routes
from mockdiscord.web.events import events
from mockdiscord.web.same_site import same_site_only

STATIC = Path(__file__).with_name("static")


def create_app(discord: Discord) -> web.Application:
    app = web.Application(middlewares=[same_site_only], client_max_size=MAX_BODY)
    app.add_routes([*api_routes(discord), *control_routes(discord)])
    app.router.add_get("/_mock/events", partial(events, discord))
    app.router.add_route("*", "/oauth2/authorize", partial(consent, discord))
    app.router.add_get("/", _page)
    app.router.add_static("/static", STATIC)
    return app


async def _page(request: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")
