"""The default database: one file."""

import asyncio
import logging
import os
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from parley_relay.errors import StartupError, StorageFailed
from parley_relay.store.database import Row, Statement, Value

log = logging.getLogger(__name__)

Transaction = Sequence[Statement]
Outcome = Sequence[Row] | sqlite3.Error

_BUSY_SECONDS: Final = 1  # waiting for another process's lock


class Sqlite:
    """Writes wait for the disk, so they run on a thread, and those that queue up meanwhile share one commit.

    Reads run on the event loop. In WAL mode they never wait for a writer, and each takes less time than
    handing it to a thread would.
    """

    def __init__(self, reader: sqlite3.Connection, writer: sqlite3.Connection) -> None:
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
            return cls(sqlite3.connect(path, timeout=0.01, isolation_level=None), writer)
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
        if isinstance(outcome := await done, sqlite3.Error):
            raise _failure(outcome) from outcome
        return outcome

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
        except sqlite3.Error as error:
            if len(batch) == 1 or getattr(error, "sqlite_errorname", None) == "SQLITE_BUSY":
                return [error] * len(batch)
        return [outcome for each in batch for outcome in self._commit([each])]  # finds the one at fault


def _execute(connection: sqlite3.Connection, sql: str, *values: Value) -> Sequence[Row]:
    return connection.execute(sql.replace("$", "?"), values).fetchall()


def _failure(error: sqlite3.Error) -> StorageFailed:
    log.error("database failed", extra={"why": getattr(error, "sqlite_errorname", type(error).__name__)})
    return StorageFailed()
