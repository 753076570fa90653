"""One contract, for the bus in memory and the bus between nodes; then what only the second can suffer."""

import asyncio
import itertools
import signal

import pytest

from parley_relay.base.errors import StartupError, StorageFailed, Unavailable
from parley_relay.cluster.bus import Bus, BusDown, NoAnswer, NoListener
from parley_relay.cluster.bus.messages import Holder, JobState, Sync, WhoIsThere
from parley_relay.cluster.bus.redis import RedisBus
from parley_shared import wire
from parley_shared.outcomes import Cause
from parley_shared.timing import Timing
from rig.ports import free_port
from tests.world import eventually

KEY = "a key that the nodes share"
TIMING = Timing(acknowledge=2)
WAIT = 30


@pytest.fixture
async def node(request):
    opened = []

    async def open_node(key=KEY, url=None):
        opened.append(RedisBus(url or request.getfixturevalue("redis").url, key, TIMING))
        await opened[-1].connect()
        return opened[-1]

    yield open_node
    for bus in opened:
        await bus.close()


@pytest.fixture(
    params=[
        "memory",
        *(pytest.param(f"redis, {nodes}", marks=pytest.mark.starts_process) for nodes in ("one node", "two nodes")),
    ]
)
async def ends(request, node):
    """The bus that calls, and the bus that listens."""
    near = Bus() if request.param == "memory" else await node()
    return near, await node() if request.param.endswith("two nodes") else near


class Listener:
    def __init__(self, name="laptop"):
        self.holder = Holder(name, (1.5, "x"))
        self.calls = 0

    async def __call__(self, request):
        self.calls += 1
        if isinstance(request, Sync):
            return JobState("laptop", result=wire.Draft(request.key, request.question[::-1]))
        return self.holder


async def test_each_call_gets_its_own_typed_reply(ends):
    near, far = ends
    await far.listen("room", Listener())
    questions = [f"{number} 词 \x00" * 500 for number in range(30)]
    syncs = [Sync("k", 1, "a", 0, question) for question in questions]
    replies = await asyncio.gather(*(near.call("room", sync, WAIT) for sync in syncs))
    assert [reply.result for reply in replies] == [wire.Draft("k", question[::-1]) for question in questions]


async def test_a_listener_is_a_presence(ends):
    near, far = ends
    listener = Listener()
    with pytest.raises(NoListener):
        await near.call("room", WhoIsThere(), WAIT)
    await far.listen("room", listener)
    assert await near.call("room", WhoIsThere(), WAIT) == listener.holder
    far.leave("room", listener)
    with pytest.raises(NoListener):
        await near.call("room", WhoIsThere(), WAIT)


async def test_a_late_leave_does_not_remove_a_newer_listener(ends):
    near, far = ends
    old, new = Listener("old"), Listener("new")
    assert await far.listen("room", old) is None
    assert await far.listen("room", new) is old
    far.leave("room", old)
    assert await near.call("room", WhoIsThere(), WAIT) == new.holder


async def test_a_call_elsewhere_skips_this_node(ends):
    near, far = ends
    mine, theirs = Listener("mine"), Listener("theirs")
    await near.listen("room", mine)
    with pytest.raises(NoListener):
        await near.call_elsewhere("room", WhoIsThere(), WAIT)
    if far is not near:
        await far.listen("room", theirs)
        assert await near.call_elsewhere("room", WhoIsThere(), WAIT) == theirs.holder
    assert mine.calls == 0


@pytest.mark.parametrize(
    ("raised", "seen"), [(NoListener, NoListener), (NoAnswer, NoAnswer), (StorageFailed, Unavailable)]
)
async def test_a_handlers_failure_reaches_the_caller(ends, raised, seen):
    near, far = ends

    async def fail(_):
        raise raised

    await far.listen("room", fail)
    with pytest.raises(seen) as caught:
        await near.call("room", WhoIsThere(), WAIT)
    assert getattr(caught.value, "cause", Cause.STORAGE_FAILED) is Cause.STORAGE_FAILED
    assert isinstance(caught.value, NoListener) == (raised is NoListener)


@pytest.mark.starts_process
async def test_lost_and_repeated_messages_still_make_one_call(node):
    near, far, listener = await node(), await node(), Listener()
    await far.listen("room", listener)
    for bus in (near, far):
        deliver, copies = bus._channels._deliver, itertools.cycle([0, 3])
        bus._channels._deliver = lambda data, d=deliver, c=copies: [d(data) for _ in range(next(c))]
    assert await near.call("room", WhoIsThere(), WAIT) == listener.holder
    assert listener.calls == 1


@pytest.mark.starts_process
async def test_a_node_with_another_key_hears_nothing(node, caplog):
    near, far, listener = await node(), await node("a different key entirely"), Listener()
    await far.listen("room", listener)
    with pytest.raises(NoAnswer):
        await near.call("room", WhoIsThere(), 0.5)
    await eventually(lambda: "PARLEY_CLUSTER_KEY" in caplog.text)
    assert listener.calls == 0


async def test_an_outage_is_never_mistaken_for_absence_and_listeners_come_back(node, redis):
    near, far, before, during = await node(), await node(), Listener("before"), Listener("during")
    await far.listen("before", before)
    redis.crash()
    await eventually(lambda: not near.up and not far.up)
    with pytest.raises(BusDown):
        await near.call("before", WhoIsThere(), WAIT)
    await far.listen("during", during)

    await asyncio.to_thread(redis.start)
    await eventually(lambda: near.up and far.up)
    assert await near.call("before", WhoIsThere(), WAIT) == before.holder
    assert await near.call("during", WhoIsThere(), WAIT) == during.holder


async def test_an_unreachable_broker_stops_start_up(node):
    with pytest.raises(StartupError, match="PARLEY_REDIS_URL"):
        await node(url=f"redis://127.0.0.1:{free_port()}")


@pytest.mark.starts_process
async def test_a_call_can_be_cancelled_at_any_moment(node):
    near, far = await node(), await node()
    await far.listen("room", Listener())
    for steps in range(25):
        await near.call("room", WhoIsThere(), WAIT)  # so that the next call finds a connection ready
        calling = asyncio.create_task(near.call("room", WhoIsThere(), WAIT))
        for _ in range(steps):
            await asyncio.sleep(0)
        in_time = calling.cancel()
        await asyncio.wait([calling])
        assert calling.cancelled() == in_time, f"after {steps} steps"


async def test_a_frozen_broker_counts_as_down_until_it_thaws(node, redis):
    near, far, listener = await node(), await node(), Listener()
    await far.listen("room", listener)
    redis.process.signal(signal.SIGSTOP)
    with pytest.raises(BusDown):
        await near.call("room", WhoIsThere(), WAIT)
    await eventually(lambda: not near.up and not far.up)
    redis.process.signal(signal.SIGCONT)
    await eventually(lambda: near.up and far.up)
    assert await near.call("room", WhoIsThere(), WAIT) == listener.holder
