"""`duma wait` with several waiters or one question, and `duma hook`."""

import json
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest

from duma.hook import run_hook
from duma.migrations import MIGRATIONS
from duma.store import Store, mark_retrieved_in
from tests.duma.harness import DUMA, PATIENCE, WITHDRAWN, Program, answered, environment, run_duma, until


@contextmanager
def parked(duma, *arguments, event="", home=None):
    """Runs a command until it waits on the server."""
    before = len(duma.waits())
    with Program(
        [DUMA, *arguments, "--port", str(duma.port)], environment(home or duma.home), stdin=subprocess.PIPE
    ) as job:
        with job.process.stdin as stdin:
            stdin.write(event)
        if arguments[0] == "wait":
            job.expect("Waiting")
        until(lambda: len(duma.waits()) > before, "the wait to begin")
        yield job


def printed_by(job):
    assert job.wait() == 0
    return json.loads(job.output.splitlines()[-1])


def claim(duma, wait_seconds=0):
    """As `duma wait` does, but never marks what it gets."""
    query = {"agent_id": "agent", "claim": True, "wait_seconds": wait_seconds}
    reply = duma.request("GET", "/api/uncollected", params=query).raise_for_status()
    return reply.json()["question_id"] if reply.content else None


def event_for(response, tool="mcp__duma__ask_question"):
    event = {"hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": {"agent_id": "agent"}}
    return json.dumps(event | {"tool_response": response})


def asking(id):
    return event_for(json.dumps({"question_id": id}))


def test_each_answer_goes_to_one_waiter_and_first_to_one_that_named_it(duma):
    named, *others = [duma.ask() for _ in range(3)]
    with (
        parked(duma, "wait", "agent") as first,
        parked(duma, "wait", "agent") as second,
        parked(duma, "wait", "agent", "--question", named) as particular,
    ):
        for id in others[0], named, others[1]:
            duma.answer(id, text=id)
        assert {printed_by(job)["text_response"] for job in (first, second)} == set(others)
        assert printed_by(particular) == {"question_id": named, "short_description": "Which one?"} | answered(
            text=named
        )
    assert [duma.question(id)["status"] for id in (named, *others)] == ["retrieved"] * 3


def test_an_answer_that_reached_nobody_is_offered_again(duma, monkeypatch):
    monkeypatch.setattr("duma.delivery.LEASE_SECONDS", PATIENCE)
    duma.answer(held := duma.ask(), text="yes")
    assert [claim(duma), claim(duma)] == [held, None]
    monkeypatch.setattr("duma.delivery.LEASE_SECONDS", 0.05)
    duma.answer(dropped := duma.ask(), text="yes")
    assert [claim(duma), claim(duma, 50)] == [dropped, dropped]


@pytest.mark.parametrize("sees_the_folder", [True, False])
def test_answers_printed_as_duma_stops_are_not_given_again(duma, tmp_path, sees_the_folder):
    ids = [duma.ask() for _ in range(2)]
    home = duma.home if sees_the_folder else tmp_path / "elsewhere"
    with ExitStack() as stack:
        jobs = [stack.enter_context(parked(duma, "wait", "agent", home=home)) for _ in ids]
        for job in jobs:
            job.process.send_signal(signal.SIGSTOP)  # So that each reads its answer only when Duma has gone.
        for id in ids:
            duma.answer(id, text="yes")
        duma.stop()
        for job in jobs:
            job.process.send_signal(signal.SIGCONT)
        assert {json.loads(job.expect(r"\{.*")[0])["question_id"] for job in jobs} == set(ids)
        for job in jobs:
            if sees_the_folder:
                assert job.wait() == 0  # Its agent is woken without waiting for Duma.
            else:
                job.expect("Waiting for it to come back")
        duma.start()
        assert [job.wait() for job in jobs] == [0, 0]
    assert [duma.question(id)["status"] for id in ids] == ["retrieved"] * 2
    assert claim(duma) is None


def test_a_waiter_writes_only_to_a_database_that_it_knows_and_that_has_its_answer(duma, tmp_path):
    duma.answer(id := duma.ask(), text="yes")
    unanswered, database = duma.ask(), duma.home / "duma.db"
    duma.stop()
    Store(other := tmp_path / "other.db").close()
    (junk := tmp_path / "junk.db").write_text("not a database")
    for elsewhere in other, junk, tmp_path / "missing.db":
        assert not mark_retrieved_in(elsewhere, id)
    assert not (tmp_path / "missing.db").exists() and not mark_retrieved_in(database, unanswered)
    with closing(sqlite3.connect(database)) as db:
        for version, status in (max(MIGRATIONS) + 1, "answered"), (max(MIGRATIONS), "retrieved"):
            db.execute(f"PRAGMA user_version = {version}")
            assert mark_retrieved_in(database, id) == (status == "retrieved")
            assert db.execute("SELECT status FROM questions WHERE id = ?", [id]).fetchall() == [(status,)]
    duma.start()


def test_a_killed_waiter_holds_nothing_back(duma, monkeypatch):
    monkeypatch.setattr("duma.delivery.LEASE_SECONDS", PATIENCE)
    id = duma.ask()
    with parked(duma, "wait", "agent", "--question", id):
        pass
    duma.answer(id, text="yes")
    assert claim(duma, 50) == id


def test_waiting_for_one_question_ends_when_it_is_withdrawn(duma):
    id = duma.ask()
    with parked(duma, "wait", "agent", "--question", id) as job:
        duma.withdraw(id)
        assert printed_by(job) == {"question_id": id, "short_description": "Which one?"} | WITHDRAWN
    wrong = run_duma(duma.home, "wait", "other", "--question", id, "--port", duma.port)
    assert wrong.returncode == 1 and "has asked no question" in wrong.stderr


def test_the_hook_rides_out_a_restart_then_names_the_question_and_marks_nothing(duma):
    id, other = duma.ask("Ship \x1b[2Jit?"), duma.ask()
    with parked(duma, "hook", event=asking(id)) as hook:
        duma.answer(other, text="not this one")
        duma.restart()
        duma.answer(id, text="the private words")
        assert hook.wait() == 2
    assert hook.output == (
        'Your user has answered your Duma question "Ship \\u001b[2Jit?".'
        f' Call get_response with {{"agent_id": "agent", "question_id": "{id}"}} to read it.\n'
    )
    assert duma.question(id)["status"] == "answered"


def test_the_hook_wakes_nobody_who_was_waiting_anyway(duma):
    id = duma.ask()
    with parked(duma, "hook", event=asking(id)) as hook, ThreadPoolExecutor() as pool:
        waiting = pool.submit(duma.await_answer, id)
        until(lambda: len(duma.waits()) == 2, "the agent to wait")
        duma.answer(id, text="yes")
        assert (waiting.result(), hook.wait(), hook.output) == (answered(text="yes"), 0, "")


async def test_the_hook_finds_the_id_in_each_shape_of_result(duma):
    duma.answer(id := duma.ask(), text="yes")
    result = {"question_id": id}
    for response in result, json.dumps(result), [{"type": "text", "text": json.dumps(result)}]:
        assert await run_hook(duma.port, event_for(response).encode()) == 2
    assert await run_hook(duma.port, event_for(result, "mcp__duma__list_all_my_questions").encode()) == 0


async def test_the_hook_is_silent_about_what_was_collected_or_withdrawn(duma, capsys):
    collected, withdrawn = duma.ask(), duma.ask()
    duma.answer(collected, text="yes")
    duma.collect(collected)
    duma.withdraw(withdrawn)
    assert [await run_hook(duma.port, asking(id).encode()) for id in (collected, withdrawn)] == [0, 0]
    assert capsys.readouterr().err == ""


async def test_the_hook_says_why_there_is_nothing_to_wait_for(duma, capsys):
    for event, reason in [
        *((junk, "duma connect") for junk in (b"", b"\xff", b"[]", b'{"tool_input": null}')),
        (event_for("Duma is not running").encode(), "asked no question"),
        (asking("0" * 32).encode(), "no question with this question_id"),
    ]:
        assert await run_hook(duma.port, event) == 0
        assert reason in capsys.readouterr().err
