"""`parley-relay migrate`: copies a SQLite relay into PostgreSQL."""

import fcntl
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Final

from parley_relay import settings
from parley_relay.base.errors import StartupError, StorageFailed
from parley_relay.hosting.database import location
from parley_relay.store import Store, is_postgres
from parley_relay.store.postgres import Connection, Postgres

_BOOKKEEPING: Final = ("migrations", "nodes", "origin", "revocations")  # each database has its own
# So that the relay treats a backup that is copied as it would one that is restored: see store/restores.py.
_IS_BACKUP: Final = """SELECT 1 FROM origin, pragma_user_version
                       WHERE identity != CAST(user_version AS TEXT) OR restored_at IS NOT NULL"""
_MARK_AS_BACKUP: Final = "INSERT INTO origin VALUES (1, 'backup') ON CONFLICT (id) DO UPDATE SET identity = 'backup'"
_COPY_SECONDS: Final = 3_600


async def run(source: Path) -> None:
    url = location(settings.gather())
    if not is_postgres(url):
        raise StartupError("Set PARLEY_DATABASE to the postgresql:// URL of the database to copy into.")
    try:
        with _private_copy(source) as copy:
            await _upgrade(copy)
            with closing(sqlite3.connect(copy)) as database:
                counts = await _transfer(database, url)
    except sqlite3.Error as error:
        raise StartupError(
            f"{source} is not a sound Parley database ({error}). Name the relay's SQLite file, or a backup of it."
        ) from error
    print(
        f"Copied to PostgreSQL. Accounts: {counts['accounts']}. Logged-in machines: {counts['tokens']}. "
        f"Pairs of contacts: {counts['contacts'] // 2}. Invites: {counts['invites']}. Bans: {counts['bans']}.\n"
        f"{source} is unchanged. Start the relay with the same PARLEY_DATABASE; nobody needs to log in again."
    )


@contextmanager
def _private_copy(source: Path) -> Iterator[Path]:
    """SQLite writes to a database even to read it after a crash, so only a copy is ever opened."""
    with ExitStack() as stack:
        try:
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="parley-migrate-"))) / "parley.db"
            writable = os.access(source, os.W_OK)
            original = stack.enter_context(source.open("r+b" if writable else "rb"))
            if writable:
                # A relay holds a shared lock for as long as it runs. Ours also keeps one from starting.
                fcntl.lockf(original, fcntl.LOCK_EX | fcntl.LOCK_NB)
            with copy.open("wb") as file:
                shutil.copyfileobj(original, file)
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{source.resolve()}-wal", f"{copy}-wal")
        except BlockingIOError:
            raise StartupError(f"{source} is in use. Stop the relay first, or its next changes are lost.") from None
        except OSError as error:
            raise StartupError(
                f"Cannot copy {source}: {error.strerror}. Name the relay's SQLite file: parley-relay migrate PATH"
            ) from error
        yield copy


async def _upgrade(copy: Path) -> None:
    """Brings an older relay's schema up to the one that the target gets."""
    with closing(sqlite3.connect(copy)) as database:
        database.execute("SELECT * FROM migrations, accounts LIMIT 1")  # or else it would be given empty tables
    try:
        await (await Store.open(str(copy))).close()
    except StartupError as error:
        raise StartupError(str(error).replace("PARLEY_DATABASE", "The SQLite file")) from error


async def _transfer(source: sqlite3.Connection, url: str) -> dict[str, int]:
    # In order of creation, so that a row comes after those it refers to.
    names = source.execute(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid"
    )
    tables = [name for (name,) in names if name not in _BOOKKEEPING]
    postgres = await Postgres.open(url)
    try:
        async with postgres.transaction(_COPY_SECONDS) as target:
            await _require_empty(target, tables)
        await Store(postgres).upgrade()
        async with postgres.transaction(_COPY_SECONDS) as target:
            await target.execute(f"LOCK TABLE {', '.join(tables)}")
            await _require_empty(target, tables)
            if source.execute(_IS_BACKUP).fetchone():
                await target.execute(_MARK_AS_BACKUP)
            return {table: await _copy_table(source, target, table) for table in tables}
    except (StorageFailed, TypeError) as error:
        why = str(error.__cause__ or error).partition("\n")[0] or "no answer"  # later lines quote the row
        raise StartupError(f"Nothing was copied ({why}). Put that right, and run this again.") from error
    finally:
        await postgres.close()


async def _require_empty(target: Connection, tables: list[str]) -> None:
    """Empty tables of Parley's own are fine: a node that was started too early leaves them."""
    for (name,) in await target.fetch("SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1"):
        if name not in _BOOKKEEPING and (name not in tables or await target.fetchval(f"SELECT 1 FROM {name} LIMIT 1")):
            raise StartupError(
                f"The PostgreSQL database is not empty (see its table {name!r}), so nothing was copied. "
                "Point PARLEY_DATABASE at a new database."
            )


async def _copy_table(source: sqlite3.Connection, target: Connection, table: str) -> int:
    rows = source.execute(f"SELECT * FROM {table}")
    status = await target.copy_records_to_table(table, records=rows, columns=[name for name, *_ in rows.description])
    return int(status.removeprefix("COPY "))
