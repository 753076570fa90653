"""What the SQLite driver promises beyond the stores' common contract."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from parley_relay.base.errors import StorageFailed
from parley_relay.store.sqlite import Sqlite
from rig.process import PATIENCE

INSERT = "INSERT INTO numbers VALUES ($1) RETURNING n"


@pytest.fixture
async def database(tmp_path, monkeypatch, request):
    monkeypatch.setattr("parley_relay.store.sqlite._BUSY_SECONDS", getattr(request, "param", PATIENCE))
    database = await Sqlite.open(str(tmp_path / "parley.db"))
    await database.query("CREATE TABLE numbers (n INTEGER)")
    yield database
    await database.close()


@pytest.fixture
def other(database, tmp_path):
    """Another program's connection."""
    with closing(sqlite3.connect(tmp_path / "parley.db", isolation_level=None)) as connection:
        yield connection


async def test_reads_go_on_while_writes_wait_and_an_abandoned_write_is_still_whole(database, other):
    other.execute("BEGIN IMMEDIATE")
    abandoned = asyncio.create_task(database.transact((INSERT, 1), (INSERT, 2)))
    behind = asyncio.create_task(database.query(INSERT, 3))
    assert await database.query("SELECT n FROM numbers") == []
    abandoned.cancel()
    other.rollback()
    assert await behind == [(3,)]
    assert other.execute("SELECT n FROM numbers").fetchall() == [(1,), (2,), (3,)]


@pytest.mark.parametrize("database", [0.1], indirect=True)
async def test_writes_behind_another_programs_lock_fail_after_one_wait_and_not_one_each(database, other):
    other.execute("BEGIN IMMEDIATE")
    first, *rest = (asyncio.create_task(database.query(INSERT, n)) for n in range(5))
    with pytest.raises(StorageFailed) as failed:
        await first
    other.rollback()  # a write that had begun a wait of its own would now succeed
    assert "Another program has locked" in failed.value.diagnosis
    assert [type(each) for each in await asyncio.gather(*rest, return_exceptions=True)] == [StorageFailed] * 4
    assert await database.query(INSERT, 5) == [(5,)]


async def test_a_failed_transaction_takes_no_other_write_with_it(database, other):
    writes = database.transact((INSERT, 1), ("SELECT n FROM nowhere",)), database.query(INSERT, 2)
    bad, good = await asyncio.gather(*writes, return_exceptions=True)
    assert (type(bad), good) == (StorageFailed, [(2,)])
    assert other.execute("SELECT n FROM numbers").fetchall() == [(2,)]


async def test_closing_commits_what_is_queued_and_refuses_what_comes_later(database, other):
    writes = [asyncio.create_task(database.query(INSERT, n)) for n in range(3)]
    await asyncio.sleep(0)
    await database.close()
    assert await asyncio.gather(*writes) == [[(0,)], [(1,)], [(2,)]]
    for late in ("DELETE FROM numbers", "SELECT 1"):
        with pytest.raises(StorageFailed):
            await database.query(late)
    assert other.execute("SELECT count(*) FROM numbers").fetchall() == [(3,)]
