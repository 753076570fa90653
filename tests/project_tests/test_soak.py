"""The soak run can fail. `.ci/run` has it pass."""

import json
import sys
from pathlib import Path

import pytest

from bench.soak.ledger import VIOLATIONS, Entry, Fate, tally
from parley_shared import wire
from parley_shared.outcomes import Cause, Status
from rig.process import Process

ROOT = Path(__file__).parents[2]
ANSWER = wire.Ended(Status.ANSWERED, Cause.APPROVED, answer="reply to ada on ask-1")
DENIAL = wire.Ended.because(Cause.DENIED)


@pytest.mark.parametrize(
    ("fault", "violation"),
    [("skip-gate-1", "ran_without_run"), ("deliver-denied-drafts", "delivered_without_approve")],
)
async def test_a_fault_planted_in_the_relay_is_caught(fault, violation):
    options = ["--asks", "60", "--kills", "0", "--plant", fault, "--json"]
    soak = Process([sys.executable, "-m", "bench.soak", *options], cwd=ROOT)
    try:
        assert await soak.exits() == 1
    finally:
        soak.stop(2)
    assert json.loads(soak.stdout)[violation] > 0
    assert violation in soak.stderr
    assert "asker was told" in soak.stderr


def violations(folder, *, pressed=("Run", "Approve"), runs=1, ending=ANSWER, confirmed=(), card_after_refusal=False):
    entry = Entry("ask-1", Fate.APPROVE, "ada", folder / "runs", {*pressed}, {*confirmed}, refused_at=10)
    entry.runs_file.write_text("x" * runs)
    entry.card_created(11 if card_after_refusal else 9)
    if ending:
        entry.ended(ending)
    return [name for name in VIOLATIONS if tally([entry])[name]]


@pytest.mark.parametrize(
    ("story", "found"),
    [
        ({"confirmed": [Cause.APPROVED]}, []),
        ({"confirmed": [Cause.APPROVED], "ending": wire.Ended.because(Cause.ANSWER_LOST)}, []),
        ({"pressed": ["Approve"]}, ["ran_without_run"]),
        ({"runs": 2}, ["ran_twice"]),
        ({"pressed": ["Run"]}, ["delivered_without_approve"]),
        ({"ending": wire.Ended(Status.ANSWERED, "", answer="reply to eve on ask-1")}, ["delivered_to_wrong_person"]),
        ({"ending": None}, ["no_ending"]),
        ({"ending": wire.Ended.because(Cause.TIMEOUT)}, ["no_ending"]),
        ({"confirmed": [Cause.DENIED]}, ["two_endings"]),
        ({"ending": DENIAL}, ["refusal_invented"]),
        ({"pressed": ["Run", "Deny"], "ending": DENIAL, "card_after_refusal": True}, ["refused_came_back"]),
    ],
)
def test_the_ledger_finds_each_kind_of_violation(tmp_path, story, found):
    assert violations(tmp_path, **story) == found
