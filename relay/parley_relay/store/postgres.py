"""The database that several nodes share."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, Final, TypeAlias, cast

import asyncpg

from parley_relay.base.errors import StartupError, StorageFailed
from parley_relay.store.database import DISK_FULL, READ_ONLY, Database, Row, Statement, Value
from parley_relay.store.postgres_claim import FAILURES, AdvisoryClaim

log = logging.getLogger(__name__)

Connection: TypeAlias = "asyncpg.pool.PoolConnectionProxy[Any]"

STATEMENT_SECONDS: Final = 5
_UPGRADE_SECONDS: Final = 60
_DIAGNOSES: Final[dict[type, str]] = {asyncpg.DiskFullError: DISK_FULL, asyncpg.ReadOnlySQLTransactionError: READ_ONLY}
# Hosted databases put these in their URLs for other drivers. asyncpg would send them to the server, which refuses them.
_OTHER_DRIVERS_OPTIONS: Final = re.compile(
    r"channel_binding|connect_timeout|keepalives\w*|tcp_user_timeout|gssencmode|sslcompression|sslsni"
    r"|fallback_application_name|load_balance_hosts|pgbouncer|connection_limit|pool_timeout|supa"
)


async def _keep_session(_: object) -> None:
    """Nothing here changes session state, so the pool's reset would be a wasted round trip."""


def _for_asyncpg(url: str) -> str:
    """The URL without the options that are meant for other drivers."""
    address, _, query = url.partition("?")
    kept = []
    for option in filter(None, query.split("&")):
        if _OTHER_DRIVERS_OPTIONS.fullmatch(name := option.partition("=")[0]):
            log.warning("PARLEY_DATABASE has an option that this driver lacks; ignoring it", extra={"option": name})
        else:
            kept.append(option)
    return f"{address}?{'&'.join(kept)}" if kept else address


class Postgres(Database):
    """A pool of connections, each statement with a time limit."""

    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self._pool = pool

    @classmethod
    async def open(cls, url: str) -> "Postgres":
        try:
            pool = await asyncpg.create_pool(
                _for_asyncpg(url), min_size=0, max_size=11, timeout=STATEMENT_SECONDS, reset=_keep_session
            )
            await pool.execute("SELECT 1")
        except asyncpg.UndefinedObjectError as error:
            raise StartupError(
                f"PARLEY_DATABASE has an option that PostgreSQL does not know ({error}). Take it out of the URL."
            ) from error
        except (*FAILURES, ValueError) as error:
            # A parse error can quote the URL, password included.
            why = "the URL is malformed" if isinstance(error, ValueError) else str(error) or "no answer"
            raise StartupError(
                f"PARLEY_DATABASE: cannot connect to PostgreSQL ({why}). Check the URL and the server."
            ) from error
        return cls(pool)

    async def query(self, sql: str, *values: Value) -> Sequence[Row]:
        async with self._connection(STATEMENT_SECONDS) as connection:
            return cast(Sequence[Row], await connection.fetch(sql, *values))

    async def transact(self, *statements: Statement) -> Sequence[Row]:
        async with self.transaction(STATEMENT_SECONDS) as connection:
            for statement in statements:
                rows = await connection.fetch(*statement)
            return cast(Sequence[Row], rows)

    async def identity(self) -> str:
        """A restore makes the tables anew, perhaps on a new server."""
        sql = "SELECT system_identifier || '.' || 'origin'::regclass::oid FROM pg_control_system()"
        return str((await self.query(sql))[0][0])

    @asynccontextmanager
    async def schema_lock(self) -> AsyncIterator[None]:
        """Even `CREATE TABLE IF NOT EXISTS` fails when two sessions run it at once."""
        async with self.transaction(_UPGRADE_SECONDS) as connection:
            await connection.execute("SELECT pg_advisory_xact_lock(hashtext('parley schema'))")
            yield

    async def claim(self, *, alone: bool, expiry: float) -> None:
        """Keeps one of the pool's connections."""
        self._claim = AdvisoryClaim(self._pool, alone=alone, expiry=expiry, timeout=STATEMENT_SECONDS)
        try:
            await self._claim.take()
        except FAILURES as error:
            why = str(error) or "no answer"
            raise StartupError(f"PARLEY_DATABASE: cannot lock it ({why}). Check the server.") from error

    async def keep_claim(self) -> None:
        await self._claim.keep()

    async def close(self) -> None:
        self._pool.terminate()

    @asynccontextmanager
    async def transaction(self, seconds: int) -> AsyncIterator[Connection]:
        async with self._connection(seconds) as connection, connection.transaction():
            # Or a node that froze or vanished just here would keep its locks, and block every login, logout and ban.
            await connection.execute(f"SET LOCAL idle_in_transaction_session_timeout = '{seconds}s'")
            yield connection

    @asynccontextmanager
    async def _connection(self, seconds: int) -> AsyncIterator[Connection]:
        during = "waiting for a connection"
        try:
            async with asyncio.timeout(seconds), self._pool.acquire(timeout=STATEMENT_SECONDS) as held:
                during = "a statement"
                yield held
        except FAILURES as error:
            log.error("database failed", extra={"why": type(error).__name__, "during": during})
            raise StorageFailed(_DIAGNOSES.get(type(error))) from error
