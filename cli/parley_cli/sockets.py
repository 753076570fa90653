"""A WebSocket to the relay, in typed frames."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TypeVar

import msgspec
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from parley_cli.credentials import Credentials
from parley_shared import __version__, limits, wire
from parley_shared.addresses import is_loopback
from parley_shared.timing import Timing

T = TypeVar("T")


class LinkDown(Exception):
    """The link could not be made, or was lost. `code` is the relay's close code, if it sent one."""

    def __init__(self, why: str, code: int = 0) -> None:
        super().__init__(why)
        self.code = code

    @property
    def final(self) -> bool:
        return wire.is_final(self.code)


class Socket:
    def __init__(self, connection: ClientConnection) -> None:
        self._connection = connection

    async def send(self, frame: wire.Frame) -> None:
        """A failure here shows at the next `receive`, along with the relay's reason."""
        try:
            await self._connection.send(wire.encode(frame))
        except ConnectionClosed:
            return

    async def receive(self, decoder: msgspec.json.Decoder[T]) -> T:
        """Raises LinkDown or wire.Malformed."""
        try:
            return wire.decode(decoder, await self._connection.recv(decode=False))
        except ConnectionClosed as closed:
            code, reason = (closed.rcvd.code, closed.rcvd.reason) if closed.rcvd else (0, "")
            raise LinkDown(reason or "the connection was lost", code) from None


class _ConnectWithoutRedirects(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        return exc


@asynccontextmanager
async def open_socket(credentials: Credentials, path: str, timing: Timing) -> AsyncIterator[Socket]:
    try:
        connection = await _ConnectWithoutRedirects(
            f"ws{credentials.relay.removeprefix('http')}{path}",
            additional_headers=credentials.headers,
            user_agent_header=f"parley/{__version__}",
            proxy=None if is_loopback(credentials.relay) else True,
            compression=None,
            max_size=limits.BODY_BYTES,
            open_timeout=timing.request,
            ping_interval=timing.heartbeat,
            ping_timeout=timing.heartbeat,
            close_timeout=timing.acknowledge / 3,
        )
    except InvalidStatus as error:
        raise LinkDown(f"HTTP {error.response.status_code}") from None
    except (OSError, WebSocketException, ImportError) as error:  # ImportError: a SOCKS proxy
        raise LinkDown(_describe(error)) from None
    try:
        yield Socket(connection)
    finally:
        await connection.close()


def _describe(error: Exception) -> str:
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    return "no answer" if isinstance(error, TimeoutError) else str(error)
