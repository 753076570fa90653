"""Publish and subscribe on Valkey or Redis, across its restarts. No key is ever written."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.client import PubSub
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError, ResponseError

from parley_relay.base.background import Background
from parley_relay.base.errors import StartupError
from parley_relay.cluster.bus import BusDown
from parley_shared.timing import Timing

log = logging.getLogger(__name__)

_FAILURES: Final = (RedisError, OSError)


class Channels:
    """Holds this node's pub/sub connection, and subscribes again whenever it is restored."""

    def __init__(self, url: str, timing: Timing, deliver: Callable[[bytes], None]) -> None:
        try:
            pool = BlockingConnectionPool.from_url(
                url,
                max_connections=9,
                # With one, redis-py sends under `wait_for`, which on Python 3.11 can swallow a cancellation.
                socket_timeout=None,
                retry=Retry(NoBackoff(), 0),
                protocol=2,
            )
        except ValueError:
            raise StartupError("PARLEY_REDIS_URL is wrong: it is not a Redis URL.") from None
        self.redis = Redis.from_pool(pool)
        self.connected = asyncio.Event()
        self.restored_at = -float("inf")  # the event loop's time at the end of the last outage
        self._timing = timing
        self._deliver = deliver
        self._wanted: set[str] = set()
        self._changes: asyncio.Queue[tuple[str, asyncio.Event | None]] = asyncio.Queue()
        self._unconfirmed: deque[asyncio.Event] = deque()  # confirmations come in the order of the commands

    async def connect(self, background: Background) -> None:
        try:
            async with asyncio.timeout(self._timing.request):
                await self.redis.ping()  # fails with the reason, where `_run` would only try again
                await self._refuse_cluster_mode()
                background.spawn(self._run())
                await self.connected.wait()
        except _FAILURES as error:
            raise StartupError(
                f"PARLEY_REDIS_URL: cannot subscribe ({str(error) or 'no answer'}). Check the URL and the server."
            ) from None

    async def subscribe(self, channel: str) -> None:
        self._wanted.add(channel)
        confirmed = asyncio.Event()
        self._changes.put_nowait((channel, confirmed))
        if self.connected.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(self._timing.acknowledge):
                    await confirmed.wait()

    def unsubscribe(self, channel: str) -> None:
        self._wanted.discard(channel)
        self._changes.put_nowait((channel, None))

    async def publish(self, channel: str, data: bytes) -> int:
        """Gives the number of other nodes that heard it."""
        if not self.connected.is_set():
            raise BusDown
        try:
            async with asyncio.timeout(self._timing.acknowledge):
                heard: int = await self.redis.publish(channel, data)
        except _FAILURES:
            raise BusDown from None
        return heard - (channel in self._wanted)

    async def _refuse_cluster_mode(self) -> None:
        """There, PUBLISH counts one server's subscribers only, so people on other nodes would look offline."""
        with suppress(ResponseError):  # some hosted servers forbid INFO
            if (await self.redis.info("cluster")).get("cluster_enabled"):
                raise StartupError(
                    "PARLEY_REDIS_URL names a server in cluster mode, which Parley cannot use. "
                    "Give it one with cluster mode off."
                )

    async def _run(self) -> None:
        """Keeps the subscriptions alive, for ever."""
        while True:
            try:
                async with self.redis.pubsub() as pubsub, asyncio.TaskGroup() as tasks:
                    await self._subscribe_to_all(pubsub)
                    tasks.create_task(self._read(pubsub))
                    tasks.create_task(self._write(pubsub))
            except* _FAILURES:
                if self.connected.is_set():
                    log.error("bus is down")
            self.connected.clear()
            await asyncio.sleep(self._timing.retry)
            self.restored_at = asyncio.get_running_loop().time()

    async def _subscribe_to_all(self, pubsub: PubSub) -> None:
        self._changes = asyncio.Queue()
        channels = list(self._wanted)
        self._unconfirmed = deque([*(asyncio.Event() for _ in channels[1:]), self.connected])
        async with asyncio.timeout(self._timing.acknowledge):
            await pubsub.subscribe(*channels)

    async def _write(self, pubsub: PubSub) -> None:
        while True:
            channel, confirmed = await self._changes.get()
            if confirmed:
                self._unconfirmed.append(confirmed)
                await pubsub.subscribe(channel)
            else:
                await pubsub.unsubscribe(channel)

    async def _read(self, pubsub: PubSub) -> None:
        pinged = False
        while True:
            message = await pubsub.get_message(timeout=self._timing.acknowledge)
            if message is None and pinged:
                raise TimeoutError
            if pinged := message is None:
                await pubsub.ping()
            elif message["type"] == "message":
                self._deliver(message["data"])
            elif message["type"] == "subscribe" and self._unconfirmed:
                self._unconfirmed.popleft().set()
