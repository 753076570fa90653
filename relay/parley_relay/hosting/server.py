"""Serves one node until it is told to stop."""

import asyncio
import gc
import logging
import resource
import socket
from contextlib import suppress
from types import FrameType
from typing import Final

import prometheus_client
import uvicorn

from parley_relay.base.errors import StartupError
from parley_relay.node import Relay, running
from parley_relay.settings import Settings
from parley_relay.web.app import create_app
from parley_relay.web.guard import CHECKS_PER_HEARTBEAT, WebSocketGuard, drop_silent, http_guard
from parley_shared import __version__, limits

log = logging.getLogger(__name__)

_KEEP_ALIVE_SECONDS: Final = 75  # longer than a proxy keeps an idle connection to us


class _Server(uvicorn.Server):
    """uvicorn, with the relay's limits and its way of stopping."""

    def __init__(self, relay: Relay) -> None:
        settings = relay.services.settings
        websockets: set[WebSocketGuard] = set()
        config = uvicorn.Config(
            create_app(relay),
            # The guard's idle time counts from the request, so it also covers making and sending the response.
            http=http_guard(websockets, 2 * settings.timing.request, idle_seconds=4 * _KEEP_ALIVE_SECONDS),
            ws="websockets-sansio",
            ws_max_size=limits.BODY_BYTES,
            ws_per_message_deflate=False,
            ws_ping_interval=settings.timing.heartbeat,
            ws_ping_timeout=None,  # `drop_silent` decides that
            proxy_headers=bool(settings.trusted_proxies),
            forwarded_allow_ips=list(settings.trusted_proxies),
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=5,
            lifespan="off",
            log_config=None,
            access_log=False,  # paths and query strings hold codes
            server_header=False,
        )
        super().__init__(config)
        self._relay = relay
        relay.services.background.every(
            settings.timing.heartbeat / CHECKS_PER_HEARTBEAT, lambda: drop_silent(websockets)
        )

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's own, lets the process finish cleaning up and exit with 0."""
        self.force_exit, self.should_exit = self.should_exit, True

    async def serve_while_claimed(self, listener: socket.socket) -> None:
        """Raises StartupError if it stopped because another relay had taken the database."""
        keeping = asyncio.create_task(self._relay.services.store.database.keep_claim())
        keeping.add_done_callback(lambda _: setattr(self, "should_exit", True))
        await self.serve([listener])
        if not keeping.cancel():
            keeping.result()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("stopping")
        await self._relay.prepare_to_stop()
        await super().shutdown(sockets)


async def serve(settings: Settings, host: str, port: int) -> None:
    _allow_many_connections()
    # By default, asks soon add up to a full collection, which holds every press for a second with 10,000 links.
    gc.set_threshold(10_000)
    # The port comes first: a relay that cannot serve must fail before it takes over any ask.
    with _bind(host, port) as listener:
        if settings.metrics_port:
            _serve_metrics(settings.metrics_host, settings.metrics_port)
        async with running(settings) as relay:
            listener.listen(2_048)
            where = {"host": host, "port": listener.getsockname()[1], "public_url": settings.public_url}
            log.info("listening", extra={**where, "node": relay.lease.node, "version": __version__})
            await _Server(relay).serve_while_claimed(listener)


def _bind(host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except (OSError, TypeError) as error:  # TypeError: a host name that cannot be encoded
        listener.close()
        raise StartupError(f"Cannot listen on {host}:{port} ({error}). Change --host or --port.") from error
    return listener


def _serve_metrics(host: str, port: int) -> None:
    try:
        prometheus_client.start_http_server(port, host)
    except OSError as error:
        raise StartupError(f"PARLEY_METRICS_PORT: cannot listen on {host}:{port}: {error.strerror}.") from error


def _allow_many_connections() -> None:
    """Each responder holds a descriptor, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (max(soft, 10_240), hard):  # macOS reports no hard limit, yet refuses that as the soft one
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
