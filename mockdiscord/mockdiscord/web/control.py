"""The control API. `POST /_mock/NAME` calls the method NAME, with the keys of the JSON body as its arguments."""

import asyncio
import inspect
from collections.abc import Callable

import msgspec
from aiohttp import web
from msgspec.structs import asdict

from mockdiscord.discord import Discord
from mockdiscord.errors import ControlError
from mockdiscord.interactions import Interactions


def control_routes(discord: Discord) -> list[web.RouteDef]:
    return [
        _route(method)
        for commands in (discord, Interactions(discord))
        for name, method in inspect.getmembers(commands, inspect.ismethod)
        if not name.startswith("_")
    ]


def _route(method: Callable[..., object]) -> web.RouteDef:
    fields = [
        (each.name, each.annotation, msgspec.NODEFAULT if each.default is each.empty else each.default)
        for each in inspect.signature(method).parameters.values()
    ]
    arguments = msgspec.defstruct(method.__name__, fields, forbid_unknown_fields=True)

    async def serve(request: web.Request) -> web.Response:
        try:
            answer = method(**asdict(msgspec.json.decode(await request.read() or b"{}", type=arguments)))
            if inspect.isawaitable(answer):
                answer = await asyncio.shield(answer)  # A press goes ahead even if its phone hangs up.
            return web.json_response(body=msgspec.json.encode(answer))
        except (ControlError, ValueError) as error:
            return web.json_response({"error": str(error)}, status=400)
        except TimeoutError as error:
            return web.json_response({"error": str(error)}, status=408)

    return web.post(f"/_mock/{method.__name__}", serve)
