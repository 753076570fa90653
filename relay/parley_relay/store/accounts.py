"""Accounts and their tokens."""

from typing import Final

from msgspec import Struct

from parley_relay.store.database import Statement, Tables
from parley_relay.store.invites import withdrawing

SELECT_ACCOUNTS: Final = "SELECT id, username, avatar, dm_channel FROM accounts"
_BATCH: Final = 500
ANNOUNCE: Final[Statement] = ("UPDATE revocations SET total = total + 1",)
# This locks the same row as ANNOUNCE, so on PostgreSQL a login, an admission and a ban cannot interleave.
TAKE_TURNS: Final[Statement] = ("UPDATE revocations SET total = total",)


class Account(Struct, frozen=True):
    """A Discord user who has logged in."""

    id: str
    username: str
    avatar: str | None = None
    dm_channel: str | None = None


def erasing(account_id: str) -> list[Statement]:
    """The statements that delete an account, with its tokens, contacts and invites. Nodes then end its asks."""
    return [
        ANNOUNCE,
        *withdrawing("$1 IN (inviter, redeemer)", account_id),
        ("DELETE FROM accounts WHERE id = $1", account_id),
        ("DELETE FROM logins WHERE account = $1", account_id),
        ("DELETE FROM asks WHERE node IS NULL AND $1 IN (asker, recipient)", account_id),
    ]


class AccountStore(Tables):
    """Reads and writes accounts and their tokens."""

    async def get(self, account_id: str) -> Account | None:
        return await self._db.first(Account, f"{SELECT_ACCOUNTS} WHERE id = $1", account_id)

    async def by_token(self, token_hash: str) -> Account | None:
        sql = f"{SELECT_ACCOUNTS} JOIN tokens ON id = account WHERE hash = $1"
        return await self._db.first(Account, sql, token_hash)

    async def log_in(self, person: Account, token_hash: str, guest_until: float | None = None) -> Account | None:
        """None if they are banned. `guest_until` makes a guest of a newcomer only: it never demotes a member."""
        newcomer = "NOT EXISTS (SELECT 1 FROM accounts WHERE id = $1 UNION SELECT 1 FROM admissions WHERE id = $1)"
        allowed = "NOT EXISTS (SELECT 1 FROM bans WHERE id = $1)"
        as_member = "DELETE FROM guests WHERE account = $1"
        as_guest = f"INSERT INTO guests SELECT $1, CAST($2 AS DOUBLE PRECISION) WHERE {newcomer} AND {allowed}"
        upsert = f"""INSERT INTO accounts (id, username, avatar) SELECT $1, $2, $3 WHERE {allowed}
                     ON CONFLICT (id) DO UPDATE SET username = $2, avatar = $3"""
        rows = await self._db.transact(
            TAKE_TURNS,
            (as_member, person.id) if guest_until is None else (as_guest, person.id, guest_until),
            (upsert, person.id, person.username, person.avatar),
            ("DELETE FROM admissions WHERE id = $1", person.id),
            ("INSERT INTO tokens SELECT $2, id FROM accounts WHERE id = $1", person.id, token_hash),
            (f"{SELECT_ACCOUNTS} WHERE id = $1", person.id),
        )
        return Account(*rows[0]) if rows else None

    async def refresh(self, person: Account) -> None:
        """Takes a newer username and avatar. Reads first, as they rarely change and a commit is dear."""
        known = await self.get(person.id)
        if known and (known.username, known.avatar) != (person.username, person.avatar):
            sql = "UPDATE accounts SET username = $2, avatar = $3 WHERE id = $1"
            await self._db.query(sql, person.id, person.username, person.avatar)

    async def set_dm_channel(self, account_id: str, channel: str) -> None:
        await self._db.query("UPDATE accounts SET dm_channel = $2 WHERE id = $1", account_id, channel)

    async def revoke(self, token_hash: str) -> None:
        await self._db.transact(ANNOUNCE, ("DELETE FROM tokens WHERE hash = $1", token_hash))

    async def revoke_others(self, account_id: str, kept_hash: str) -> list[str]:
        """Gives the hashes of the tokens that went. Of two machines that do this at once, one stays."""
        sql = """DELETE FROM tokens WHERE account = $1 AND hash != $2
                 AND EXISTS (SELECT 1 FROM tokens WHERE hash = $2) RETURNING hash"""
        return [token_hash for (token_hash,) in await self._db.transact(ANNOUNCE, (sql, account_id, kept_hash))]

    async def revocations(self) -> int:
        """A number that changes whenever a token is revoked."""
        return await self._db.number("SELECT total FROM revocations")

    async def unknown_tokens(self, token_hashes: set[str]) -> set[str]:
        known, listed = [], list(token_hashes)
        for start in range(0, len(listed), _BATCH):
            batch = listed[start : start + _BATCH]
            slots = ", ".join(f"${number}" for number in range(1, len(batch) + 1))
            known += await self._db.column(f"SELECT hash FROM tokens WHERE hash IN ({slots})", *batch)
        return token_hashes.difference(known)

    async def count_tokens(self, account_id: str) -> int:
        return await self._db.number("SELECT count(*) FROM tokens WHERE account = $1", account_id)

    async def delete(self, account_id: str) -> None:
        await self._db.transact(*erasing(account_id))
