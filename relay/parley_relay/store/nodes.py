"""The nodes' leases."""

from parley_relay.store.database import Database


class NodeStore:
    """One row for each node, saying until when it counts as alive."""

    def __init__(self, database: Database) -> None:
        self._db = database

    async def renew(self, node: str, now: float, seconds: float) -> frozenset[str]:
        """Gives every node whose lease holds, this one included."""
        await self._db.write(
            "INSERT INTO nodes VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET expires_at = $2",
            node,
            now + seconds,
        )
        return await self.live(now)

    async def live(self, now: float) -> frozenset[str]:
        rows = await self._db.read("SELECT id FROM nodes WHERE expires_at >= $1", now)
        return frozenset(row[0] for row in rows)

    async def resign(self, node: str) -> None:
        await self._db.write("DELETE FROM nodes WHERE id = $1", node)

    async def sweep(self, lapsed_before: float) -> None:
        await self._db.write("DELETE FROM nodes WHERE expires_at < $1", lapsed_before)
