"""The one way out of the sandbox: an HTTP proxy for the listed hosts, and a forwarder for listed loopback ports.

A connection is tied to one host by its first request. After that its bytes are only copied, so a later request on
it cannot reach another. A name that is not listed is never looked up.
"""

import asyncio
import logging
import re
import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import closing, suppress
from typing import Final
from urllib.parse import urlsplit

from parley_cli.base.hosts import Host
from parley_shared import network

log = logging.getLogger(__name__)

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Dial = Callable[[], Awaitable[Streams]]

_MOST_CONNECTIONS: Final = 64
_MOST_LOGGED: Final = 20  # the handler chooses the names, and could fill the log with them
_GATEWAY_ONLY: Final = "only the gateway may reach. It must use the base URL in its variables"
_REQUEST_LINE: Final = re.compile(r"([A-Z]+) (\S+) (HTTP/1\.[01])")


class SandboxProxy:
    """Connects one run of a handler to the hosts that its owner listed, and refuses all others.

    A host in `stand_ins` is allowed too, but its connections go to its stand-in, and never reach the host itself.
    `outside` holds the owner's own proxy variables, if there are any. `closed` changes only what the log says.
    """

    def __init__(
        self,
        hosts: Sequence[Host],
        stand_ins: Mapping[Host, Dial],
        outside: Mapping[str, str],
        seconds: float,
        closed: Sequence[Host] = (),
    ) -> None:
        self._closed = closed
        self._listed = {(host.address, host.port): host for host in (*hosts, *stand_ins)}
        self._stand_ins = stand_ins
        self._outside = outside
        self._seconds = seconds
        self._logged: set[Host] = set()
        self._servers: list[asyncio.Server] = []
        self._connections: set[asyncio.Task[None]] = set()

    async def serve(self, listener: socket.socket) -> None:
        await self._accept(listener, self._answer)

    async def forward(self, listener: socket.socket, host: Host) -> None:
        async def copy(client: Streams) -> None:
            await _splice(client, await self._dial(host))

        await self._accept(listener, copy)

    async def close(self) -> None:
        for server in self._servers:
            server.close()
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    async def _accept(self, listener: socket.socket, work: Callable[[Streams], Awaitable[None]]) -> None:
        async def converse(client: Streams) -> None:
            with suppress(OSError, EOFError, asyncio.LimitOverrunError):
                await work(client)

        def accepted(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            if len(self._connections) >= _MOST_CONNECTIONS:
                writer.close()
                return
            connection = asyncio.create_task(converse((reader, writer)))
            self._connections.add(connection)
            connection.add_done_callback(self._connections.discard)
            connection.add_done_callback(lambda _: writer.close())

        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a streamed reply would come in bursts
        self._servers.append(await asyncio.start_server(accepted, sock=listener))

    async def _answer(self, client: Streams) -> None:
        reader, writer = client
        try:
            wanted, request = _read_request(await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), self._seconds))
        except ValueError:
            return writer.write(_refusal("400 Bad Request", "This is Parley's proxy."))
        if (host := self._listed.get((wanted.address, wanted.port))) is None:
            why = _GATEWAY_ONLY if wanted in self._closed else "is not in `hosts`"
            self._log_once(wanted, f"Refused the handler's connection to %s, which {why}.")
            return writer.write(_refusal("403 Forbidden", f"{wanted} is not among this sandbox's hosts."))
        try:
            server = await self._dial(host)
        except OSError:
            return writer.write(_refusal("502 Bad Gateway", f"Parley could not reach {host}."))
        if request:
            server[1].write(request)
        else:
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        return await _splice(client, server)

    async def _dial(self, host: Host) -> Streams:
        if stand_in := self._stand_ins.get(self._listed.get((host.address, host.port), host)):
            return await stand_in()
        try:
            async with asyncio.timeout(self._seconds):
                if chained := network.proxy_for(f"https://{host}", self._outside):
                    return await _tunnel(chained, host)
                return await asyncio.open_connection(host.name, host.port)
        except (OSError, network.BadSetting) as error:
            self._log_once(host, f"The handler could not reach %s ({str(error).replace('%', '%%') or 'timed out'}).")
            raise OSError from error

    def _log_once(self, host: Host, message: str) -> None:
        if host not in self._logged and len(self._logged) < _MOST_LOGGED:
            self._logged.add(host)
            log.warning(message, host)


def _read_request(head: bytes) -> tuple[Host, bytes]:
    """The host that is wanted, and what to send it first: nothing, for a tunnel. Raises ValueError."""
    first, *headers = head.decode("latin-1").removesuffix("\r\n\r\n").split("\r\n")
    if not (line := _REQUEST_LINE.fullmatch(first)):
        raise ValueError(first)
    method, target, version = line.groups()
    if method == "CONNECT":
        return Host.parse(target), b""
    url = urlsplit(target)
    if url.scheme != "http":
        raise ValueError(target)
    path = url._replace(scheme="", netloc="", path=url.path or "/").geturl()
    kept = [header for header in headers if not header.lower().startswith(("proxy-", "connection:"))]
    # Closing keeps a client from reusing this connection for another host.
    lines = [f"{method} {path} {version}", *kept, "Connection: close", "", ""]
    return Host.parse(url.netloc, default_port=80), "\r\n".join(lines).encode("latin-1")


def _refusal(status: str, words: str) -> bytes:
    return f"HTTP/1.1 {status}\r\nContent-Length: {len(words)}\r\nConnection: close\r\n\r\n{words}".encode()


async def _tunnel(proxy: network.Proxy, host: Host) -> Streams:
    """Always a tunnel, even for plain HTTP: the owner's proxy would take a second request to any host."""
    import python_socks
    from python_socks.async_.asyncio.v2 import Proxy as Chain

    secure = network.trust_store() if proxy.scheme == "https" else None
    try:
        stream = await Chain.from_url(proxy.tunnel_url, rdns=True, proxy_ssl=secure).connect(host.name, host.port)
    except (ValueError, python_socks.ProxyError):
        raise OSError(f"{proxy} refused it") from None
    return stream.reader, stream.writer


async def _splice(client: Streams, server: Streams) -> None:
    """Until the server has finished. A client that has finished sending may still be waiting for the reply."""
    with closing(server[1]):
        sending = asyncio.create_task(_copy(client[0], server[1]))
        try:
            await _copy(server[0], client[1])
        finally:
            sending.cancel()


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await source.read(65_536):
            sink.write(data)
            await sink.drain()
        if sink.can_write_eof():
            sink.write_eof()
        return
    sink.close()
