"""What the PostgreSQL driver promises beyond the stores' common contract."""

import asyncio
from urllib.parse import urlsplit

import asyncpg
import pytest

from parley_relay.base.errors import StartupError
from parley_relay.store import Store, connect
from parley_relay.store.accounts import TAKE_TURNS
from parley_relay.store.schema import MIGRATIONS
from rig.process import PATIENCE
from rig.proxy import Proxy


async def test_a_node_that_goes_silent_in_a_transaction_does_not_keep_its_locks(postgres, monkeypatch):
    url = await postgres.new_database()
    port, other = urlsplit(url).port, await asyncpg.connect(url)
    async with Proxy([port]) as link, asyncio.timeout(PATIENCE):
        store = await Store.open(url.replace(f":{port}", f":{link.port}"))
        monkeypatch.setattr("parley_relay.store.postgres.STATEMENT_SECONDS", 2)
        await other.execute("SELECT pg_advisory_lock(1)")
        stuck = asyncio.create_task(store.database.transact(TAKE_TURNS, ("SELECT pg_advisory_xact_lock(1)",)))
        waiters = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
        while not (await other.fetch(waiters) or stuck.done()):
            pass
        link.freeze()
        await other.execute("SELECT pg_advisory_unlock(1)")

        assert await other.execute(*TAKE_TURNS) == "UPDATE 1"
    await asyncio.gather(stuck, other.close(), store.close(), return_exceptions=True)


async def test_a_server_that_goes_silent_before_the_claim_is_named(postgres, monkeypatch):
    url = await postgres.new_database()
    port = urlsplit(url).port
    async with Proxy([port]) as link:
        database = await connect(url.replace(f":{port}", f":{link.port}"))
        monkeypatch.setattr("parley_relay.store.postgres.STATEMENT_SECONDS", 0.1)
        link.freeze()
        with pytest.raises(StartupError, match=r"cannot lock it \(no answer\)"):
            await database.claim(alone=True, expiry=PATIENCE)
        await database.close()


async def test_nodes_that_start_at_once_on_an_empty_database_take_turns_and_none_meets_an_error(postgres, caplog):
    url = await postgres.new_database()
    stores = [Store(await connect(url)) for _ in range(3)]
    await asyncio.gather(*(store.upgrade() for store in stores))
    assert await stores[0].database.query("SELECT max(version) FROM migrations") == [(len(MIGRATIONS),)]
    await asyncio.gather(*(store.close() for store in stores))
    assert caplog.messages == []
