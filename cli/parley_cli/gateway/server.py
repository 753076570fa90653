"""Accepts a handler's connections, and finds each request's route."""

import asyncio
import re
import socket
import ssl
from collections.abc import Awaitable, Coroutine, Mapping
from contextlib import closing, suppress
from typing import Final, Self
from urllib.parse import urlsplit

from msgspec import Struct

from parley_cli.agents.logins import Renewable
from parley_cli.agents.routes import Route
from parley_cli.base.errors import Failure
from parley_cli.base.hosts import Host
from parley_cli.gateway import certificate
from parley_cli.gateway.apis.api import Purpose
from parley_cli.gateway.client import Client
from parley_cli.gateway.exchange import Exchange
from parley_cli.gateway.judge import Head
from parley_cli.gateway.ledger import Ledger, Trouble
from parley_cli.gateway.refresh import Refresher
from parley_cli.gateway.refusal import Refusal
from parley_cli.gateway.upstream import Upstream
from parley_shared import limits
from parley_shared.connections import Unreachable

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_MOST_CONNECTIONS: Final = 64
_REQUESTS_AT_ONCE: Final = 8  # each holds its body in memory
_BUFFER_BYTES: Final = 1_024 * 1_024
_REFRESH_BYTES: Final = 16 * 1_024  # its placeholder is in its body, so a stranger's is read too


class Spec(Struct, frozen=True):
    """What the gateway needs in order to serve one ask."""

    routes: tuple[Route, ...]
    placeholder: str
    max_requests: int
    outside: Mapping[str, str]  # the variables that name the owner's proxy and authorities
    seconds: float  # to connect, and for each part of a request to arrive


class Gateway:
    """Serves inside an `async with` block. Leaving it ends every request but a login's refresh."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.ledger = Ledger(spec.max_requests)
        self.certificate = ""  # for the handler to trust, if it reaches any route by the provider's own name
        self._tls: ssl.SSLContext | None = None
        self._turns = asyncio.Semaphore(_REQUESTS_AT_ONCE)
        self._servers: list[asyncio.Server] = []
        self._connections: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        spec = self.spec
        if names := [route.host.name for route in spec.routes if route.by_own_name and route.secure]:
            self._tls, self.certificate = await asyncio.to_thread(certificate.make, names)
        logins = {route.key for route in spec.routes if isinstance(route.key, Renewable)}
        self._refreshers: dict[object, Refresher] = {
            login: Refresher(login, spec.placeholder, 3 * spec.seconds) for login in logins
        }
        self._upstream = Upstream([route.upstream for route in spec.routes], spec.outside, spec.seconds)
        self._exchanges = [
            Exchange(route, spec.placeholder, self._upstream, self.ledger, self._refreshers.get(route.key))
            for route in spec.routes
        ]
        self._by_path = {f"/{each.route.name}": each for each in self._exchanges if not each.route.by_own_name}
        return self

    async def __aexit__(self, *_: object) -> None:
        self.stop_listening()
        await asyncio.shield(self._finish())

    def stop_listening(self) -> None:
        """Also hangs up. Call it before closing a socket that was given to `serve`."""
        for server in self._servers:
            server.close()
        for connection in self._connections:
            connection.cancel()

    async def _finish(self) -> None:
        await asyncio.gather(*self._connections, return_exceptions=True)
        for refresher in self._refreshers.values():
            await refresher.finish()
        await self._upstream.close()

    @property
    def hosts(self) -> list[Host]:
        """Those that the handler reaches by their own names, and in whose place the gateway answers."""
        return [route.host for route in self.spec.routes if route.by_own_name]

    async def serve(self, listener: socket.socket) -> None:
        """Here each route is a path under its own name."""
        # Or each event of a stream could wait for the last one's acknowledgement. Connections inherit this.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        def accepted(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self._start(self._converse((reader, writer), self._by_path), writer)

        self._servers.append(await asyncio.start_server(accepted, sock=listener, limit=_BUFFER_BYTES))

    async def dial(self, host: Host) -> Streams:
        """A connection on which the gateway answers as one of its `hosts`, or for any other address, as itself."""
        mounts, tls = self._by_path, None
        for each in self._exchanges:
            if each.route.by_own_name and each.route.host == host:
                mounts, tls = {urlsplit(each.route.upstream).path: each}, self._tls if each.route.secure else None
        ours, theirs = socket.socketpair()

        async def converse() -> None:
            loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
            with suppress(OSError):
                transport, protocol = await loop.connect_accepted_socket(
                    lambda: asyncio.StreamReaderProtocol(reader), ours, ssl=tls
                )
                with closing(asyncio.StreamWriter(transport, protocol, reader, loop)) as writer:
                    await self._converse((reader, writer), mounts)

        self._start(converse(), None)
        return await asyncio.open_connection(sock=theirs)

    def _start(self, conversation: Coroutine[None, None, None], writer: asyncio.StreamWriter | None) -> None:
        connection = asyncio.create_task(conversation)
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)
        if writer:  # the sandbox's proxy bounds the connections that it dials
            connection.add_done_callback(lambda _: writer.close())
            if len(self._connections) > _MOST_CONNECTIONS:
                connection.cancel()

    async def _converse(self, streams: Streams, mounts: Mapping[str, Exchange]) -> None:
        client = Client(*streams, self.spec.seconds)
        with suppress(OSError):  # the handler has gone, or has gone quiet
            try:
                await self._answer(client, mounts)
            except Refusal as refusal:
                self.ledger.log_once(f"The gateway refused a request: {refusal.for_log}.")
                await client.refuse(refusal)
            except OSError:
                raise
            except Exception as error:  # its message could quote a request or a key
                self.ledger.log_once(f"The gateway failed with {type(error).__name__}. Please report this.")
                await client.refuse(Refusal(502, "there was a fault in Parley"))

    async def _answer(self, client: Client, mounts: Mapping[str, Exchange]) -> None:
        exchange, head = _route(await client.head(), mounts)
        if re.fullmatch(exchange.api.needless, head.path):
            return await client.refuse(Refusal(404, "a path that inference does not need"))
        endpoint = exchange.admit(head)
        try:
            if endpoint.purpose is Purpose.REFRESH:
                body = await client.body(_REFRESH_BYTES)
                return await client.reply(200, await exchange.refresh(head, endpoint, body))
            async with self._turns:
                body = await client.body(limits.MODEL_REQUEST_BYTES)
                return await _unless(client.gone(), exchange.forward(client, head, endpoint, body))
        except Unreachable as why:
            self.ledger.note(Trouble.UNREACHABLE)
            self.ledger.log_once(
                f"The gateway could not reach {exchange.route.host}: {why}. {why.advice or ''}".strip()
            )
            return await client.refuse(Refusal(502, "the provider could not be reached"))
        except Failure as failure:  # the login's file cannot be read or written
            self.ledger.log_once(str(failure))
            self.ledger.stop(Trouble.DENIED)
            return await client.refuse(Refusal(401, "the owner's login cannot be used"))


def _route(head: Head, mounts: Mapping[str, Exchange]) -> tuple[Exchange, Head]:
    for prefix, exchange in mounts.items():
        if f"{head.path}/".startswith(f"{prefix}/"):
            return exchange, head._replace(path=head.path.removeprefix(prefix) or "/")
    raise Refusal(404, "a provider that this ask does not use", head.path)


async def _unless(interruption: Awaitable[None], work: Awaitable[None]) -> None:
    """Does the work, but cancels it if the interruption comes first."""
    tasks = [asyncio.ensure_future(work), asyncio.ensure_future(interruption)]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        outcome, _ = await asyncio.gather(*tasks, return_exceptions=True)
    if isinstance(outcome, Exception):
        raise outcome
