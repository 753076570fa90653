"""The card that each owner last closed by a press, and when.

A card that closes moves the others, so the second half of a double tap can land on any of them. Every press that closes
a card is noted here in the commit that records it. A press that passes a gate goes through only if its note does, so of
two that race on different nodes, one counts.
"""

from typing import Final

from msgspec import Struct

from parley_relay.store.database import Statement, Tables

_NOTE: Final = """INSERT INTO closings SELECT id, $2, CAST($3 AS DOUBLE PRECISION) FROM accounts WHERE id = $1
                  ON CONFLICT (account) DO UPDATE SET card = $2, closed_at = $3"""


class Closing(Struct, frozen=True):
    """A press that is about to close a card. Times are by Discord's clock, which every node shares."""

    owner: str
    card: str
    closed_at: float
    quiet_since: float  # it passes no gate if another card has closed after this

    def note(self, *, passes_gate: bool) -> Statement:
        """Comes first in the press's transaction, where it also makes the owner's presses take turns."""
        if not passes_gate:
            return _NOTE, self.owner, self.card, self.closed_at
        guarded = f"{_NOTE} WHERE closings.card = $2 OR closings.closed_at <= $4"
        return guarded, self.owner, self.card, self.closed_at, self.quiet_since


def was_noted_sql(owner: str, card: str) -> str:
    """The condition for the statements that follow `Closing.note`. Both arguments are SQL."""
    return f"EXISTS (SELECT 1 FROM closings WHERE closings.account = {owner} AND closings.card = {card})"


class ClosingStore(Tables):
    """Reads and writes the `closings` table, apart from the notes that share a commit with an ask or an invite."""

    async def note(self, closing: Closing) -> None:
        await self._db.query(*closing.note(passes_gate=False))

    async def came_too_soon(self, closing: Closing) -> bool:
        """After a refused write: whether another card's closing stood in its way."""
        sql = "SELECT 1 FROM closings WHERE account = $1 AND card != $2 AND closed_at > $3"
        return bool(await self._db.query(sql, closing.owner, closing.card, closing.quiet_since))
