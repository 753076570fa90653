"""Notices that the database has been restored from a backup, whose asks and cards have since moved on."""

from typing import Final

from parley_relay.store.database import Tables

_ORIGIN: Final = "SELECT identity, restored_at FROM origin"


class RestoreStore(Tables):
    """Keeps the database's own `identity` in the `origin` table. A backup carries the row, but not the identity."""

    async def drop_stale_rows(self, now: float) -> float | None:
        """After a restore, drops each row that could rewrite a card. Gives the restore's time, until `tidied`."""
        identity = await self._db.identity()
        rows = await self._db.query(_ORIGIN)
        if not rows or rows[0][0] != identity:
            restored = "EXISTS (SELECT 1 FROM origin WHERE identity != $1)"
            rows = await self._db.transact(
                # This also locks the row, so that of nodes that start together, only the first forgets anything.
                ("INSERT INTO origin (id, identity) VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET id = 1", identity),
                (f"DELETE FROM asks WHERE {restored}", identity),
                (f"DELETE FROM withdrawn_cards WHERE {restored}", identity),
                # The code stays spent and Connect goes on working, but the card is not reworded when it expires.
                (f"UPDATE invites SET hash = id, message = NULL WHERE message IS NOT NULL AND {restored}", identity),
                ("UPDATE origin SET identity = $1, restored_at = $2 WHERE identity != $1", identity, now),
                (_ORIGIN,),
            )
        restored_at: float | None = rows[0][1]
        return restored_at

    async def dm_channels(self) -> dict[str, str]:
        """By account."""
        rows = await self._db.query("SELECT id, dm_channel FROM accounts WHERE dm_channel IS NOT NULL")
        return {row[0]: row[1] for row in rows}

    async def tidied(self) -> None:
        await self._db.query("UPDATE origin SET restored_at = NULL")
