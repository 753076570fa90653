"""Runs each test marked `offline` in a pytest of its own, inside `rig.offline`, and reports its result as usual.

All that the test starts (mock Discord, relay, responder, model, agent) then shares one loopback and has no other
network. To use the mark in a folder, import both hooks in its conftest.py.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

from rig import offline

_REPORTS = "OFFLINE_REPORTS"


def pytest_configure(config):
    config.addinivalue_line("markers", "offline: run with no network but loopback, no environment and a fresh home")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    if not item.get_closest_marker("offline"):
        return None
    if offline.inside():
        reports = runtestprotocol(item, nextitem=nextitem)
        serialized = [item.ihook.pytest_report_to_serializable(config=item.config, report=each) for each in reports]
        Path(os.environ[_REPORTS]).write_text(json.dumps(serialized))
        return True
    if obstacle := offline.obstacle():
        item.add_marker(pytest.mark.skip(obstacle))
        return None

    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for report in _run_inside(item):
        item.ihook.pytest_runtest_logreport(report=report)
    item.session._setupstate.teardown_exact(nextitem)  # the previous test left up what it shares with this one
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def _run_inside(item):
    with tempfile.NamedTemporaryFile("r") as file:
        env = {name: os.environ[name] for name in ("CI", "DISCORD_OPENAPI") if name in os.environ}
        pytest_alone = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-p", "no:xdist", item.nodeid]
        with offline.isolated(pytest_alone, {**env, _REPORTS: file.name}) as command:
            run = subprocess.run(command, cwd=item.config.rootpath, capture_output=True, text=True)
        serialized = json.loads(file.read() or "[]")
    reports = [item.ihook.pytest_report_from_serializable(config=item.config, data=data) for data in serialized]
    for report in reports:
        if report.skipped:
            report.longrepr = tuple(report.longrepr)  # JSON made it a list
    crash = f"The offline pytest gave no result:\n{run.stdout}{run.stderr}"
    return reports or [pytest.TestReport(item.nodeid, item.location, {}, "failed", crash, "call")]
