"""Logins under way, up to the issue of a code."""

from parley_relay.store.accounts import Account
from parley_relay.store.database import Database


class LoginStore:
    """A row with no account is a `state`, and one with an account is a code."""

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

    async def spend_state(self, state_hash: str, now: float) -> tuple[str, int | None] | None:
        """The challenge and port that the login began with, once."""
        rows = await self._db.write(
            """DELETE FROM logins WHERE hash = $1 AND account IS NULL AND expires_at > $2
               RETURNING challenge, port""",
            state_hash,
            now,
        )
        return (rows[0][0], rows[0][1]) if rows else None

    async def issue_code(self, code_hash: str, challenge: str, person: Account, expires_at: float) -> None:
        await self._db.write(
            "INSERT INTO logins VALUES ($1, $2, NULL, $3, $4, $5, $6)",
            code_hash,
            challenge,
            person.id,
            person.username,
            person.avatar,
            expires_at,
        )
