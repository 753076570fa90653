"""Everything that the relay keeps. No table has a column for anything that was said."""

import secrets
from contextlib import suppress
from typing import Final

from parley_relay.base.errors import StartupError, StorageFailed
from parley_relay.store.accounts import AccountStore
from parley_relay.store.asks import AskStore
from parley_relay.store.closings import ClosingStore
from parley_relay.store.contacts import ContactStore
from parley_relay.store.database import DISK_FULL, Database
from parley_relay.store.invites import InviteStore
from parley_relay.store.issuer import Issuer
from parley_relay.store.logins import LoginStore
from parley_relay.store.nodes import NodeStore
from parley_relay.store.people import PeopleStore
from parley_relay.store.restores import RestoreStore
from parley_relay.store.schema import migrate
from parley_relay.store.sqlite import Sqlite

# The rows that nobody needs by the time $1. Invites and guests take more than deleting, so have their own sweeps.
_EXPIRED: Final = (
    "logins WHERE expires_at <= $1",
    "guesses WHERE expires_at <= $1",
    "asks WHERE node IS NULL AND deadline + 600 < $1",  # by when no CLI is still waiting to hear how it ended
    "closings WHERE closed_at + 3600 < $1",
    "nodes WHERE expires_at + 3600 < $1",
)


def is_postgres(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://"))


class Store:
    """The relay's way to its database: one attribute for each group of tables."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.accounts = AccountStore(database)
        self.issuer = Issuer(database)
        self.logins = LoginStore(database)
        self.people = PeopleStore(database)
        self.contacts = ContactStore(database)
        self.invites = InviteStore(database)
        self.asks = AskStore(database)
        self.closings = ClosingStore(database)
        self.nodes = NodeStore(database)
        self.restores = RestoreStore(database)

    @classmethod
    async def open(cls, location: str) -> "Store":
        """Opens a SQLite file or a `postgresql://` URL, and brings its schema up to date."""
        store = cls(await connect(location))
        try:
            await store.upgrade()
        except BaseException:  # SQLite's threads would keep the process from exiting
            await store.close()
            raise
        return store

    async def upgrade(self) -> None:
        try:
            await migrate(self.database)
        except StorageFailed as error:
            raise StartupError(
                f"PARLEY_DATABASE: cannot create the tables ({error.__cause__}). Check its space and permissions."
            ) from error

    async def check_writable(self) -> None:
        """Raises StorageFailed unless a commit succeeds. It leaves nothing behind."""
        if self.database.is_full():
            raise StorageFailed(DISK_FULL)
        passing = secrets.token_hex(8)
        await self.database.transact(
            ("SELECT 1 FROM migrations",),
            ("INSERT INTO nodes (id, expires_at) VALUES ($1, 0)", passing),
            ("DELETE FROM nodes WHERE id = $1", passing),
        )

    async def sweep(self, now: float) -> None:
        for rows in _EXPIRED:
            with suppress(StorageFailed):  # it has been logged, and must not hold up the other tables
                await self.database.query(f"DELETE FROM {rows}", now)

    async def close(self) -> None:
        await self.database.close()


async def connect(location: str) -> Database:
    if not is_postgres(location):
        return await Sqlite.open(location)
    try:
        from parley_relay.store.postgres import Postgres
    except ImportError:
        raise StartupError("PARLEY_DATABASE names PostgreSQL: install Parley with its `cluster` extra.") from None
    return await Postgres.open(location)
