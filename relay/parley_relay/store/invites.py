"""Invites, from code to Connect, and the count of wrong codes."""

from typing import Final

from msgspec import Struct

from parley_relay.store.closings import Closing, was_noted_sql
from parley_relay.store.database import Statement, Tables

# If the relay crashes after a code is claimed but before its card is recorded, the code is free again after this.
_CLAIM_SECONDS: Final = 60
_HAS_CODE: Final = "hash <> id"  # an ignored or revoked invite has its id for a hash, which no code fits
_SPENDABLE: Final = (
    f"{_HAS_CODE} AND expires_at > $2 AND message IS NULL AND coalesce(claimed_at, 0) < $2 - {_CLAIM_SECONDS}"
)
_SELECT: Final = "SELECT id, inviter, expires_at, redeemer, card FROM invites"


class InviteRow(Struct, frozen=True):
    """One invite. `redeemer` and `card` are set once someone has used its code."""

    id: str
    inviter: str
    expires_at: float
    redeemer: str | None
    card: str | None


def withdrawing(where: str, *people: str) -> list[Statement]:
    """The statements that delete some invites, and leave their open cards for `take_withdrawn`."""
    open_cards = f"SELECT channel, message FROM invites WHERE {where} AND message IS NOT NULL"
    return [(f"INSERT INTO withdrawn_cards {open_cards}", *people), (f"DELETE FROM invites WHERE {where}", *people)]


class InviteStore(Tables):
    """Reads and writes invites, and counts wrong codes."""

    async def count_live(self, inviter: str, now: float) -> int:
        return await self._count(f"redeemer IS NULL AND {_HAS_CODE}", inviter, now)

    async def count_waiting(self, inviter: str, now: float) -> int:
        """The requests to connect that they have yet to decide."""
        return await self._count("message IS NOT NULL", inviter, now)

    async def _count(self, where: str, inviter: str, now: float) -> int:
        sql = f"SELECT count(*) FROM invites WHERE inviter = $1 AND expires_at > $2 AND {where}"
        return await self._db.number(sql, inviter, now)

    async def create(self, code_hash: str, invite_id: str, inviter: str, expires_at: float) -> bool:
        """False if that code is in use."""
        sql = """INSERT INTO invites (hash, id, inviter, expires_at) VALUES ($1, $2, $3, $4)
                 ON CONFLICT DO NOTHING RETURNING 1"""
        return bool(await self._db.query(sql, code_hash, invite_id, inviter, expires_at))

    async def revoke(self, inviter: str, now: float) -> int:
        """Ends their unspent invites, and counts them."""
        sql = f"DELETE FROM invites WHERE inviter = $1 AND {_SPENDABLE} RETURNING 1"
        revoked = await self._db.query(sql, inviter, now)
        # A code whose card is on its way would be free again if Discord refused that card.
        await self._db.query("UPDATE invites SET hash = id WHERE inviter = $1 AND message IS NULL", inviter)
        return len(revoked)

    async def spendable(self, code_hash: str, now: float) -> InviteRow | None:
        return await self._db.first(InviteRow, f"{_SELECT} WHERE hash = $1 AND {_SPENDABLE}", code_hash, now)

    async def get(self, invite_id: str, now: float) -> InviteRow | None:
        return await self._db.first(InviteRow, f"{_SELECT} WHERE id = $1 AND expires_at > $2", invite_id, now)

    async def claim(self, invite_id: str, redeemer: str, card: str, now: float) -> bool:
        """Spends the code. Of any number of claims at once, one succeeds."""
        sql = f"UPDATE invites SET redeemer = $3, card = $4, claimed_at = $2 WHERE id = $1 AND {_SPENDABLE} RETURNING 1"
        return bool(await self._db.query(sql, invite_id, now, redeemer, card))

    async def unclaim(self, invite_id: str, card: str) -> None:
        sql = "UPDATE invites SET redeemer = NULL, card = NULL, claimed_at = NULL WHERE id = $1 AND card = $2"
        await self._db.query(sql, invite_id, card)

    async def record_card(self, invite_id: str, channel: str, message: str) -> None:
        await self._db.query("UPDATE invites SET channel = $2, message = $3 WHERE id = $1", invite_id, channel, message)

    async def settle(self, invite_id: str, closing: Closing, *, connect: bool) -> bool:
        """Connects the invite's two people and removes it, or else marks it as ignored.

        True for one caller only, and never for a Connect that comes too soon after another card closed.
        """
        this = f"id = $1 AND card = $2 AND {was_noted_sql('inviter', '$2')}"
        # An ignored invite stays until it expires, so that it looks just like one that is waiting. No code fits it.
        ignore = "UPDATE invites SET hash = id, card = NULL, channel = NULL, message = NULL"
        statements = [f"{'DELETE FROM invites' if connect else ignore} WHERE {this} RETURNING 1"]
        if connect:
            statements[:0] = [
                f"UPDATE invites SET card = card WHERE {this}",  # takes the row's lock, against an Ignore
                f"""INSERT INTO contacts SELECT inviter, redeemer FROM invites WHERE {this}
                    UNION SELECT redeemer, inviter FROM invites WHERE {this} ON CONFLICT DO NOTHING""",
                f"DELETE FROM guests WHERE account IN (SELECT redeemer FROM invites WHERE {this})",
            ]
        note = closing.note(passes_gate=connect)
        return bool(await self._db.transact(note, *((sql, invite_id, closing.card) for sql in statements)))

    async def unaccepted(self, redeemer: str, now: float) -> list[str]:
        """The inviters who have not pressed Connect, whether they have yet to decide or pressed Ignore."""
        sql = "SELECT DISTINCT inviter FROM invites WHERE redeemer = $1 AND expires_at > $2 ORDER BY 1"
        return await self._db.column(sql, redeemer, now)

    async def take_withdrawn(self) -> list[tuple[str, str]]:
        """The cards that removed contacts and deleted accounts left open. Each is given to one caller."""
        if not await self._db.query("SELECT 1 FROM withdrawn_cards LIMIT 1"):
            return []
        rows = await self._db.query("DELETE FROM withdrawn_cards RETURNING channel, message")
        return [(channel, message) for channel, message in rows]

    async def sweep(self, now: float) -> list[tuple[str, str]]:
        """Forgets the invites that have expired, and gives the channel and id of each card that was still open."""
        rows = await self._db.query("DELETE FROM invites WHERE expires_at <= $1 RETURNING channel, message", now)
        return [(channel, message) for channel, message in rows if message]

    async def record_guess(self, guess_id: str, account: str, address: str, now: float) -> tuple[int, int]:
        """Counts a code as wrong until it is forgiven, so that guesses made at once cannot pass the limit.

        Gives the last hour's wrong codes from that account and from that address, this one included.
        """
        await self._db.query("INSERT INTO guesses VALUES ($1, $2, $3, $4)", guess_id, account, address, now + 3_600)
        sql = """SELECT (SELECT count(*) FROM guesses WHERE account = $1 AND expires_at > $3),
                        (SELECT count(*) FROM guesses WHERE address = $2 AND expires_at > $3)"""
        ((by_account, by_address),) = await self._db.query(sql, account, address, now)
        return by_account, by_address

    async def forgive_guess(self, guess_id: str) -> None:
        await self._db.query("DELETE FROM guesses WHERE id = $1", guess_id)
