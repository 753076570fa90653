"""What the store needs from a database, so that its SQL is written once."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any, Final, TypeVar

T = TypeVar("T")
Value = str | int | float | None
Row = Sequence[Any]
Statement = tuple[str, *tuple[Value, ...]]

DISK_FULL: Final = "The disk that holds its database is full. Free some space."
READ_ONLY: Final = "Its database is read-only. Check the disk, and the relay's permission to write."


class Database(ABC):
    """Runs SQL on SQLite or PostgreSQL.

    Placeholders are `$1`, `$2` and so on. A call fails with `StorageFailed`, and never waits long for a lock.
    A write that fails may have been committed all the same.
    """

    @abstractmethod
    async def query(self, sql: str, *values: Value) -> Sequence[Row]:
        """Gives the rows of a SELECT. Or commits any other statement durably, and gives those of its RETURNING."""

    async def first(self, kind: Callable[..., T], sql: str, *values: Value) -> T | None:
        """The first row, as the arguments of `kind`."""
        rows = await self.query(sql, *values)
        return kind(*rows[0]) if rows else None

    async def column(self, sql: str, *values: Value) -> list[Any]:
        return [value for (value,) in await self.query(sql, *values)]

    async def number(self, sql: str, *values: Value) -> int:
        return int((await self.column(sql, *values))[0])

    @abstractmethod
    async def transact(self, *statements: Statement) -> Sequence[Row]:
        """Commits all of the statements or none, and gives the rows of the last."""

    @abstractmethod
    async def identity(self) -> str:
        """Stays the same for the life of a database, and differs in one that was restored from its backup."""

    def is_full(self) -> bool:
        """Whether its disk is known to be full, even though a small write may still fit."""
        return False

    def schema_lock(self) -> AbstractAsyncContextManager[None]:
        """Keeps other processes from creating tables meanwhile, if the database does not see to that itself."""
        return nullcontext()

    @abstractmethod
    async def claim(self, *, alone: bool, expiry: float) -> None:
        """Raises StartupError if a lone relay would share the database with any other relay.

        A lone relay takes every other node for dead, and would keep taking their asks. A claim ends with `close`, with
        the process that holds it, or after `expiry` seconds if a server cannot tell.
        """

    async def keep_claim(self) -> None:
        """Runs for ever, or raises StartupError once another relay has taken the database."""
        await asyncio.Event().wait()

    @abstractmethod
    async def close(self) -> None: ...


class Tables:
    """The queries on one group of tables."""

    def __init__(self, database: Database) -> None:
        self._db = database
