"""The servers to compare with. Both take a POST to /TOPIC and pass it to the WebSocket at /TOPIC/ws."""

import asyncio
import os
import shutil
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Final

from websockets.asyncio.client import ClientConnection, connect

from bench.speed.poster import Poster
from rig.ports import free_port
from rig.process import PATIENCE, Process

_MESSAGE: Final = Poster.request("/timed", b"x" * 500, {})


class Reference:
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
    return ["floor", "ntfy"] if shutil.which("ntfy") else ["floor"]


@asynccontextmanager
async def running(name: str) -> AsyncIterator[Reference]:
    port = free_port()
    ntfy = [
        *("ntfy", "serve", "--config", os.devnull, "--listen-http", f"127.0.0.1:{port}", "--log-level", "warn"),
        *("--cache-duration", "0", "--global-topic-limit", "100000", "--visitor-subscription-limit", "100000"),
        *("--visitor-request-limit-exempt-hosts", "127.0.0.1", "--visitor-request-limit-burst", "1000000"),
    ]
    process = Process(ntfy if name == "ntfy" else [sys.executable, "-m", "bench.speed.floor", str(port)])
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
