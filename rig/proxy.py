"""A network that can fail: a TCP proxy on loopback, with the switches of a cable and a load balancer."""

import asyncio
import random
from collections.abc import Sequence
from contextlib import suppress
from typing import Self


class Proxy:
    def __init__(self, targets: Sequence[int], rng: random.Random | None = None) -> None:
        """Each connection goes to the first of the ports `targets` that answers; with `rng`, in random order."""
        self.targets = list(targets)
        self._rng = rng
        self._refusing = False
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._links: set[asyncio.Task[object]] = set()

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port: int = self._server.sockets[0].getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        self.cut()
        if self._links:
            await asyncio.wait(self._links)

    def cut(self) -> None:
        """Breaks every connection, and every new one until `mend`."""
        self._refusing = True
        for link in self._links:
            link.cancel()

    def freeze(self) -> None:
        """Passes nothing on, and tells neither end, until `mend`."""
        self._flowing.clear()

    def mend(self) -> None:
        self._refusing = False
        self._flowing.set()

    def passing(self, data: bytes) -> None:
        """Lets a subclass see each chunk that goes through, in either direction."""

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        link = asyncio.create_task(self._link(reader, writer))
        self._links.add(link)
        link.add_done_callback(self._links.discard)
        link.add_done_callback(lambda _: writer.close())

    async def _link(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ports = self._rng.sample(self.targets, len(self.targets)) if self._rng else self.targets
        for port in [] if self._refusing else ports:
            try:
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            except OSError:
                continue
            try:
                await asyncio.gather(self._pump(reader, far_writer), self._pump(far_reader, writer))
            finally:
                far_writer.close()
            return

    async def _pump(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await reader.read(65_536):
                await self._flowing.wait()
                if writer.is_closing():
                    return
                self.passing(data)
                writer.write(data)
                await writer.drain()
        await self._flowing.wait()
        writer.close()
