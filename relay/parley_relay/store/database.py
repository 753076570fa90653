"""What the store needs from a database, so that its SQL is written once."""

from collections.abc import Sequence
from typing import Any, Protocol

Value = str | int | float | None
Row = Sequence[Any]
Statement = tuple[str, *tuple[Value, ...]]


class Database(Protocol):
    """Placeholders are `$1`, `$2`... Every call is bounded in time and fails with `StorageFailed`."""

    async def read(self, sql: str, *values: Value) -> Sequence[Row]: ...

    async def write(self, sql: str, *values: Value) -> Sequence[Row]:
        """Commits one statement durably, and gives the rows of its RETURNING clause."""

    async def transact(self, *statements: Statement) -> Sequence[Row]:
        """Commits all of the statements or none, and gives the rows of the last."""

    async def close(self) -> None: ...
