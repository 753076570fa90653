"""Runs the server on a background thread, leaving the main one to the window."""

import asyncio
import errno
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from duma.errors import Unavailable
from duma.events import Event
from duma.home import Home
from duma.inbox import Inbox
from duma.server.app import build_app
from duma.server.notification_warning import NotificationWarnings
from duma.settings import HOST, Settings, address
from duma.store import Store
from duma.voice.recordings import Recordings


@dataclass(frozen=True)
class Running:
    """A server that has started: where it is, and how another thread reaches its pages."""

    port: int
    inbox: Inbox
    warnings: NotificationWarnings
    loop: asyncio.AbstractEventLoop

    @property
    def url(self) -> str:
        return address(self.port)

    def publish(self, event: Event) -> None:
        self.loop.call_soon_threadsafe(self.inbox.events.publish, event)

    def report_notifications(self, problem: str | None) -> None:
        self.loop.call_soon_threadsafe(self.warnings.report, problem)


@contextmanager
def serving(settings: Settings, data_folder: Path) -> Iterator[Running]:
    with closing(Home(data_folder)) as home, _listen(settings.port) as listener:
        port = listener.getsockname()[1]
        home.announce(port)
        with closing(Store(home.database)) as store:
            inbox = Inbox(store)
            warnings = NotificationWarnings(inbox)
            app = build_app(inbox, Recordings(home.audio), warnings, replace(settings, port=port))
            with _Server(app, inbox).on_a_thread(listener) as loop:
                yield Running(port, inbox, warnings, loop)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = "another program is using it" if error.errno == errno.EADDRINUSE else error.strerror
        raise Unavailable(
            f"Cannot listen on port {port}: {cause}. Free it, or choose another with --port or DUMA_PORT."
        ) from None
    # Connections inherit this. Without it, a reply's body can wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    """uvicorn, with Duma's own start and stop."""

    def __init__(self, app: ASGIApp, inbox: Inbox) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                lifespan="on",
                loop="asyncio",  # uvloop runs Python between fork and exec, which is unsafe beside Cocoa.
                log_config=None,
                access_log=False,
                proxy_headers=False,
                ws="websockets-sansio",
                ws_ping_interval=None,
                timeout_graceful_shutdown=3,
            )
        )
        self._inbox = inbox
        self._ready: Future[asyncio.AbstractEventLoop] = Future()

    @contextmanager
    def on_a_thread(self, listener: socket.socket) -> Iterator[asyncio.AbstractEventLoop]:
        def run() -> None:
            try:
                self.run([listener])
            finally:
                if not self._ready.done():
                    self._ready.set_exception(Unavailable("The server failed to start. The cause is logged above."))

        thread = threading.Thread(target=run, name="duma-server", daemon=True)
        thread.start()
        try:
            yield self._ready.result()
        finally:
            self.should_exit = True
            thread.join()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self._ready.set_result(asyncio.get_running_loop())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._inbox.release_waiters()
        await super().shutdown(sockets)
