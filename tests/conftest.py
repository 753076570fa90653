import gc
import os
import resource
import signal
import sys

import pytest
from hypothesis import HealthCheck, settings

from rig import servers
from rig.mock import MockProcess
from rig.relay import RelayProcess
from tests import needs
from tests.fake_clock import FakeClock, mock_in_this_process, relay_in_this_process
from tests.world import ROOMY, new_world

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=5)  # a twentieth of the usual 100
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

DESCRIPTORS = 4_096  # a Mac starts with 256, too few for the tests of limits on sockets


def pytest_configure(config):
    config.addinivalue_line("markers", "openapi: needs Discord's OpenAPI description, at DISCORD_OPENAPI")
    # Children inherit the signals that `&` and nohup ignore, but not a handler, so they can still be interrupted.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(DESCRIPTORS, hard)), hard))


def pytest_collection_finish():
    gc.freeze()  # or the collector would walk every module and test again and again


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped_in_ci((yield))


def fail_if_skipped_in_ci(report):
    """CI installs everything, so a skip there means that a test silently stopped running, unless it needs Linux."""
    if report.skipped and os.environ.get("CI"):
        reason = report.longrepr[-1].removeprefix("Skipped: ")
        if sys.platform == "linux" or not reason.startswith(needs.LINUX):
            report.outcome = "failed"
            report.longrepr = f"Skipped in CI: {reason}"
    return report


@pytest.fixture(scope="session")
def mock():
    mock = MockProcess()
    yield mock
    mock.process.kill()


@pytest.fixture(scope="session")
def shared_relay(mock, tmp_path_factory):
    relay = RelayProcess(tmp_path_factory.mktemp("relay"), {**mock.relay_settings, **ROOMY}, may_fork=True)
    relay.launch().block_until_said('"event":"listening"')
    yield relay
    relay.stop()


@pytest.fixture
async def bare_world(mock, tmp_path):
    """No relay yet: for tests that need one with their own settings, or that kill it."""
    async with new_world(tmp_path, mock) as world:
        yield world


@pytest.fixture
async def world(bare_world, shared_relay):
    await bare_world.use(shared_relay)
    return bare_world


@pytest.fixture
def clock(monkeypatch):
    return FakeClock(monkeypatch)


@pytest.fixture
async def bare_fast_world(clock, tmp_path):
    """As `bare_world`, but the mock runs in the test's own event loop, on the fake clock."""
    async with mock_in_this_process() as mock, new_world(tmp_path, mock) as world:
        yield world


@pytest.fixture
async def fast_world(bare_fast_world, clock):
    """As `world`, but on the fake clock, which a CLI cannot share: speak for the two ends with `Wire`."""
    async with relay_in_this_process(bare_fast_world, clock):
        yield bare_fast_world


@pytest.fixture(scope="session")
def postgres():
    server = servers.Postgres(needs.program("postgres", path=servers.postgres_path()))
    yield server
    server.close()


@pytest.fixture
def redis():
    server = servers.Redis(needs.program("redis-server", "valkey-server"))
    yield server
    server.close()


@pytest.fixture
def cluster_settings(request):
    """Gives the settings that the nodes of a new cluster share. Its servers are started only if it is called."""

    async def make():
        return {
            "PARLEY_DATABASE": await request.getfixturevalue("postgres").new_database(),
            "PARLEY_REDIS_URL": request.getfixturevalue("redis").url,
            "PARLEY_CLUSTER_KEY": "a key that the nodes share",
        }

    return make
