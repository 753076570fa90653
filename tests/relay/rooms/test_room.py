"""Calls from other nodes can reach a room late, twice or out of order."""

import time
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from parley_relay.cluster.bus import NoAnswer, NoListener
from parley_relay.cluster.bus.messages import Holder, Release, Superseded, Sync
from parley_relay.rooms.room import Room
from parley_relay.store import Store
from parley_relay.store.accounts import Account
from parley_shared import wire
from parley_shared.timing import Timing

SYNC = Sync("1.a", 2, "ada", time.time() + 3_600, "Hello?", run_on="laptop", only_confined=False)


class SilentResponder(list):
    async def send(self, frame):
        self.append(type(frame))

    async def close(self, code, reason):
        self.append(code)


@pytest.fixture
async def store(tmp_path):
    store = await Store.open(str(tmp_path / "parley.db"))
    await store.accounts.log_in(Account("2", "bob"), "token")
    yield store
    await store.close()


@pytest.fixture
def heard():
    return SilentResponder()


@pytest.fixture
def room(store, heard):
    services = SimpleNamespace(store=store, timing=Timing(acknowledge=0.01))
    return Room(services, heard, "token", Holder("laptop", (1, "a")), wire.Hello(wire.VERSION, "laptop", False))


async def test_a_sync_that_comes_after_its_release_revives_nothing(room, heard):
    await room.serve(Release(SYNC.key, SYNC.attempt))
    assert await room.serve(SYNC) == Superseded()
    assert heard == [wire.Drop]


async def test_an_earlier_attempt_cannot_disturb_a_later_one_and_nothing_runs_unaccepted(room, heard):
    with pytest.raises(NoAnswer):
        await room.serve(SYNC)
    assert await room.serve(replace(SYNC, attempt=1, question="Other?")) == Superseded()
    await room.serve(Release(SYNC.key, 1))
    assert heard == [wire.Offer]


async def test_a_logout_that_the_room_never_heard_of_still_stops_new_questions(room, heard, store):
    await store.accounts.revoke("token")
    with pytest.raises(NoListener):
        await room.serve(SYNC)
    assert heard == [wire.Close.UNAUTHORIZED]
