"""Who may reach whom. Each connection is two rows, one for each direction."""

from parley_relay.store.accounts import SELECT_ACCOUNTS, Account
from parley_relay.store.database import Tables
from parley_relay.store.invites import withdrawing


def may_ask_sql(asker: str, recipient: str) -> str:
    """The SQL condition that the two, given as columns or parameters, are contacts or one existing account."""
    return f"""(EXISTS (SELECT 1 FROM contacts WHERE account = {asker} AND contact = {recipient})
                OR EXISTS (SELECT 1 FROM accounts WHERE id = {asker} AND id = {recipient}))"""


class ContactStore(Tables):
    """Looks up and removes contacts. `InviteStore.settle` adds them."""

    async def of(self, account_id: str) -> list[Account]:
        sql = f"{SELECT_ACCOUNTS} JOIN contacts ON id = contact WHERE account = $1 ORDER BY username"
        return [Account(*row) for row in await self._db.query(sql, account_id)]

    async def may_ask(self, asker: str, recipient: str) -> bool:
        return bool(await self._db.query(f"SELECT 1 WHERE {may_ask_sql('$1', '$2')}", asker, recipient))

    async def sever(self, one: str, other: str) -> None:
        """Withdraws their requests to connect too, or an old Connect card would undo this."""
        await self._db.transact(
            *withdrawing("inviter IN ($1, $2) AND redeemer IN ($1, $2)", one, other),
            ("DELETE FROM contacts WHERE account IN ($1, $2) AND contact IN ($1, $2)", one, other),
        )
