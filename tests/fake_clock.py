"""A clock that moves only while the test has nothing to do, so that a minute's wait takes a second or two.

It cannot reach another process. So the mock and the relay run in the test's own event loop, still over real sockets.
"""

import asyncio
import logging
import selectors
import sys
import threading
import time
from contextlib import AsyncExitStack, asynccontextmanager
from logging.handlers import BufferingHandler
from types import SimpleNamespace

import uvicorn
from aiohttp.test_utils import TestServer

from mockdiscord.discord import Discord
from mockdiscord.web.app import create_app as create_mock
from parley_relay import settings
from parley_relay.cluster.bus import Bus
from parley_relay.cluster.lease import Lease
from parley_relay.node import running
from parley_relay.store.sqlite import Sqlite
from parley_relay.web.app import create_app as create_relay
from rig.mock import relay_settings

_QUIET = 0.001  # real seconds without any event, after which nothing can still be crossing the loopback
_STEP = 0.05


class FakeClock:
    """Stands in for `time.time` and `time.monotonic`, from which asyncio takes its own time."""

    _elapsed = 0  # shared between tests, as the mock's ids hold the time and never go back

    def __init__(self, monkeypatch):
        self._monkeypatch = monkeypatch
        self._calls_in_progress = 0
        monotonic, wall = time.monotonic(), time.time()
        monkeypatch.setattr(time, "monotonic", lambda: monotonic + self._read())
        monkeypatch.setattr(time, "time", lambda: wall + self._read())
        monkeypatch.setattr(time, "time_ns", lambda: int(time.time() * 1e9))
        real_select = selectors.DefaultSelector.select

        def select(selector, timeout=None):
            if not timeout or threading.current_thread() is not threading.main_thread():
                return real_select(selector, timeout)
            events = real_select(selector, _QUIET)
            if not (events or self._calls_in_progress):
                self.advance(_STEP)
            return events

        monkeypatch.setattr(selectors.DefaultSelector, "select", select)

    def advance(self, seconds):
        FakeClock._elapsed += seconds

    def stand_still_during(self, cls, name):
        """For an async method that waits for another thread, while the event loop looks idle."""
        method = getattr(cls, name)

        async def counted(*arguments):
            self._calls_in_progress += 1
            try:
                return await method(*arguments)
            finally:
                self._calls_in_progress -= 1

        self._monkeypatch.setattr(cls, name, counted)

    def _read(self):
        self.advance(1e-6)  # so that what happens later has a later time
        return self._elapsed


@asynccontextmanager
async def mock_in_this_process():
    discord = Discord()
    async with TestServer(create_mock(discord)) as server:
        url = f"http://127.0.0.1:{server.port}"
        yield SimpleNamespace(url=url, relay_settings=relay_settings(url, discord.app))


@asynccontextmanager
async def relay_in_this_process(world, clock, again=None, deploy=False, **changes):
    """Becomes the world's relay, or runs an earlier one `again`. Leaving the block is a crash, or else a `deploy`."""
    for name in ("query", "transact"):
        clock.stand_still_during(Sqlite, name)
    relay = again or world.new_relay(**changes)
    database = world.relays[0].folder / "parley.db"
    relay.settings["PARLEY_DATABASE"] = str(database)
    log = BufferingHandler(capacity=sys.maxsize)
    logging.root.addHandler(log)
    try:
        async with running(settings.parse(relay.settings)) as node, _serving(create_relay(node), relay.port):
            await world.use(relay)
            yield relay
            if deploy:
                await node.prepare_to_stop()
            await world.stack.aclose()  # the clients hang up first
            assert [record.exc_info for record in log.buffer if record.exc_info] == [], "an unexpected exception"
    finally:
        logging.root.removeHandler(log)


@asynccontextmanager
async def nodes_in_this_process(world, clock, monkeypatch, count):
    """They share one SQLite file and one bus in memory, as the clock cannot reach PostgreSQL or Redis."""
    bus = Bus()
    monkeypatch.setattr("parley_relay.node.Bus", lambda: bus)
    monkeypatch.setattr("parley_relay.node.Lease", lambda *arguments, alone: Lease(*arguments, alone=False))
    monkeypatch.setattr(Sqlite, "claim", lambda *_, **__: asyncio.sleep(0))
    async with AsyncExitStack() as stack:
        nodes = [await stack.enter_async_context(relay_in_this_process(world, clock))]
        for _ in range(count - 1):
            another = relay_in_this_process(world, clock, PARLEY_PUBLIC_URL=nodes[0].url)
            nodes.append(await stack.enter_async_context(another))
        yield nodes


@asynccontextmanager
async def _serving(app, port):
    options = {"log_config": None, "timeout_keep_alive": 300, "timeout_graceful_shutdown": 1}
    server = uvicorn.Server(uvicorn.Config(app, port=port, access_log=False, **options))
    serving = asyncio.create_task(server.serve())
    while not (server.started or serving.done()):
        await asyncio.sleep(0)
    try:
        yield
    finally:
        server.should_exit = True
        await serving
