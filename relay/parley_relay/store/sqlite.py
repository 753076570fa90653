"""The default database: one file."""

import asyncio
import fcntl
import logging
import os
import shutil
import sqlite3
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from typing import Final, TypeVar, cast

import aiosqlite

from parley_relay.errors import StartupError, StorageFailed
from parley_relay.store.database import DISK_FULL, READ_ONLY, DatabaseClaim, Row, Statement, Value

log = logging.getLogger(__name__)

T = TypeVar("T")

_BUSY_SECONDS: Final = 1  # waiting for another process's lock
_LEAST_FREE_BYTES: Final = 2**20
_DIAGNOSES: Final = {
    sqlite3.SQLITE_FULL: DISK_FULL,
    sqlite3.SQLITE_READONLY: READ_ONLY,
    sqlite3.SQLITE_IOERR: "The disk that holds its database refused a write. It may be full, read-only or failing.",
    sqlite3.SQLITE_BUSY: "Another program has locked its database. Close that program.",
    sqlite3.SQLITE_CORRUPT: "Its database is damaged. Restore a backup.",
}


class _FileClaim:
    """A lock on a file, which cannot be lost."""

    async def keep(self) -> None:
        await asyncio.Event().wait()


class _Connection(aiosqlite.Connection):
    """aiosqlite changes threads for every statement, which costs more than most statements do. This adds `run`."""

    def __init__(self, path: str) -> None:
        super().__init__(lambda: sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None), iter_chunk_size=64)
        self._thread.daemon = True  # or a connection left open by an error would keep the process from exiting

    async def run(self, job: Callable[..., T], *arguments: object) -> T:
        """Calls `job(connection, *arguments)` on this connection's thread, after the jobs before it."""
        return cast(T, await self._execute(job, self._conn, *arguments))  # type: ignore[no-untyped-call]


class _Write:
    """One transaction, and how it went once it has been tried."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.statements = statements
        self.outcome: Sequence[Row] | Exception | None = None


class Sqlite:
    """Two aiosqlite connections, each with its own thread, so that a read never waits behind a commit.

    Writes that queue up while one commit waits for the disk share the next.
    """

    def __init__(self, path: str, reader: _Connection, writer: _Connection) -> None:
        self._path = os.path.realpath(path)
        self._reader = reader
        self._writer = writer
        self._queued: deque[_Write] = deque()  # the event loop appends, and the writer's thread takes

    @classmethod
    async def open(cls, path: str) -> "Sqlite":
        reader, writer = _Connection(path), _Connection(path)
        try:
            with suppress(FileExistsError):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            async with AsyncExitStack() as opened:
                await opened.enter_async_context(writer)
                await writer.run(_configure)
                await opened.enter_async_context(reader)
                opened.pop_all()
        except (OSError, sqlite3.Error) as error:
            why = error.strerror if isinstance(error, OSError) else error
            raise StartupError(
                f"PARLEY_DATABASE: cannot use {path} ({why}). Name a SQLite file in a folder that you can write to."
            ) from error
        return cls(path, reader, writer)

    async def read(self, sql: str, *values: Value) -> Sequence[Row]:
        try:
            return await self._reader.run(_execute, sql, *values)
        except (sqlite3.Error, ValueError) as error:  # ValueError: the connection has been closed
            raise _failure(error) from error

    async def write(self, sql: str, *values: Value) -> Sequence[Row]:
        return await self.transact((sql, *values))

    async def transact(self, *statements: Statement) -> Sequence[Row]:
        self._queued.append(write := _Write(statements))
        try:
            await self._writer.run(self._commit_queued, write)
        except ValueError as error:  # the connection has been closed
            raise _failure(error) from error
        if isinstance(write.outcome, Exception):
            raise _failure(write.outcome) from write.outcome
        assert write.outcome is not None
        return write.outcome

    def check_space(self) -> None:
        """Commits go on reusing the log's pages on a full disk, and fail only when it must grow."""
        with suppress(OSError):
            if shutil.disk_usage(self._path).free < _LEAST_FREE_BYTES:
                raise StorageFailed(DISK_FULL)

    @asynccontextmanager
    async def claim(self, *, alone: bool, expiry: float) -> AsyncIterator[DatabaseClaim]:
        """Locks a file of its own, as a lock on the database would get in the way of SQLite's."""
        path = f"{self._path}-lock"
        with ExitStack() as stack:
            try:
                lock = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
                stack.callback(os.close, lock)
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise StartupError(
                    f"Another relay is already using {self._path}. "
                    "Stop it first, or give this one its own PARLEY_DATABASE."
                ) from None
            except OSError as error:
                raise StartupError(f"Cannot lock {path}: {error.strerror}. Check its permissions.") from error
            yield _FileClaim()

    async def close(self) -> None:
        """Writes that are queued are committed first."""
        await self._reader.close()
        await self._writer.close()

    def _commit_queued(self, connection: sqlite3.Connection, write: _Write) -> None:
        """Commits all that is queued, unless an earlier commit has taken `write` along."""
        if write.outcome is None:
            _commit(connection, [self._queued.popleft() for _ in range(len(self._queued))])


def _configure(connection: sqlite3.Connection) -> None:
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")


def _commit(connection: sqlite3.Connection, batch: list[_Write]) -> None:
    """Gives every write in the batch its outcome."""
    try:
        with connection:  # commits, or rolls back
            if len(batch) > 1 or len(batch[0].statements) > 1:  # a lone statement is a transaction already
                connection.execute("BEGIN IMMEDIATE")
            results = [[_execute(connection, *statement) for statement in write.statements][-1] for write in batch]
    except Exception as error:  # whatever it is, each writer must hear
        is_everyones = len(batch) == 1 or getattr(error, "sqlite_errorname", None) == "SQLITE_BUSY"
        for write in batch:
            if is_everyones:
                write.outcome = error
            else:
                _commit(connection, [write])  # finds the one at fault
    else:
        for write, rows in zip(batch, results, strict=True):
            write.outcome = rows


def _execute(connection: sqlite3.Connection, sql: str, *values: Value) -> Sequence[Row]:
    return connection.execute(sql.replace("$", "?"), values).fetchall()


def _failure(error: Exception) -> StorageFailed:
    why = getattr(error, "sqlite_errorname", type(error).__name__)
    log.error("database failed", extra={"why": why}, exc_info=None if isinstance(error, sqlite3.Error) else error)
    return StorageFailed(_DIAGNOSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF))  # the low byte is the kind
