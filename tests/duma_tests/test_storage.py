"""The data folder, and what survives `kill -9`."""

import itertools
import random
import sqlite3
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import pytest

from duma.errors import Unavailable
from tests.duma_tests.harness import PATIENCE, DumaProcess, DumaThread, answered


def test_kill_9_under_load_loses_nothing_that_was_acknowledged(home):
    asked, sent, numbers = {}, {}, itertools.count()
    progress = threading.Semaphore(0)

    def work():
        with suppress(httpx.TransportError):
            while True:
                body = f"body {next(numbers)} " * 2_000
                asked[id := duma.ask(body=body, options=["yes"])] = body
                progress.release()
                duma.answer(id, ["yes"], f"for {id}")
                sent[id] = answered(["yes"], f"for {id}")
                progress.release()

    with DumaProcess(home) as duma, ThreadPoolExecutor(4) as pool:
        for acknowledgements in random.Random(0).sample(range(8, 60), 4):
            progress = threading.Semaphore(0)
            workers = [pool.submit(work) for _ in range(4)]
            in_time = all(progress.acquire(timeout=PATIENCE) for _ in range(acknowledgements))
            duma.stop()
            assert [worker.result() for worker in workers] == [None] * 4 and in_time
            duma.start()

        assert sent
        assert {id: duma.question(id)["body"] for id in asked} == asked
        assert {id: duma.collect(id) for id in sent} == sent
        # A send that was cut off is there whole, or not at all.
        for id in asked.keys() - sent.keys():
            question = duma.question(id)
            assert (question["status"] == "pending") == (question["answer"] is None)
    with closing(sqlite3.connect(home / "duma.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_the_folder_is_private_even_if_the_user_made_it(home):
    home.mkdir(mode=0o755)
    with DumaThread(home) as duma:
        duma.ask()
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in [home, *home.iterdir()]}
    assert {"home", "audio", "duma.db", "duma.db-wal"} <= modes.keys()
    assert set(modes.values()) == {0o700, 0o600}


def test_a_database_from_a_newer_duma_is_refused(home):
    with DumaThread(home):
        pass
    with closing(sqlite3.connect(home / "duma.db")) as db:
        db.execute("PRAGMA user_version = 999")
    with pytest.raises(Unavailable, match="newer Duma"):
        DumaThread(home).start()


def test_a_damaged_database_is_reported_and_left_alone(home):
    home.mkdir()
    (home / "duma.db").write_text("not a database " * 100)
    with pytest.raises(Unavailable, match=r"duma\.db.*restore a backup"):
        DumaThread(home).start()
    assert (home / "duma.db").read_text() == "not a database " * 100


def test_a_home_that_is_a_file_is_reported(home):
    home.touch()
    with pytest.raises(Unavailable, match="DUMA_HOME"):
        DumaThread(home).start()
