"""The pytest plugin behind scripts/test-quick: runs only tests that start no process.

A test is left out if it uses a fixture that starts one, or is marked `starts_process`. Any other test that tries to
start a process fails, so the quick run cannot grow slow unnoticed.
"""

import sys

import pytest

FIXTURES_THAT_START_PROCESSES = {"mock", "postgres", "redis", "cluster_settings", "account", "me"}
AUDIT_EVENTS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.system"}


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if starts_process(item)])
    items[:] = [item for item in items if not starts_process(item)]


def starts_process(item):
    return item.get_closest_marker("starts_process") or FIXTURES_THAT_START_PROCESSES.intersection(item.fixturenames)


def pytest_collection_finish():
    sys.addaudithook(refuse_processes)  # not earlier, as some libraries run a program when they are imported


def refuse_processes(event, _arguments):
    if event in AUDIT_EVENTS:
        pytest.fail("A quick test started a process. Test it in-process, or mark it `starts_process`.")
