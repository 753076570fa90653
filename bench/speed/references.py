"""The servers to compare with. Each takes a POST to /TOPIC and passes it to the WebSocket at /TOPIC/ws."""

import asyncio
import os
import shutil
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Final

from websockets.asyncio.client import ClientConnection, connect

from bench.speed.poster import PUBLIC_KEY, Poster
from rig.ports import free_port
from rig.process import PATIENCE, Process

_MESSAGE: Final = Poster.signed("/timed", b"x" * 500)


class Reference:
    """One running server, with a subscriber to time deliveries to."""

    def __init__(self, process: Process, port: int, subscriber: ClientConnection) -> None:
        self.process = process
        self.url = f"ws://127.0.0.1:{port}"
        self.poster = Poster(port)
        self._subscriber = subscriber

    async def deliver(self) -> float:
        """Seconds from publishing to delivery."""
        began = time.perf_counter()
        posting = asyncio.create_task(self.poster.send(_MESSAGE))
        while "xxx" not in str(await self._subscriber.recv()):
            pass
        took = time.perf_counter() - began
        await posting
        return took


def available() -> list[str]:
    return ["floor", "durable_floor", *(["ntfy"] if shutil.which("ntfy") else [])]


@asynccontextmanager
async def running(name: str) -> AsyncIterator[Reference]:
    port = free_port()
    ntfy = [
        *("ntfy", "serve", "--config", os.devnull, "--listen-http", f"127.0.0.1:{port}", "--log-level", "warn"),
        *("--cache-duration", "0", "--global-topic-limit", "100000", "--visitor-subscription-limit", "100000"),
        *("--visitor-request-limit-exempt-hosts", "127.0.0.1", "--visitor-request-limit-burst", "1000000"),
    ]
    folder = tempfile.TemporaryDirectory(prefix="parley-load-")  # on the same disk as the relay's database
    floor = [sys.executable, "-m", f"bench.speed.{name}", str(port), PUBLIC_KEY, f"{folder.name}/floor.db"]
    process = Process(ntfy if name == "ntfy" else floor)
    try:
        reference = Reference(process, port, subscriber := await _subscribe(port))
        try:
            await reference.deliver()
            yield reference
        finally:
            reference.poster.close()
            subscriber.transport.abort()
    finally:
        process.kill()
        folder.cleanup()


async def _subscribe(port: int) -> ClientConnection:
    async with asyncio.timeout(PATIENCE):
        while True:
            try:
                subscriber = await connect(f"ws://127.0.0.1:{port}/timed/ws", proxy=None, compression=None)
            except OSError:
                await asyncio.sleep(0.05)
            else:
                await subscriber.recv()
                return subscriber
