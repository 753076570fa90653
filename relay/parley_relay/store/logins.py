"""Logins under way."""

from msgspec import Struct

from parley_relay.store.accounts import Account
from parley_relay.store.database import Tables


class LoginRow(Struct, frozen=True):
    """What the CLI began a login with."""

    challenge: str
    port: int | None


class LoginStore(Tables):
    """Stores unfinished logins. A row holds an OAuth `state` until Discord names the person, and then a code."""

    async def begin_login(self, state_hash: str, challenge: str, port: int | None, expires_at: float) -> None:
        sql = "INSERT INTO logins (hash, challenge, port, expires_at) VALUES ($1, $2, $3, $4)"
        await self._db.query(sql, state_hash, challenge, port, expires_at)

    async def is_open(self, state_hash: str, now: float, challenge: str, code_outlasts: float) -> bool:
        """Whether the state is unspent, or else the login has an unspent code that expires after `code_outlasts`."""
        sql = """SELECT 1 FROM logins WHERE (hash = $1 AND account IS NULL AND expires_at > $2)
                 OR (expires_at > $4 AND challenge = $3 AND account IS NOT NULL)"""
        return bool(await self._db.query(sql, state_hash, now, challenge, code_outlasts))

    async def spend_state(self, state_hash: str, now: float) -> LoginRow | None:
        """Ends a login with no code, once."""
        sql = "DELETE FROM logins WHERE hash = $1 AND account IS NULL AND expires_at > $2 RETURNING challenge, port"
        return await self._db.first(LoginRow, sql, state_hash, now)

    async def swap_state(self, state_hash: str, code_hash: str, person: Account, expires_at: float) -> LoginRow | None:
        """Spends the state on a code for this person, once."""
        sql = """UPDATE logins SET hash = $2, account = $3, username = $4, avatar = $5, expires_at = $6
                 WHERE hash = $1 AND account IS NULL RETURNING challenge, port"""
        who = person.id, person.username, person.avatar
        return await self._db.first(LoginRow, sql, state_hash, code_hash, *who, expires_at)

    async def swap_code(self, challenge: str, code_hash: str, person: Account, expires_at: float) -> LoginRow | None:
        """Replaces this person's unspent code, unless that came from a later click than this one."""
        sql = """UPDATE logins SET hash = $2, expires_at = $4
                 WHERE challenge = $1 AND account = $3 AND expires_at <= $4
                 AND (SELECT count(*) FROM logins WHERE challenge = $1 AND account = $3) = 1
                 RETURNING challenge, port"""
        return await self._db.first(LoginRow, sql, challenge, code_hash, person.id, expires_at)

    async def spend_code(self, code_hash: str, challenge: str, now: float) -> Account | None:
        """Who signed in, once, and only to the CLI that began the login."""
        sql = """DELETE FROM logins WHERE hash = $1 AND challenge = $2 AND account IS NOT NULL AND expires_at > $3
                 RETURNING account, username, avatar"""
        return await self._db.first(Account, sql, code_hash, challenge, now)
