"""The default database: one file."""

import asyncio
import fcntl
import logging
import os
import shutil
import sqlite3
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import Final

from parley_relay.errors import StartupError, StorageFailed
from parley_relay.store.database import DISK_FULL, READ_ONLY, DatabaseClaim, Row, Statement, Value

log = logging.getLogger(__name__)

Transaction = Sequence[Statement]
Outcome = Sequence[Row] | Exception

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


class Sqlite:
    """Writes wait for the disk, so they run on a thread, and those that queue up meanwhile share one commit.

    Reads run on the event loop. In WAL mode they never wait for a writer, and each takes less time than
    handing it to a thread would.
    """

    def __init__(self, path: str, reader: sqlite3.Connection, writer: sqlite3.Connection) -> None:
        self._path = os.path.realpath(path)
        self._reader = reader
        self._writer = writer
        self._queued: list[tuple[Transaction, asyncio.Future[Outcome]]] = []
        self._writing: asyncio.Task[None] | None = None

    @classmethod
    async def open(cls, path: str) -> "Sqlite":
        try:
            with suppress(FileExistsError):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            writer = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            writer.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
            return cls(path, sqlite3.connect(path, timeout=0.01, isolation_level=None), writer)
        except (OSError, sqlite3.Error) as error:
            why = error.strerror if isinstance(error, OSError) else error
            raise StartupError(
                f"PARLEY_DATABASE: cannot use {path} ({why}). Name a SQLite file in a folder that you can write to."
            ) from error

    async def read(self, sql: str, *values: Value) -> Sequence[Row]:
        try:
            return _execute(self._reader, sql, *values)
        except sqlite3.Error as error:
            raise _failure(error) from error

    async def write(self, sql: str, *values: Value) -> Sequence[Row]:
        return await self.transact((sql, *values))

    async def transact(self, *statements: Statement) -> Sequence[Row]:
        done: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._queued.append((statements, done))
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write_queued())
        if isinstance(outcome := await done, Exception):
            raise _failure(outcome) from outcome
        return outcome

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
        if self._writing:
            await self._writing
        self._reader.close()
        self._writer.close()

    async def _write_queued(self) -> None:
        while batch := self._queued:
            self._queued = []
            outcomes = await asyncio.to_thread(self._commit, [transaction for transaction, _ in batch])
            for (_, done), outcome in zip(batch, outcomes, strict=True):
                if not done.cancelled():
                    done.set_result(outcome)

    def _commit(self, batch: list[Transaction]) -> list[Outcome]:
        try:
            with self._writer:  # commits, or rolls back
                self._writer.execute("BEGIN IMMEDIATE")
                return [[_execute(self._writer, *statement) for statement in each][-1] for each in batch]
        except Exception as error:  # whatever it is, each writer must hear
            if len(batch) == 1 or getattr(error, "sqlite_errorname", None) == "SQLITE_BUSY":
                return [error] * len(batch)
        return [outcome for each in batch for outcome in self._commit([each])]  # finds the one at fault


def _execute(connection: sqlite3.Connection, sql: str, *values: Value) -> Sequence[Row]:
    return connection.execute(sql.replace("$", "?"), values).fetchall()


def _failure(error: Exception) -> StorageFailed:
    why = getattr(error, "sqlite_errorname", type(error).__name__)
    log.error("database failed", extra={"why": why}, exc_info=None if isinstance(error, sqlite3.Error) else error)
    return StorageFailed(_DIAGNOSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF))  # the low byte is the kind
