"""`GET /_mock/events`: changes as server-sent events, for the DM page and the Python client."""

from contextlib import suppress

import msgspec
from aiohttp import web

from mockdiscord.discord import Discord
from mockdiscord.errors import ControlError
from mockdiscord.model import MessageEvent, UserEvent

HISTORY_PEOPLE = 12
HISTORY_MESSAGES = 100


async def events(discord: Discord, request: web.Request) -> web.StreamResponse:
    """`user`, which may repeat, narrows the stream. `history` opens it with the present state."""
    try:
        users = [discord.user(user) for user in request.query.getall("user", [])]
    except ControlError as error:
        return web.json_response({"error": str(error)}, status=400)
    stream = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-store"})
    with discord.feed.listen({user.id for user in users}) as listener, suppress(ConnectionError):
        if "history" in request.query:
            for user in users or discord.people.newest(HISTORY_PEOPLE):
                listener.put_nowait(UserEvent(user))
                for message in discord.dms.of(user)[-HISTORY_MESSAGES:]:
                    listener.put_nowait(MessageEvent("created", message))
        await stream.prepare(request)  # Once the reader has the headers, it misses nothing.
        await stream.write(b": listening\n\n")
        while event := await listener.get():
            await stream.write(b"data: " + msgspec.json.encode(event) + b"\n\n")
    return stream
