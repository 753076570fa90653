"""The second floor: as the first, but it checks one signature and makes one durable commit before it forwards.

No relay that keeps Parley's promises can do less for a press. Usage: durable_floor.py PORT PUBLIC_KEY DATABASE
"""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiosqlite
from nacl.signing import VerifyKey
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response

from bench.speed import floor


@asynccontextmanager
async def lifespan(_: Starlette) -> AsyncIterator[dict[str, object]]:
    async with aiosqlite.connect(sys.argv[3], isolation_level=None) as database:
        await database.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
               CREATE TABLE presses (total INTEGER); INSERT INTO presses VALUES (0)"""
        )
        yield {"database": database, "key": VerifyKey(bytes.fromhex(sys.argv[2]))}


async def publish(request: Request) -> Response:
    signed = request.headers["x-signature-timestamp"].encode() + await request.body()
    request.state.key.verify(signed, bytes.fromhex(request.headers["x-signature-ed25519"]))
    await request.state.database.execute_fetchall("UPDATE presses SET total = total + 1")
    return await floor.publish(request)


if __name__ == "__main__":
    floor.serve(Starlette(routes=floor.routes(publish), lifespan=lifespan))
