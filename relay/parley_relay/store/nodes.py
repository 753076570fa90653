"""The nodes' leases."""

from parley_relay.store.database import Tables


class NodeStore(Tables):
    """One row for each node, saying until when it counts as alive."""

    async def renew(self, node: str, now: float, seconds: float) -> frozenset[str]:
        """Gives every node whose lease holds, this one included."""
        sql = "INSERT INTO nodes VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET expires_at = $2"
        await self._db.query(sql, node, now + seconds)
        return await self.live(now)

    async def live(self, now: float) -> frozenset[str]:
        return frozenset(await self._db.column("SELECT id FROM nodes WHERE expires_at >= $1", now))

    async def resign(self, node: str) -> None:
        await self._db.query("DELETE FROM nodes WHERE id = $1", node)
