"""The default database: one file."""

import asyncio
import logging
import os
import sqlite3
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Final

import aiosqlite

from parley_relay.errors import StartupError, StorageFailed
from parley_relay.store.database import Row, Statement, Value

log = logging.getLogger(__name__)

BUSY_SECONDS: Final = 1  # waiting for another process's lock
QUEUE_SECONDS: Final = 5  # waiting behind our own statements


class _Connection:
    def __init__(self, connection: aiosqlite.Connection) -> None:
        self.connection = connection
        self._turn = asyncio.Lock()

    @classmethod
    async def open(cls, path: str) -> "_Connection":
        connection = await aiosqlite.connect(path, isolation_level=None, timeout=BUSY_SECONDS)
        try:
            await connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
            )
        except sqlite3.Error:
            await connection.close()
            raise
        return cls(connection)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(QUEUE_SECONDS):
                await self._turn.acquire()
            try:
                yield
            finally:
                self._turn.release()
        except (sqlite3.Error, TimeoutError) as error:
            log.error("database failed", extra={"why": getattr(error, "sqlite_errorname", "queue too long")})
            raise StorageFailed from error

    async def run(self, sql: str, *values: Value) -> Sequence[Row]:
        return list(await self.connection.execute_fetchall(sql.replace("$", "?"), values))


class Sqlite:
    """Reads have a connection of their own, so they never wait for a commit."""

    def __init__(self, reader: _Connection, writer: _Connection) -> None:
        self._reader = reader
        self._writer = writer

    @classmethod
    async def open(cls, path: str) -> "Sqlite":
        try:
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
            writer = await _Connection.open(path)
            return cls(await _Connection.open(path), writer)
        except (OSError, sqlite3.Error) as error:
            why = error.strerror if isinstance(error, OSError) else error
            raise StartupError(
                f"PARLEY_DATABASE: cannot use {path} ({why}). Name a SQLite file in a folder that you can write to."
            ) from error

    async def read(self, sql: str, *values: Value) -> Sequence[Row]:
        async with self._reader.turn():
            return await self._reader.run(sql, *values)

    async def write(self, sql: str, *values: Value) -> Sequence[Row]:
        async with self._writer.turn():
            return await self._writer.run(sql, *values)

    async def transact(self, *statements: Statement) -> Sequence[Row]:
        async with self._writer.turn():
            try:
                for statement in [("BEGIN IMMEDIATE",), *statements]:
                    rows = await self._writer.run(*statement)
                await self._writer.run("COMMIT")
            except BaseException:
                await self._writer.connection.rollback()
                raise
            return rows

    async def close(self) -> None:
        await self._reader.connection.close()
        await self._writer.connection.close()
