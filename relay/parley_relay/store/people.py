"""Who is a member, a guest or banned. An account is a member's unless it has a row in `guests`."""

from typing import Final

from msgspec import Struct

from parley_relay.store.accounts import ANNOUNCE, TAKE_TURNS, erasing
from parley_relay.store.database import Tables

_EVERYONE: Final = """
    SELECT id, username, NOT EXISTS (SELECT 1 FROM guests WHERE account = id) AS member, FALSE AS banned FROM accounts
    UNION ALL SELECT id, NULL, TRUE, FALSE FROM admissions
    UNION ALL SELECT id, NULL, FALSE, TRUE FROM bans"""


class Standing(Struct, frozen=True):
    """One person, as the host sees them."""

    id: str
    name: str | None  # None if banned, or admitted and yet to log in
    member: bool
    banned: bool


class PeopleStore(Tables):
    """Stores who is a guest, who has been admitted and who is banned."""

    async def everyone(self) -> list[Standing]:
        return await self._select("ORDER BY username NULLS LAST, id")

    async def get(self, person_id: str) -> Standing | None:
        return next(iter(await self._select("WHERE id = $1", person_id)), None)

    async def is_guest(self, account_id: str) -> bool:
        return bool(await self._db.query("SELECT 1 FROM guests WHERE account = $1", account_id))

    async def guests(self) -> set[str]:
        return set(await self._db.column("SELECT account FROM guests"))

    async def keep_guest_until(self, account_id: str, until: float) -> None:
        sql = "UPDATE guests SET expires_at = $2 WHERE account = $1 AND expires_at < $2"
        await self._db.query(sql, account_id, until)

    async def admit(self, person_id: str) -> None:
        """For someone without an account, it is remembered until they log in. It does not lift a ban."""
        await self._db.transact(
            TAKE_TURNS,
            ("DELETE FROM guests WHERE account = $1", person_id),
            (f"INSERT INTO admissions SELECT $1 WHERE $1 NOT IN (SELECT id FROM ({_EVERYONE}) AS known)", person_id),
        )

    async def admit_every_guest(self) -> None:
        if await self.guests():
            await self._db.query("DELETE FROM guests")

    async def ban(self, person_id: str) -> None:
        await self._db.transact(
            *erasing(person_id),
            ("DELETE FROM admissions WHERE id = $1", person_id),
            ("INSERT INTO bans VALUES ($1) ON CONFLICT DO NOTHING", person_id),
        )

    async def unban(self, person_id: str) -> None:
        await self._db.query("DELETE FROM bans WHERE id = $1", person_id)

    async def sweep(self, now: float) -> None:
        """Forgets the guests whose time is up."""
        overdue = "SELECT account FROM guests WHERE expires_at <= $1"
        if await self._db.query(overdue, now):
            await self._db.transact(ANNOUNCE, (f"DELETE FROM accounts WHERE id IN ({overdue})", now))

    async def _select(self, clause: str, *values: str) -> list[Standing]:
        rows = await self._db.query(f"SELECT * FROM ({_EVERYONE}) AS everyone {clause}", *values)
        return [Standing(person_id, name, bool(member), bool(banned)) for person_id, name, member, banned in rows]
