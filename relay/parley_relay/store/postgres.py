"""The database that several nodes share."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, Final, cast

import asyncpg

from parley_relay.errors import StartupError, StorageFailed
from parley_relay.store.database import Row, Statement, Value

log = logging.getLogger(__name__)

STATEMENT_SECONDS: Final = 5
_FAILURES: Final = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)


async def _keep_session(_: object) -> None:
    """Nothing here changes session state, so the pool's reset would be a wasted round trip."""


class Postgres:
    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self._pool = pool

    @classmethod
    async def open(cls, url: str) -> "Postgres":
        try:
            pool = await asyncpg.create_pool(
                url, min_size=0, max_size=10, timeout=STATEMENT_SECONDS, reset=_keep_session
            )
            await pool.execute("SELECT 1")
        except (*_FAILURES, ValueError) as error:
            # A parse error can quote the URL, password included.
            why = "the URL is malformed" if isinstance(error, ValueError) else str(error) or "no answer"
            raise StartupError(
                f"PARLEY_DATABASE: cannot connect to PostgreSQL ({why}). Check the URL and the server."
            ) from error
        return cls(pool)

    async def read(self, sql: str, *values: Value) -> Sequence[Row]:
        async with self._connection() as connection:
            return cast(Sequence[Row], await connection.fetch(sql, *values))

    write = read

    async def transact(self, *statements: Statement) -> Sequence[Row]:
        async with self._connection() as connection, connection.transaction():
            for statement in statements:
                rows = await connection.fetch(*statement)
            return cast(Sequence[Row], rows)

    async def close(self) -> None:
        self._pool.terminate()

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator["asyncpg.pool.PoolConnectionProxy[Any]"]:
        try:
            async with (
                asyncio.timeout(STATEMENT_SECONDS),
                self._pool.acquire(timeout=STATEMENT_SECONDS) as held,
            ):
                yield held
        except _FAILURES as error:
            log.error("database failed", extra={"why": type(error).__name__})
            raise StorageFailed from error
