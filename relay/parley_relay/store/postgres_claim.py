"""A relay's claim on a PostgreSQL database: an advisory lock, exclusive for a lone relay and shared by a cluster."""

import asyncio
import logging
from contextlib import suppress
from typing import Any, Final

import asyncpg

from parley_relay.base.errors import StartupError

log = logging.getLogger(__name__)

FAILURES: Final = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)
_KEY: Final = "hashtext('parley'), hashtext(current_schema())"


class AdvisoryClaim:
    """The lock is held by an open transaction, not a session, as a pooler would keep a session after we had died."""

    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]", *, alone: bool, expiry: float, timeout: float) -> None:
        self._pool = pool
        self._alone = alone
        self._expiry = expiry
        self._timeout = timeout
        self._holder: asyncpg.pool.PoolConnectionProxy[Any] | None = None
        self._backend = 0  # the server's process that last held the lock for us

    async def keep(self) -> None:
        """Shows the server that we are alive, and takes the lock again after the connection has broken."""
        while True:
            await asyncio.sleep(self._expiry / 15)
            try:
                if self._holder:
                    await self._holder.execute("SELECT 1", timeout=self._timeout)
                elif not await self._still_held_for_us():
                    await self.take()
            except FAILURES:
                if self._holder:
                    log.warning("lost the lock on the database; taking it again")
                self._release()

    async def take(self) -> None:
        self._holder = await self._pool.acquire(timeout=self._timeout)
        try:
            # The short wait is for a relay that was killed a moment ago, whose connection the server has yet to close.
            await self._holder.execute(
                f"""BEGIN ISOLATION LEVEL READ COMMITTED;
                    SET LOCAL lock_timeout = '1s';
                    SET LOCAL idle_in_transaction_session_timeout = {round(1_000 * self._expiry)};
                    SELECT pg_advisory_xact_lock{"" if self._alone else "_shared"}({_KEY})""",
                timeout=self._timeout,
            )
            self._backend = await self._holder.fetchval("SELECT pg_backend_pid()", timeout=self._timeout)
        except asyncpg.LockNotAvailableError:
            self._release()
            raise StartupError(
                "Another relay is already using the database that PARLEY_DATABASE names. Stop it first; or, to run "
                "several nodes, set PARLEY_REDIS_URL on all of them. If its machine has just died, "
                f"try again in {self._expiry:g} s."
            ) from None

    async def _still_held_for_us(self) -> bool:
        """After a network fault the server may not yet know that our old connection is dead."""
        async with asyncio.timeout(self._timeout):
            locks = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND granted AND pid = $1"
            return bool(await self._pool.fetchval(locks, self._backend))

    def _release(self) -> None:
        if self._holder:
            with suppress(asyncpg.InterfaceError):  # it was closed already
                self._holder.terminate()
        self._holder = None
