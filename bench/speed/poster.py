"""The least HTTP client that will do, so that a timing is the server's and not the client's."""

import asyncio
import re
import time
from collections.abc import Mapping
from typing import Final

from nacl.signing import SigningKey

_KEY: Final = SigningKey.generate()
PUBLIC_KEY: Final = bytes(_KEY.verify_key).hex()
_REUSE_SECONDS: Final = 30  # well short of the moment at which a server closes an idle connection


class Poster:
    """Sends ready-made requests to one port, over connections that it keeps open."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter, float]] = []

    @staticmethod
    def request(path: str, body: bytes, headers: Mapping[str, str]) -> bytes:
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n{lines}\r\n".encode() + body

    @staticmethod
    def signed(path: str, body: bytes) -> bytes:
        """A request signed in Discord's way, which PUBLIC_KEY verifies."""
        timestamp = str(int(time.time()))
        signature = _KEY.sign(timestamp.encode() + body).signature.hex()
        return Poster.request(path, body, {"X-Signature-Ed25519": signature, "X-Signature-Timestamp": timestamp})

    async def send(self, request: bytes) -> bytes:
        while self._idle and (self._idle[-1][0].at_eof() or time.monotonic() > self._idle[-1][2] + _REUSE_SECONDS):
            self._idle.pop()[1].close()
        reader, writer = self._idle.pop()[:2] if self._idle else await asyncio.open_connection("127.0.0.1", self._port)
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", head, re.IGNORECASE)
        if not (length and head.startswith(b"HTTP/1.1 200")):
            raise RuntimeError(f"Unexpected response: {head!r}")
        body = await reader.readexactly(int(length[1]))
        self._idle.append((reader, writer, time.monotonic()))
        return body

    def close(self) -> None:
        for _, writer, _ in self._idle:
            writer.close()
