"""Accounts, their tokens, and logins under way."""

from msgspec import Struct

from parley_relay.store.database import Database

_ACCOUNT = "SELECT id, username, avatar, dm_channel FROM accounts WHERE id = $1"


class Account(Struct, frozen=True, gc=False):
    id: str
    username: str
    avatar: str | None = None
    dm_channel: str | None = None


class AccountStore:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def get(self, account_id: str) -> Account | None:
        rows = await self._db.read(_ACCOUNT, account_id)
        return Account(*rows[0]) if rows else None

    async def by_token(self, token_hash: str) -> Account | None:
        rows = await self._db.read(
            """SELECT id, username, avatar, dm_channel
               FROM tokens JOIN accounts ON id = account WHERE hash = $1""",
            token_hash,
        )
        return Account(*rows[0]) if rows else None

    async def log_in(self, person: Account, token_hash: str) -> Account:
        rows = await self._db.transact(
            (
                """INSERT INTO accounts (id, username, avatar) VALUES ($1, $2, $3)
                   ON CONFLICT (id) DO UPDATE SET username = $2, avatar = $3""",
                person.id,
                person.username,
                person.avatar,
            ),
            ("INSERT INTO tokens VALUES ($1, $2)", token_hash, person.id),
            (_ACCOUNT, person.id),
        )
        return Account(*rows[0])

    async def refresh(self, person: Account) -> None:
        """Takes a newer username and avatar. Reads first, as they rarely change and a commit is dear."""
        known = await self.get(person.id)
        if known and (known.username, known.avatar) != (person.username, person.avatar):
            await self._db.write(
                "UPDATE accounts SET username = $2, avatar = $3 WHERE id = $1",
                person.id,
                person.username,
                person.avatar,
            )

    async def set_dm_channel(self, account_id: str, channel: str) -> None:
        await self._db.write("UPDATE accounts SET dm_channel = $2 WHERE id = $1", account_id, channel)

    async def revoke(self, token_hash: str) -> None:
        await self._db.write("DELETE FROM tokens WHERE hash = $1", token_hash)

    async def revoke_others(self, account_id: str, kept_hash: str) -> list[str]:
        """Gives the hashes of the tokens that went."""
        rows = await self._db.write(
            "DELETE FROM tokens WHERE account = $1 AND hash != $2 RETURNING hash", account_id, kept_hash
        )
        return [token_hash for (token_hash,) in rows]

    async def count_tokens(self, account_id: str) -> int:
        return int((await self._db.read("SELECT count(*) FROM tokens WHERE account = $1", account_id))[0][0])

    async def delete(self, account_id: str) -> None:
        """Tokens, contacts and invites go with it. An ask that a node still holds goes when it is done."""
        await self._db.transact(
            ("DELETE FROM accounts WHERE id = $1", account_id),
            ("DELETE FROM logins WHERE account = $1", account_id),
            ("DELETE FROM asks WHERE node IS NULL AND $1 IN (asker, recipient)", account_id),
        )

    async def spend_code(self, code_hash: str, challenge: str, now: float) -> Account | None:
        """Who signed in, once, and only to the CLI that began the login."""
        rows = await self._db.write(
            """DELETE FROM logins WHERE hash = $1 AND challenge = $2 AND account IS NOT NULL AND expires_at > $3
               RETURNING account, username, avatar""",
            code_hash,
            challenge,
            now,
        )
        return Account(*rows[0]) if rows else None

    async def sweep(self, now: float) -> None:
        await self._db.write("DELETE FROM logins WHERE expires_at <= $1", now)
