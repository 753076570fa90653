"""A handler that uses too much is stopped, and the limit is named."""

import os
import subprocess
import sys

import psutil
import pytest

from parley_cli.drafting.obstacles import HandlerFailed
from parley_cli.sandbox import resources
from parley_shared import limits
from parley_shared.outcomes import Obstacle
from rig.process import Process
from tests import needs
from tests.cli.sandbox.owners import ON_LINUX, as_each_user, linux_only
from tests.world import eventually

HOLD = "{python} -IS -c 'import time; held = bytes(range(250)) * {size}; time.sleep(600)'"


def holding(owner, megabytes):
    return HOLD.format(python=owner.python, size=megabytes * 4_000)


def test_memory_is_counted_over_all_its_processes(owner):
    owner.configure(f"{holding(owner, 60)} & {holding(owner, 60)}", memory="100 MB")
    assert "its limit of 0.1 GB of memory. `memory`" in owner.result()["HandlerFailed"]


@as_each_user
def test_processes(owner):
    owner.configure(f"for _ in $(seq {limits.HANDLER_PROCESSES + 20}); do sleep 600 & done; wait")
    assert "its limit of 512 processes" in owner.result()["HandlerFailed"]


async def test_a_gigabyte_and_a_half_does_not_fit_even_if_the_handler_ignores_that(me):
    with pytest.raises(HandlerFailed, match="its limit of 1 GB of scratch space") as raised:
        await me.ask("head -c 1500000000 /dev/zero >~/big; echo done")
    assert raised.value.obstacle is Obstacle.SCRATCH


@pytest.mark.parametrize(
    "filling",
    [
        'for place in ~ "$TMPDIR" /tmp /dev/shm; do head -c 1100000 /dev/zero >"$place/part"; done',
        "for name in $(seq 5000); do : >~/$name; done",
    ],
    ids=["spread out", "empty files"],
)
@linux_only
async def test_scratch_space_is_one_allowance_wherever_it_is_spent(me, monkeypatch, filling):
    monkeypatch.setattr(limits, "HANDLER_SCRATCH", 4_000_000)
    assert await me.ask("head -c 3000000 /dev/zero >~/part; echo fits") == "fits"
    with pytest.raises(HandlerFailed, match="scratch space"):
        await me.ask(f"{filling}; echo done")


async def test_the_kernel_holds_its_own_caps(me):
    if ON_LINUX:
        assert await me.ask("cat /proc/self/oom_score_adj; touch /dev/file 2>&1 | grep -c Read-only") == "1000\n1"
    assert await me.ask("ulimit -Hc; ulimit -Hf | grep -c unlimited; true") == "0\n0"


async def test_the_meter_for_macos_measures_a_group_and_a_folder(tmp_path):
    (tmp_path / "file").write_bytes(os.urandom(3_000_000))
    script = "import os; held = bytes(range(250)) * 200_000; os.fork(); os.write(1, b'.'); os.read(0, 1)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as group:
        group.stdout.read(2)
        used = await resources.GroupMeter(group.pid, tmp_path).read()
    assert used.processes == 2
    assert 50e6 < used.memory < 200e6
    assert 3e6 <= used.scratch < 4e6


@linux_only
async def test_a_responder_that_is_a_containers_first_process_leaves_no_zombie(world):
    bob = await world.person("bob")
    bob.configure("echo ready", share=[])
    container = [needs.program("unshare"), "--map-root-user", "--pid", "--kill-child", "--mount-proc"]
    command = [*container, sys.executable, "-m", "parley_cli", "listen"]
    responder = world.adopt(Process(command, bob.env))
    await responder.says("Online as")
    asking = bob.ask(bob)
    await bob.press("Run")
    await bob.press("Approve")
    assert await asking.exits() == 0
    (first,) = psutil.Process(responder.pid).children()
    await eventually(lambda: len(first.children(recursive=True)) == 1)
    first.terminate()
    assert await responder.exits() == 0
