"""Logins under way, up to the issue of a code."""

from msgspec import Struct

from parley_relay.store.accounts import Account
from parley_relay.store.database import Database


class LoginRow(Struct, frozen=True):
    """What the CLI began a login with."""

    challenge: str
    port: int | None


class LoginStore:
    """Stores unfinished logins. A row holds an OAuth `state` until Discord names the person, and then a code."""

    def __init__(self, database: Database) -> None:
        self._db = database

    async def begin_login(self, state_hash: str, challenge: str, port: int | None, expires_at: float) -> None:
        await self._db.write(
            "INSERT INTO logins (hash, challenge, port, expires_at) VALUES ($1, $2, $3, $4)",
            state_hash,
            challenge,
            port,
            expires_at,
        )

    async def is_open(self, state_hash: str, now: float, challenge: str, code_outlasts: float) -> bool:
        """Whether the state is unspent, or else the login has an unspent code that expires after `code_outlasts`."""
        rows = await self._db.read(
            """SELECT 1 FROM logins WHERE (hash = $1 AND account IS NULL AND expires_at > $2)
               OR (expires_at > $4 AND challenge = $3 AND account IS NOT NULL)""",
            state_hash,
            now,
            challenge,
            code_outlasts,
        )
        return bool(rows)

    async def spend_state(self, state_hash: str, now: float) -> LoginRow | None:
        """Ends a login with no code, once."""
        rows = await self._db.write(
            """DELETE FROM logins WHERE hash = $1 AND account IS NULL AND expires_at > $2
               RETURNING challenge, port""",
            state_hash,
            now,
        )
        return LoginRow(*rows[0]) if rows else None

    async def swap_state(self, state_hash: str, code_hash: str, person: Account, expires_at: float) -> LoginRow | None:
        """Spends the state on a code for this person, once."""
        rows = await self._db.write(
            """UPDATE logins SET hash = $2, account = $3, username = $4, avatar = $5, expires_at = $6
               WHERE hash = $1 AND account IS NULL RETURNING challenge, port""",
            state_hash,
            code_hash,
            person.id,
            person.username,
            person.avatar,
            expires_at,
        )
        return LoginRow(*rows[0]) if rows else None

    async def swap_code(self, challenge: str, code_hash: str, person: Account, expires_at: float) -> LoginRow | None:
        """Replaces this person's unspent code, unless that came from a later click than this one."""
        rows = await self._db.write(
            """UPDATE logins SET hash = $2, expires_at = $4
               WHERE challenge = $1 AND account = $3 AND expires_at <= $4
               AND (SELECT count(*) FROM logins WHERE challenge = $1 AND account = $3) = 1
               RETURNING challenge, port""",
            challenge,
            code_hash,
            person.id,
            expires_at,
        )
        return LoginRow(*rows[0]) if rows else None
