"""The rows of asks in flight. Every write names the row's `attempt`, so a node that has lost an ask cannot touch it."""

from typing import Final

import msgspec

from parley_relay.store.ask_row import AskRow
from parley_relay.store.closings import Closing, was_noted_sql
from parley_relay.store.contacts import may_ask_sql
from parley_relay.store.database import Row, Tables, Value
from parley_shared.outcomes import Cause

_COLUMNS: Final = ", ".join(AskRow.__struct_fields__)
_STILL_MINE: Final = "key = $1 AND attempt = $2"
_SET_CARDS: Final = "channel = $3, cards = $4, next_card = $5"
_MAY_ASK: Final = may_ask_sql("asker", "recipient")


def _parse(row: Row) -> AskRow:
    columns = dict(zip(AskRow.__struct_fields__, row, strict=True))
    return msgspec.convert(columns | {"cards": msgspec.json.decode(columns["cards"])}, AskRow, strict=False)


def _cards_of(row: AskRow) -> tuple[Value, ...]:
    """The values for _STILL_MINE and _SET_CARDS."""
    return row.key, row.attempt, row.channel, msgspec.json.encode(row.cards).decode(), row.next_card


class AskStore(Tables):
    """Reads and writes the `asks` table."""

    async def get(self, key: str) -> AskRow | None:
        return next(iter(await self._select("key = $1", key)), None)

    async def held_for(self, recipient: str) -> list[AskRow]:
        return await self._select("recipient = $1 AND node IS NOT NULL", recipient)

    async def open_between(self, one: str, other: str) -> list[AskRow]:
        return await self._select(
            "ending IS NULL AND $1 IN (asker, recipient) AND $2 IN (asker, recipient)", one, other
        )

    async def between_strangers(self, node: str) -> list[AskRow]:
        """The node's open asks whose two ends are no longer contacts."""
        return await self._select(f"node = $1 AND ending IS NULL AND NOT {_MAY_ASK}", node)

    async def held_outside(self, nodes: frozenset[str]) -> dict[str, int]:
        """The key and attempt of each ask that is held by a node other than `nodes`."""
        rows = await self._db.query("SELECT key, attempt, node FROM asks WHERE node IS NOT NULL")
        return {key: attempt for key, attempt, node in rows if node not in nodes}

    async def create(self, row: AskRow) -> bool:
        """False if there is such an ask already."""
        rows = await self._db.query(
            """INSERT INTO asks
               (key, asker, recipient, began_at, deadline, node, next_card, stage, question_digest, attempt)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 1) ON CONFLICT DO NOTHING RETURNING 1""",
            *(row.key, row.asker, row.recipient, row.began_at, row.deadline),
            *(row.node, row.next_card, row.stage, row.question_digest),
        )
        return bool(rows)

    async def take_over(self, key: str, node: str, lapsed_before: float) -> AskRow | None:
        """Compare-and-set: succeeds for one caller, and only if no other node's lease covers the ask."""
        sql = f"""UPDATE asks SET node = $2, attempt = attempt + 1
                  WHERE key = $1 AND attempt = (SELECT attempt FROM asks WHERE key = $1) AND NOT EXISTS (
                      SELECT 1 FROM nodes WHERE id = asks.node AND id != $2 AND expires_at >= $3
                  ) RETURNING {_COLUMNS}"""
        rows = await self._db.query(sql, key, node, lapsed_before)
        return _parse(rows[0]) if rows else None

    async def record_messages(self, row: AskRow) -> bool:
        """Stores the cards alone. False if the ask is no longer ours."""
        sql = f"UPDATE asks SET {_SET_CARDS} WHERE {_STILL_MINE} RETURNING 1"
        return bool(await self._db.query(sql, *_cards_of(row)))

    async def commit(self, row: AskRow, *, closing: Closing | None, passes_gate: bool) -> bool:
        """Stores the row, together with the press that brought it about, if one did.

        False if the ask is no longer ours or has ended otherwise. To pass a gate, the two must also be contacts still,
        and the press must not come too soon after another card closed.
        """
        gate, card = "", []
        if passes_gate:
            assert closing is not None
            gate, card = f"AND {_MAY_ASK} AND {was_noted_sql('recipient', '$15')}", [closing.card]
        sql = f"""UPDATE asks SET {_SET_CARDS}, ending = $6, gave_reason = $7, stage = $8, card = $9, responder = $10,
                      confined = $11, obstacle = $12, question_digest = $13, draft_digest = $14
                  WHERE {_STILL_MINE} AND (ending IS NULL OR ending = $6) {gate} RETURNING 1"""
        values = (
            *_cards_of(row),
            *(row.ending and row.ending.value, int(row.gave_reason), row.stage, row.card, row.responder),
            *(int(row.confined), row.obstacle, row.question_digest, row.draft_digest, *card),
        )
        notes = [closing.note(passes_gate=passes_gate)] if closing else []
        return bool(await self._db.transact(*notes, (sql, *values)))

    async def shelve(self, row: AskRow, ending: Cause) -> bool:
        """Keeps only the ending, for a CLI that comes back late. False if either account is gone."""
        sql = f"""UPDATE asks SET ending = coalesce(ending, $3), stage = 'ended', node = NULL, channel = NULL,
                      cards = '[]', next_card = NULL, card = NULL, responder = NULL, obstacle = NULL,
                      question_digest = '', draft_digest = ''
                  WHERE {_STILL_MINE} AND EXISTS (SELECT 1 FROM accounts WHERE id = asker)
                      AND EXISTS (SELECT 1 FROM accounts WHERE id = recipient) RETURNING 1"""
        return bool(await self._db.query(sql, row.key, row.attempt, ending.value))

    async def delete(self, row: AskRow) -> None:
        await self._db.query(f"DELETE FROM asks WHERE {_STILL_MINE}", row.key, row.attempt)

    async def _select(self, condition: str, *values: Value) -> list[AskRow]:
        return [_parse(row) for row in await self._db.query(f"SELECT {_COLUMNS} FROM asks WHERE {condition}", *values)]
