"""A client that speaks the wire protocol by hand, to say what the real CLI never would."""

import asyncio
import json
import secrets
from contextlib import suppress

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed


class Wire:
    def __init__(self, connection):
        self.connection = connection

    @classmethod
    async def open(cls, person, path, headers=None):
        url = person.login.relay.replace("http", "ws") + path
        headers = person.login.headers if headers is None else headers
        connection = await connect(url, additional_headers=headers, proxy=None, compression=None)
        person.world.stack.callback(connection.transport.abort)
        return cls(connection)

    @classmethod
    async def ask(cls, asker, owner, question="Which editor?", **fields):
        wire = await cls.open(asker, "/v1/ask")
        wire.id = fields.pop("id", secrets.token_hex(16))
        await wire.send(
            "ask", **{"version": 1, "id": wire.id, "to": owner.name, "timeout": 600, **fields}, question=question
        )
        return wire

    @classmethod
    async def listen(cls, owner, **fields):
        wire = await cls.open(owner, "/v1/listen")
        await wire.send("hello", **{"version": 1, "responder": secrets.token_hex(16), "displace": True, **fields})
        await wire.until("welcome")
        return wire

    async def send(self, kind, **fields):
        await self.connection.send(json.dumps({"type": kind, **fields}))

    async def next(self):
        return json.loads(await self.connection.recv())

    async def until(self, kind):
        while (frame := await self.next())["type"] != kind:
            pass
        return frame

    async def reaches(self, stage):
        while (frame := await self.next()).get("stage") != stage:
            assert frame["type"] == "progress", frame

    async def accept(self, **fields):
        """Takes the next offer, and gives its key."""
        key = (await self.until("offer"))["ask"]
        await self.send("accepted", ask=key, **fields)
        return key

    async def closed(self):
        """The relay's close frame, or None if it just cut the connection."""
        with pytest.raises(ConnectionClosed) as closed:
            await self.until("never")
        return closed.value.rcvd


async def accept_every_ask(owner, **hello):
    """Puts them online, with a responder that never drafts."""
    responder = await Wire.listen(owner, **hello)

    async def accept():
        with suppress(ConnectionClosed):
            while True:
                await responder.accept()

    owner.world.stack.callback(asyncio.create_task(accept()).cancel)
