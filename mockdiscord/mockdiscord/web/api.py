"""What every call to Discord's API passes through: the record, authentication, rate limits and faults."""

import asyncio
import re
from functools import partial

import msgspec
from aiohttp import web

from mockdiscord.discord import Discord
from mockdiscord.errors import DiscordError
from mockdiscord.web.call import Call
from mockdiscord.web.operations import ROUTES, Handler

MAX_BODY = 25 * 1024 * 1024
USER_AGENT = re.compile(r"DiscordBot \(\S+, ?[^\s)]+\)")


def api_routes(discord: Discord) -> list[web.RouteDef]:
    known = [web.route(verb, f"/api{path}", partial(_receive, discord, handler)) for verb, path, handler in ROUTES]
    return [*known, web.route("*", "/api/{path:.*}", partial(_unknown, discord))]


async def _receive(discord: Discord, handler: Handler, request: web.Request) -> web.Response:
    try:
        call = Call(discord, request, await request.read())
    except web.HTTPRequestEntityTooLarge:
        return _refuse(discord, DiscordError(413, 40005, violation="The request is over 25 MiB"), handler.__name__)
    return await asyncio.shield(_serve(handler, call))  # A call goes ahead even if the app hangs up.


async def _unknown(discord: Discord, request: web.Request) -> web.Response:
    return _refuse(discord, DiscordError(404, violation=f"No such route: {request.method} {request.path}"), "unknown")


async def _serve(handler: Handler, call: Call) -> web.Response:
    operation, discord, user_id = handler.__name__, call.discord, call.concerns()
    record = discord.journal.record(operation, user_id, call.json)
    bucket_headers: dict[str, str] = {}
    try:
        _authenticate(operation, call)
        if call.credential("Bot"):
            channel_id = call.request.match_info.get("channel_id") if user_id else None
            discord.limiter.admit(operation, channel_id, bucket_headers)
        if armed := next((f for f in discord.faults.values() if f.matches(operation, user_id, call.body)), None):
            call.json = armed.altered(call.json)
            response = await armed.apply(partial(_perform, handler, call))
        else:
            response = await _perform(handler, call)
    except DiscordError as error:
        response = _refuse(discord, error, operation, user_id)
    response.headers.update(bucket_headers)
    record.status = response.status
    return response


def _authenticate(operation: str, call: Call) -> None:
    if not USER_AGENT.match(call.request.headers.get("user-agent", "")):
        raise DiscordError(403, 40333, violation="User-Agent must be `DiscordBot (<url>, <version>)`")
    if operation.startswith("oauth2_"):
        call.check_client()
    elif operation == "get_my_user" and call.credential("Bearer"):
        return
    elif call.credential("Bot") != call.discord.app.bot_token:
        raise DiscordError(401, violation="The bot token is missing or wrong")


async def _perform(handler: Handler, call: Call) -> web.Response:
    content = await handler(call)
    return web.Response(status=204) if content is None else web.json_response(body=msgspec.json.encode(content))


def _refuse(discord: Discord, error: DiscordError, operation: str, user_id: str | None = None) -> web.Response:
    if error.violation:
        discord.journal.add_violation(operation, user_id, error.violation)
    if error.status == 429:
        discord.journal.count("rate_limited", user_id)
    return web.json_response(body=msgspec.json.encode(error.body), status=error.status, headers=error.headers)
