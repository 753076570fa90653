"""The default database: one file."""

import asyncio
import fcntl
import logging
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from functools import partial
from typing import Final

import aiosqlite

from parley_relay.base.errors import StartupError, StorageFailed
from parley_relay.store.database import DISK_FULL, READ_ONLY, Database, Row, Statement, Value

log = logging.getLogger(__name__)

_SETTINGS: Final = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON"
_BUSY_SECONDS: Final = 1  # waiting for another process's lock
_LEAST_FREE_BYTES: Final = 2**20
_DIAGNOSES: Final = {
    sqlite3.SQLITE_FULL: DISK_FULL,
    sqlite3.SQLITE_READONLY: READ_ONLY,
    sqlite3.SQLITE_IOERR: "The disk that holds its database refused a write. It may be full, read-only or failing.",
    sqlite3.SQLITE_BUSY: "Another program has locked its database. Close that program.",
    sqlite3.SQLITE_CORRUPT: "Its database is damaged. Restore a backup.",
}


class Sqlite(Database):
    """Two aiosqlite connections, each with its own thread, so that a read never waits behind a commit."""

    def __init__(self, path: str, reader: aiosqlite.Connection, writer: aiosqlite.Connection) -> None:
        self._path = os.path.realpath(path)
        self._reader = reader
        self._writer = writer
        self._turn_to_write = asyncio.Lock()
        self._last_lock_out: Exception | None = None
        self._claimed = ExitStack()

    @classmethod
    async def open(cls, path: str) -> "Sqlite":
        connect = partial(aiosqlite.connect, path, timeout=_BUSY_SECONDS, isolation_level=None)
        try:
            with suppress(FileExistsError):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            async with AsyncExitStack() as opened:
                writer = await opened.enter_async_context(connect())
                await _apply_settings(writer)
                reader = await opened.enter_async_context(connect())
                opened.pop_all()
        except (OSError, sqlite3.Error) as error:
            why = error.strerror if isinstance(error, OSError) else error
            remedy = (
                "Close the program that has locked it."
                if _kind(error) == sqlite3.SQLITE_BUSY
                else "Name a SQLite file in a folder that you can write to."
            )
            raise StartupError(f"PARLEY_DATABASE: cannot use {path} ({why}). {remedy}") from error
        return cls(path, reader, writer)

    async def query(self, sql: str, *values: Value) -> Sequence[Row]:
        if not sql.startswith("SELECT"):
            return await self.transact((sql, *values))
        with _reporting_failure():
            return await _execute(self._reader, sql, *values)

    async def transact(self, *statements: Statement) -> Sequence[Row]:
        """It is carried out even if its caller stops waiting, so no transaction is ever left open."""
        with _reporting_failure():
            return await asyncio.shield(self._commit(statements))

    async def _commit(self, statements: Sequence[Statement]) -> Sequence[Row]:
        earlier = self._last_lock_out
        async with self._turn_to_write:
            # Writes that queued behind another program's lock fail together, and not after a wait each.
            if self._last_lock_out and self._last_lock_out is not earlier:
                raise self._last_lock_out
            try:
                if len(statements) == 1:  # a lone statement is a transaction already
                    return await _execute(self._writer, *statements[0])
                await self._writer.execute("BEGIN IMMEDIATE")
                results = [await _execute(self._writer, *statement) for statement in statements]
                await self._writer.commit()
                return results[-1]
            except Exception as error:
                if _kind(error) == sqlite3.SQLITE_BUSY:
                    self._last_lock_out = error
                await self._writer.rollback()
                raise

    async def identity(self) -> str:
        """`parley-relay backup` changes this number in its copy."""
        return str(await self.number("SELECT user_version FROM pragma_user_version"))

    def is_full(self) -> bool:
        """Commits go on reusing the log's pages on a full disk, and fail only when it must grow."""
        with suppress(OSError):
            return shutil.disk_usage(self._path).free < _LEAST_FREE_BYTES
        return False

    async def claim(self, *, alone: bool, expiry: float) -> None:
        """Locks a file of its own, as a lock on the database would get in the way of SQLite's."""
        path = f"{self._path}-lock"
        try:
            lock = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
            self._claimed.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StartupError(
                f"Another relay is already using {self._path}. Stop it first, or give this one its own PARLEY_DATABASE."
            ) from None
        except OSError as error:
            raise StartupError(f"Cannot lock {path}: {error.strerror}. Check its permissions.") from error

    async def close(self) -> None:
        """Writes that are queued are committed first."""
        await self._reader.close()
        async with self._turn_to_write:
            await self._writer.close()
        self._claimed.close()


async def _apply_settings(connection: aiosqlite.Connection) -> None:
    """Waits for another process's lock itself, as SQLite does not when it switches a new file to WAL."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            await connection.executescript(_SETTINGS)
            return
        except sqlite3.Error as error:
            if _kind(error) != sqlite3.SQLITE_BUSY or time.monotonic() >= deadline:
                raise
        await asyncio.sleep(0.01)


async def _execute(connection: aiosqlite.Connection, sql: str, *values: Value) -> Sequence[Row]:
    return list(await connection.execute_fetchall(sql.replace("$", "?"), values))


@contextmanager
def _reporting_failure() -> Iterator[None]:
    """Catches everything, as a closed connection and a value that cannot be stored raise built-in errors."""
    try:
        yield
    except Exception as error:
        why = getattr(error, "sqlite_errorname", type(error).__name__)
        log.error("database failed", extra={"why": why}, exc_info=not isinstance(error, sqlite3.Error))
        raise StorageFailed(_DIAGNOSES.get(_kind(error))) from error


def _kind(error: Exception) -> int:
    """SQLite's code for the error, without the detail in its higher bytes."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
