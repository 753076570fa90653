"""One contract, for SQLite and for PostgreSQL."""

import asyncio
import math
import sqlite3
import time
from contextlib import closing

import aiosqlite
import pytest
from msgspec.structs import replace

from parley_relay.base.errors import StartupError, StorageFailed
from parley_relay.cluster.lease import Lease
from parley_relay.store import Store, schema
from parley_relay.store.accounts import Account
from parley_relay.store.ask_row import AskRow, CardRow
from parley_relay.store.closings import Closing
from parley_shared.outcomes import Cause

NOW = 1_800_000_000.25
ADA, BOB, CY = Account("1", "ada"), Account("2", "Bob"), Account("3", "cy")
ASK = AskRow("1.a", ADA.id, BOB.id, NOW, NOW + 60, "node1")


def press(owner, card="card", at=NOW):
    return Closing(owner.id, card, closed_at=at, quiet_since=at - 1.5)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.starts_process)])
async def location(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "parley.db")
    return await request.getfixturevalue("postgres").new_database()


@pytest.fixture
async def store(location):
    store = await Store.open(location)
    for person in (ADA, BOB, CY):
        await store.accounts.log_in(person, f"token-{person.id}")
    await store.invites.create("first hash", "first", BOB.id, NOW + 10)
    await store.invites.claim("first", ADA.id, "card", NOW)
    await store.invites.settle("first", press(BOB, at=NOW - 10), connect=True)
    yield store
    await store.close()


async def winners(calls):
    return sum(map(bool, await asyncio.gather(*calls)))


async def test_nodes_that_start_together_migrate_once(location):
    stores = await asyncio.gather(*(Store.open(location) for _ in range(4)))
    versions = await stores[0].database.query("SELECT version FROM migrations")
    await asyncio.gather(*(store.close() for store in stores))
    assert len(versions) == len(schema.MIGRATIONS)


@pytest.fixture
def holder(tmp_path):
    """Another program's connection, which has locked a new file."""
    with closing(sqlite3.connect(tmp_path / "parley.db", isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield connection


async def test_a_new_file_that_is_locked_for_a_moment_opens(holder, tmp_path, monkeypatch):
    execute = aiosqlite.Connection.executescript

    async def execute_then_unlock(connection, script):
        try:
            return await execute(connection, script)
        finally:
            holder.rollback()

    monkeypatch.setattr(aiosqlite.Connection, "executescript", execute_then_unlock)
    monkeypatch.setattr("parley_relay.store.sqlite._BUSY_SECONDS", 60)
    store = await Store.open(str(tmp_path / "parley.db"))
    mode = await store.database.query("PRAGMA journal_mode")
    await store.close()
    assert mode == [("wal",)]


async def test_a_new_file_that_stays_locked_is_reported_as_locked(holder, tmp_path, monkeypatch):
    monkeypatch.setattr("parley_relay.store.sqlite._BUSY_SECONDS", 0.05)
    with pytest.raises(StartupError, match="Close the program that has locked it"):
        await Store.open(str(tmp_path / "parley.db"))


async def test_a_later_migration_keeps_the_data_and_an_older_relay_refuses_the_result(store, location, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "ALTER TABLE accounts ADD COLUMN later TEXT"])
        upgraded = await Store.open(location)
        assert await upgraded.accounts.by_token("token-1") == ADA
        await upgraded.close()
    with pytest.raises(StartupError, match="newer Parley"):
        await Store.open(location)


async def test_a_failed_transaction_leaves_nothing_behind(store):
    with pytest.raises(StorageFailed):
        await store.database.transact(("DELETE FROM tokens",), ("INSERT INTO tokens VALUES ($1, $2)", "x", "nobody"))
    assert await store.accounts.by_token("token-1") == ADA


async def test_logging_in_again_refreshes_the_name_and_keeps_the_rest(store):
    await store.accounts.set_dm_channel(ADA.id, "77")
    renamed = Account(ADA.id, "ada'; --", "avatar", "77")
    assert await store.accounts.log_in(replace(renamed, dm_channel=None), "second") == renamed
    await store.accounts.revoke("second")
    assert await store.accounts.by_token("second") is None
    await store.accounts.refresh(ADA)
    assert await store.accounts.by_token("token-1") == replace(ADA, dm_channel="77")


async def test_a_state_and_a_code_each_work_once_and_not_for_each_other(store):
    logins = store.logins
    await logins.begin_login("state", "challenge", 5_000, NOW + 1)
    await logins.begin_login("spent", "challenge", None, NOW + 1)
    await logins.swap_state("spent", "code", ADA, NOW + 1)
    assert await logins.spend_code("state", "challenge", NOW) is None
    assert await logins.spend_state("code", NOW) is None
    assert await logins.spend_code("code", "another", NOW) is None
    assert await logins.spend_state("state", NOW + 1) is None
    assert await logins.spend_code("code", "challenge", NOW + 1) is None
    assert await winners(logins.spend_state("state", NOW) for _ in range(5)) == 1
    assert await winners(logins.spend_code("code", "challenge", NOW) for _ in range(5)) == 1


async def test_only_a_later_click_by_the_same_person_replaces_a_code(store):
    logins = store.logins
    await logins.begin_login("state", "challenge", 5_000, NOW + 1)
    assert await logins.is_open("state", NOW, "", NOW)
    assert await winners(logins.swap_state("state", "first", ADA, NOW + 5) for _ in range(5)) == 1
    assert [await logins.is_open("state", NOW, "challenge", NOW + late) for late in (4, 5)] == [True, False]
    assert await logins.swap_code("challenge", "earlier", ADA, NOW + 4) is None
    assert await logins.swap_code("challenge", "bob's", BOB, NOW + 6) is None
    assert (await logins.swap_code("challenge", "second", ADA, NOW + 6)).port == 5_000
    assert await store.logins.spend_code("first", "challenge", NOW) is None
    assert await store.logins.spend_code("second", "challenge", NOW) == ADA


async def test_contact_is_mutual_and_so_is_severing(store):
    assert await store.contacts.of(ADA.id) == [BOB]
    assert await store.contacts.of(BOB.id) == [ADA]
    await store.contacts.sever(BOB.id, ADA.id)
    assert await store.contacts.of(ADA.id) == await store.contacts.of(BOB.id) == []


async def test_an_invite_is_spent_once_and_settled_once(store):
    invites = store.invites
    assert await invites.create("hash", "id", CY.id, NOW + 900)
    assert not await invites.create("hash", "other", ADA.id, NOW + 900)
    assert await invites.count_live(CY.id, NOW) == 1
    assert await winners(invites.claim("id", ADA.id, "card", NOW) for _ in range(5)) == 1
    assert await invites.spendable("hash", NOW) is None
    assert not await invites.settle("id", press(CY, "wrong card", NOW - 10), connect=True)
    connected, ignored = await asyncio.gather(*(invites.settle("id", press(CY), connect=c) for c in (True, False)))
    assert connected != ignored
    assert await store.contacts.may_ask(CY.id, ADA.id) == connected


async def test_a_claim_lapses_only_if_its_card_was_never_recorded(store):
    invites = store.invites
    await invites.create("hash", "id", CY.id, NOW + 900)
    await invites.claim("id", ADA.id, "card", NOW)
    assert await invites.claim("id", BOB.id, "later", NOW + 61)
    await invites.record_card("id", "channel", "message")
    assert await invites.spendable("hash", NOW + 800) is None
    assert await invites.sweep(NOW + 900) == [("channel", "message")]


async def test_a_code_that_is_revoked_while_its_card_is_on_its_way_is_never_free_again(store):
    invites = store.invites
    for name in ("unspent", "claimed"):
        await invites.create(f"{name} hash", name, CY.id, NOW + 900)
    await invites.claim("claimed", ADA.id, "card", NOW)
    assert await invites.revoke(CY.id, NOW) == 1
    await invites.unclaim("claimed", "card")
    assert await invites.spendable("claimed hash", NOW) is None
    assert not await invites.claim("claimed", ADA.id, "again", NOW)
    assert await invites.count_live(CY.id, NOW) == 0


@pytest.mark.parametrize(("one", "other", "found"), [(ADA, None, 1), (CY, None, 1), (CY, ADA, 1), (CY, BOB, 0)])
async def test_requests_are_withdrawn_from_either_side(store, one, other, found):
    await store.invites.create("hash", "id", CY.id, NOW + 900)
    await store.invites.claim("id", ADA.id, "card", NOW)
    await store.invites.record_card("id", "channel", "message")
    await (store.contacts.sever(one.id, other.id) if other else store.accounts.delete(one.id))
    assert await store.invites.take_withdrawn() == [("channel", "message")] * found
    assert await store.invites.take_withdrawn() == []
    assert (await store.invites.get("id", NOW) is None) == bool(found)


async def test_one_bad_write_does_not_spoil_those_made_with_it(store):
    accounts = ["1", "2", "nobody", "3"]
    writes = (store.database.query("INSERT INTO tokens VALUES ($1, $1) RETURNING hash", each) for each in accounts)
    results = await asyncio.gather(*writes, return_exceptions=True)
    assert isinstance(results.pop(2), StorageFailed)
    assert [rows[0][0] for rows in results] == ["1", "2", "3"]
    assert await store.accounts.by_token("3") == CY


async def test_guesses_are_counted_for_an_hour_unless_forgiven(store):
    invites = store.invites
    await invites.record_guess("a", ADA.id, "here", NOW)
    await invites.record_guess("b", ADA.id, "here", NOW)
    await invites.forgive_guess("b")
    assert await invites.record_guess("c", BOB.id, "here", NOW + 10) == (1, 2)
    assert await invites.record_guess("d", ADA.id, "here", NOW + 3_600) == (1, 2)


async def test_a_table_that_cannot_be_swept_does_not_hold_up_the_others(store):
    await store.invites.record_guess("a", ADA.id, "here", NOW)
    await store.database.query("DROP TABLE logins")
    await store.sweep(NOW + 3_599)
    assert await store.database.column("SELECT id FROM guesses") == ["a"]
    await store.sweep(NOW + 3_600)
    assert await store.database.column("SELECT id FROM guesses") == []


async def test_an_ask_is_taken_over_only_after_its_lease_and_by_one_node(store):
    assert await winners(store.asks.create(ASK) for _ in range(3)) == 1
    await store.nodes.renew("node1", NOW, 10)
    assert await store.asks.take_over(ASK.key, "node2", NOW + 9) is None

    for node in ("node2", "node3", "node4"):
        live = await store.nodes.renew(node, NOW + 11, 10)
    assert live == {"node2", "node3", "node4"}
    assert await store.asks.held_outside(live) == {ASK.key: 1}
    assert await winners(store.asks.take_over(ASK.key, node, NOW + 11) for node in live) == 1
    assert await store.asks.held_outside(live) == {}


async def test_a_node_that_lost_an_ask_cannot_touch_it(store):
    await store.asks.create(ASK)
    cards = (CardRow("c1", ("1", "2"), "ran", 2), CardRow("c2", sending=True))
    noted = replace(ASK, channel="channel", cards=cards, next_card="c3", stage="gate_2", card="c2", responder="laptop")
    noted = replace(noted, confined=True, question_digest="q", draft_digest="d", gave_reason=True)
    assert await store.asks.commit(noted, closing=None, passes_gate=False)
    taken = await store.asks.take_over(ASK.key, "node2", math.inf)
    assert taken == replace(noted, node="node2", attempt=2)

    assert not await store.asks.commit(replace(ASK, ending=Cause.APPROVED), closing=press(BOB), passes_gate=True)
    assert not await store.asks.record_messages(ASK)
    assert not await store.asks.shelve(ASK, Cause.TIMEOUT)
    await store.asks.delete(ASK)
    assert await store.asks.get(ASK.key) == taken

    assert await store.asks.shelve(taken, Cause.DENIED)
    kept = replace(ASK, stage="ended", node=None, attempt=2, ending=Cause.DENIED, confined=True, gave_reason=True)
    assert await store.asks.get(ASK.key) == kept


async def test_an_ending_is_final_and_a_gate_needs_contact(store):
    def commit(passes_gate=False, **changes):
        return store.asks.commit(replace(ASK, **changes), closing=press(BOB), passes_gate=passes_gate)

    await store.asks.create(ASK)
    assert await commit(stage="running", passes_gate=True)
    await store.contacts.sever(ADA.id, BOB.id)
    assert not await commit(ending=Cause.APPROVED, passes_gate=True)
    assert [row.key for row in await store.asks.open_between(BOB.id, ADA.id)] == [ASK.key]

    assert await commit(ending=Cause.DENIED)
    assert not await commit()
    assert not await commit(ending=Cause.TIMEOUT)
    assert (await store.asks.open_between(BOB.id, ADA.id), len(await store.asks.held_for(BOB.id))) == ([], 1)
    assert await store.asks.shelve(ASK, Cause.TIMEOUT)
    assert await store.asks.held_for(BOB.id) == []
    await store.sweep(ASK.deadline + 1)
    assert (await store.asks.get(ASK.key)).ending is Cause.DENIED
    await store.sweep(ASK.deadline + 3_600)
    assert await store.asks.get(ASK.key) is None


async def test_of_presses_that_race_to_open_one_owners_gates_one_is_committed(store):
    rows = [replace(ASK, key=f"1.{number}") for number in range(8)]
    for row in rows:
        await store.asks.create(row)

    def run(row, at):
        return store.asks.commit(replace(row, stage="running"), closing=press(BOB, row.key, at), passes_gate=True)

    assert await winners(run(row, NOW) for row in rows) == 1
    waiting = [row for row in rows if (await store.asks.get(row.key)).stage == "offering"]
    assert len(waiting) == 7
    assert await store.closings.came_too_soon(press(BOB, waiting[0].key, NOW + 1.25))
    assert [await run(waiting[0], at) for at in (NOW - 60, NOW + 1.25, NOW + 1.5)] == [False, False, True]
    assert await run(waiting[0], NOW + 1.5), "a write whose reply was lost may be repeated"
    await store.sweep(NOW + 3_602)
    assert not await store.database.query("SELECT 1 FROM closings")


async def test_deleting_an_account_leaves_no_trace_of_it(store):
    await store.closings.note(press(ADA))
    await store.invites.create("hash", "id", ADA.id, NOW + 900)
    await store.logins.begin_login("spent", "challenge", None, NOW)
    await store.logins.swap_state("spent", "code", ADA, NOW)
    await store.asks.create(ASK)
    await store.asks.shelve(ASK, Cause.DENIED)
    await store.accounts.delete(ADA.id)
    for table in ("accounts", "tokens", "logins", "contacts", "invites", "asks", "closings"):
        assert all(ADA.id not in tuple(row) for row in await store.database.query(f"SELECT * FROM {table}")), table


async def test_a_node_judges_other_leases_only_after_renewing_its_own_steadily(store, monkeypatch):
    lease, clock = Lease(store.nodes, 10, alone=False), [NOW]
    monkeypatch.setattr(time, "time", lambda: clock[0])

    async def after(seconds):
        clock[0] += seconds
        await lease.renew()
        return lease.lapsed_before == clock[0]

    assert [await after(seconds) for seconds in (0, 2, 2, 2, 60, 2, 2, 2)] == [False, False, False, True] * 2


async def test_an_account_may_ask_itself_for_as_long_as_it_exists(store):
    own = AskRow("3.a", CY.id, CY.id, NOW, NOW + 60, "node1")
    await store.asks.create(own)
    assert [await store.contacts.may_ask(CY.id, other.id) for other in (CY, ADA)] == [True, False]
    assert await store.asks.commit(own, closing=press(CY), passes_gate=True)
    assert await store.asks.shelve(own, Cause.DENIED)
    await store.accounts.delete(CY.id)
    assert not await store.contacts.may_ask(CY.id, CY.id)
