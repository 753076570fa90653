"""The rows of asks in flight. They hold no text: only who, until when, which cards, and how it ended.

`attempt` grows with each takeover. Every write names it, so a node that has lost an ask cannot touch it.
"""

from typing import Final

from msgspec import Struct

from parley_relay.store.contacts import may_ask_sql
from parley_relay.store.database import Database, Row
from parley_shared.outcomes import Cause

# Long enough past its deadline that no CLI is still waiting to hear how it ended.
_KEEP_SECONDS: Final = 600
_COLUMNS: Final = "key, asker, recipient, deadline, node, attempt, channel, messages, ending"
_STILL_MINE: Final = "key = $1 AND attempt = $2"


class AskRow(Struct, frozen=True):
    key: str
    asker: str
    recipient: str
    deadline: float
    node: str | None  # None once it has ended and no node holds it in memory
    attempt: int = 1
    channel: str | None = None
    messages: tuple[str, ...] = ()
    ending: Cause | None = None


def _parse(row: Row) -> AskRow:
    key, asker, recipient, deadline, node, attempt, channel, messages, ending = row
    cause = Cause(ending) if ending else None
    return AskRow(key, asker, recipient, deadline, node, attempt, channel, tuple(messages.split()), cause)


class AskStore:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def get(self, key: str) -> AskRow | None:
        rows = await self._db.read(f"SELECT {_COLUMNS} FROM asks WHERE key = $1", key)
        return _parse(rows[0]) if rows else None

    async def open_with(self, account_id: str) -> list[AskRow]:
        rows = await self._db.read(
            f"SELECT {_COLUMNS} FROM asks WHERE ending IS NULL AND $1 IN (asker, recipient)", account_id
        )
        return [_parse(row) for row in rows]

    async def between_strangers(self, node: str) -> list[AskRow]:
        """The node's open asks whose two ends are no longer contacts."""
        rows = await self._db.read(
            f"""SELECT {_COLUMNS} FROM asks
                WHERE node = $1 AND ending IS NULL AND NOT {may_ask_sql("asker", "recipient")}""",
            node,
        )
        return [_parse(row) for row in rows]

    async def any_running(self, recipient: str) -> bool:
        """Whether an ask of theirs is between Run and its next card."""
        return bool(await self._db.read("SELECT 1 FROM asks WHERE recipient = $1 AND running = 1", recipient))

    async def held_outside(self, nodes: frozenset[str]) -> list[str]:
        """The keys of the asks that are held, but by none of `nodes`."""
        others = "".join(f" AND node != ${number}" for number in range(1, len(nodes) + 1))
        rows = await self._db.read(f"SELECT key FROM asks WHERE node IS NOT NULL{others}", *nodes)
        return [key for (key,) in rows]

    async def create(self, row: AskRow) -> bool:
        """False if there is such an ask already."""
        rows = await self._db.write(
            """INSERT INTO asks (key, asker, recipient, deadline, node, attempt, messages)
               VALUES ($1, $2, $3, $4, $5, 1, '') ON CONFLICT DO NOTHING RETURNING 1""",
            row.key,
            row.asker,
            row.recipient,
            row.deadline,
            row.node,
        )
        return bool(rows)

    async def take_over(self, key: str, node: str, lapsed_before: float) -> AskRow | None:
        """Compare-and-set: succeeds for one caller, and only if no other node's lease covers the ask."""
        rows = await self._db.write(
            f"""UPDATE asks SET node = $2, attempt = attempt + 1
                WHERE key = $1 AND attempt = (SELECT attempt FROM asks WHERE key = $1) AND NOT EXISTS (
                    SELECT 1 FROM nodes WHERE id = asks.node AND id != $2 AND expires_at >= $3
                ) RETURNING {_COLUMNS}""",
            key,
            node,
            lapsed_before,
        )
        return _parse(rows[0]) if rows else None

    async def record_messages(self, row: AskRow, channel: str, messages: list[str]) -> bool:
        rows = await self._db.write(
            f"UPDATE asks SET channel = $3, messages = $4, running = 0 WHERE {_STILL_MINE} RETURNING 1",
            row.key,
            row.attempt,
            channel,
            " ".join(messages),
        )
        return bool(rows)

    async def commit(self, row: AskRow, ending: Cause | None, *, between_contacts: bool) -> bool:
        """Records an ending or, with none, Run.

        False if the ask is no longer ours, has ended otherwise, or needs contact and lacks it.
        """
        contact = f"AND {may_ask_sql('asker', 'recipient')}"
        rows = await self._db.write(
            f"""UPDATE asks SET ending = $3, running = $4
                WHERE {_STILL_MINE} AND (ending IS NULL OR ending = $3) {contact if between_contacts else ""}
                RETURNING 1""",
            row.key,
            row.attempt,
            ending and ending.value,
            int(ending is None),
        )
        return bool(rows)

    async def shelve(self, row: AskRow, ending: Cause) -> bool:
        """Keeps only the ending, for a CLI that comes back late. False if either account is gone."""
        rows = await self._db.write(
            f"""UPDATE asks SET node = NULL, channel = NULL, messages = '', running = 0, ending = coalesce(ending, $3)
                WHERE {_STILL_MINE} AND EXISTS (SELECT 1 FROM accounts WHERE id = asker)
                    AND EXISTS (SELECT 1 FROM accounts WHERE id = recipient)
                RETURNING 1""",
            row.key,
            row.attempt,
            ending.value,
        )
        return bool(rows)

    async def delete(self, row: AskRow) -> None:
        await self._db.write(f"DELETE FROM asks WHERE {_STILL_MINE}", row.key, row.attempt)

    async def sweep(self, now: float) -> None:
        await self._db.write("DELETE FROM asks WHERE node IS NULL AND deadline < $1", now - _KEEP_SECONDS)
