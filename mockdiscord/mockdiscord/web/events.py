"""`GET /_mock/events`: changes as server-sent events, for the DM page and the Python client."""

from collections.abc import AsyncIterator

import msgspec
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from mockdiscord.discord import Discord
from mockdiscord.errors import ControlError
from mockdiscord.feed import Event
from mockdiscord.model import MessageEvent, User, UserEvent
from mockdiscord.web.responses import json_response

HISTORY_PEOPLE = 12
HISTORY_MESSAGES = 100


async def events(discord: Discord, request: Request) -> Response:
    """`user`, which may repeat, narrows the stream. `history` opens it with the present state."""
    try:
        users = [discord.people.find(user) for user in request.query_params.getlist("user")]
    except ControlError as error:
        return json_response({"error": str(error)}, 400)
    stream = _stream(discord, users, with_history="history" in request.query_params)
    return StreamingResponse(stream, media_type="text/event-stream", headers={"Cache-Control": "no-store"})


async def _stream(discord: Discord, users: list[User], *, with_history: bool) -> AsyncIterator[bytes]:
    with discord.feed.listen(*(user.id for user in users)) as listener:
        history: list[Event] = []
        if with_history:
            for user in users or discord.people.newest(HISTORY_PEOPLE):
                history.append(UserEvent(user))
                history += [MessageEvent("created", each) for each in discord.dms.of(user)[-HISTORY_MESSAGES:]]
        yield b": listening\n\n" + b"".join(map(_frame, history))
        while event := await listener.get():
            yield _frame(event)


def _frame(event: Event) -> bytes:
    return b"data: " + msgspec.json.encode(event) + b"\n\n"
