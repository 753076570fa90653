"""The default database: one file."""

import asyncio
import logging
import os
import sqlite3
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Final

import aiosqlite

from parley_relay.errors import StartupError, StorageFailed
from parley_relay.store.database import Row, Statement, Value

log = logging.getLogger(__name__)

_BUSY_SECONDS: Final = 1  # a write waiting for another process's lock
_QUEUE_SECONDS: Final = 5  # a write waiting behind our own


class Sqlite:
    """Writes wait for the disk, so they run on a thread.

    Reads run on the event loop. In WAL mode they never wait for a writer, and each takes less time than
    handing it to a thread would.
    """

    def __init__(self, reader: sqlite3.Connection, writer: aiosqlite.Connection) -> None:
        self._reader = reader
        self._writer = writer
        self._turn = asyncio.Lock()

    @classmethod
    async def open(cls, path: str) -> "Sqlite":
        writer = None
        try:
            _create_private(path)
            writer = await aiosqlite.connect(path, isolation_level=None, timeout=_BUSY_SECONDS)
            await writer.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
            return cls(sqlite3.connect(path, isolation_level=None, timeout=0.01), writer)
        except (OSError, sqlite3.Error) as error:
            if writer:
                await writer.close()
            why = error.strerror if isinstance(error, OSError) else error
            raise StartupError(
                f"PARLEY_DATABASE: cannot use {path} ({why}). Name a SQLite file in a folder that you can write to."
            ) from error

    async def read(self, sql: str, *values: Value) -> Sequence[Row]:
        try:
            return self._reader.execute(_numbered(sql), values).fetchall()
        except sqlite3.Error as error:
            raise _failure(error) from error

    async def write(self, sql: str, *values: Value) -> Sequence[Row]:
        async with self._writing():
            return await self._execute(sql, *values)

    async def transact(self, *statements: Statement) -> Sequence[Row]:
        async with self._writing():
            try:
                for statement in [("BEGIN IMMEDIATE",), *statements]:
                    rows = await self._execute(*statement)
                await self._execute("COMMIT")
            except BaseException:
                await self._writer.rollback()
                raise
            return rows

    async def close(self) -> None:
        self._reader.close()
        await self._writer.close()

    async def _execute(self, sql: str, *values: Value) -> Sequence[Row]:
        return list(await self._writer.execute_fetchall(_numbered(sql), values))

    @asynccontextmanager
    async def _writing(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(_QUEUE_SECONDS):
                await self._turn.acquire()
            try:
                yield
            finally:
                self._turn.release()
        except (sqlite3.Error, TimeoutError) as error:
            raise _failure(error) from error


def _create_private(path: str) -> None:
    """Leaves an existing file unopened: closing it would drop this process's SQLite locks on it."""
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))


def _numbered(sql: str) -> str:
    return sql.replace("$", "?")


def _failure(error: Exception) -> StorageFailed:
    log.error("database failed", extra={"why": getattr(error, "sqlite_errorname", type(error).__name__)})
    return StorageFailed()
