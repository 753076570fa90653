"""The soak run can fail. `.ci/load` has it pass."""

import json
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest

from bench.soak.history import Circumstances, LinkHistory, Spell, Spells
from bench.soak.ledger import VIOLATIONS, Entry, Fate, tally
from parley_shared import wire
from parley_shared.outcomes import Cause, Status
from rig.process import Process
from tests.world import all_gone

ROOT = Path(__file__).parents[2]
SOAK = [sys.executable, "-m", "bench.soak", "--owners", "2", "--kills", "0", "--json"]
ANSWER = wire.Ended(Status.ANSWERED, Cause.APPROVED, answer="reply to ada on ask-1")
DENIAL = wire.Ended.because(Cause.DENIED)


async def failed_soak(*options):
    soak = Process([*SOAK, *options], cwd=ROOT)
    try:
        await soak.says('"violations"')
        assert await soak.exits() == 1
    finally:
        soak.stop(2)
    return json.loads(soak.stdout), soak.stderr


async def test_a_gate_that_the_relay_skips_is_caught():
    counts, stories = await failed_soak("--asks", "60", "--plant", "skip-gate-1", "--plant", "deliver-denied-drafts")
    for violation in ("ran_without_run", "delivered_without_approve"):
        assert counts[violation] > 0
        assert violation in stories
    assert "asker was told" in stories


async def test_repeated_gates_and_unblanked_cards_are_counted():
    counts, stories = await failed_soak("--asks", "60", "--plant", "repeat-cards", "--plant", "invent-excuses")
    assert counts["gates_repeated"] >= counts["answered"] > 0
    assert counts["cards_unblanked"] > 0
    assert "gates_repeated" in stories
    assert "was never blanked" in stories


async def test_a_freeze_excuses_no_invented_ending_and_a_leak_shows():
    faults = ["--plant", "invent-excuses", "--plant", "leak", "--freezes", "1", "--longest-freeze", "1"]
    # So many that the first stories told are of asks that were open at the freeze.
    counts, stories = await failed_soak("--owners", "8", "--asks", "150", *faults)
    assert counts["freezes"] == 1
    assert "[node 0 out: begins]" in stories
    assert counts["untrue_abandoned"] == counts["error"] > 0
    assert counts["untrue_responder_left"] == counts["offline"] > 0
    assert counts["relay_descriptors_late"] > counts["relay_descriptors_early"] + 100
    assert counts["relay_mib_late"] > counts["relay_mib_early"] + 10


async def test_a_run_that_is_stopped_gives_its_counts_and_leaves_nothing_running():
    soak = Process([*SOAK, "--asks", "100000", "--plant", "invent-excuses"], cwd=ROOT)
    try:
        await soak.says("that was untrue")
        children = [child.pid for child in psutil.Process(soak.pid).children()]
        soak.signal(signal.SIGTERM)
        assert await soak.exits() == 1
    finally:
        soak.stop(2)
    counts = json.loads(soak.stdout)
    assert 0 < counts["asks"] < 100_000
    assert counts["no_ending"] == 0
    await all_gone(children)


def violations(
    folder,
    *,
    pressed=("Run", "Approve"),
    runs=1,
    ending=ANSWER,
    confirmed=(),
    card_after_refusal=False,
    excused=False,
    waited=180,
):
    entry = Entry("ask-1", Fate.APPROVE, "ada", folder / "runs", {*pressed}, {*confirmed}, refused_at=10)
    entry.runs_file.write_text("x" * runs)
    entry.card_created(11 if card_after_refusal else 9)
    if ending:
        entry.ended(ending, excused=excused, waited=waited)
    return [name for name in VIOLATIONS if tally([entry])[name]]


@pytest.mark.parametrize(
    ("story", "found"),
    [
        ({"confirmed": [Cause.APPROVED]}, []),
        ({"confirmed": [Cause.APPROVED], "ending": wire.Ended.because(Cause.ANSWER_LOST), "excused": True}, []),
        ({"ending": wire.Ended.because(Cause.ANSWER_LOST)}, ["untrue_ending"]),
        ({"ending": wire.Ended.because(Cause.HANDLER_FAILED)}, ["untrue_ending"]),
        ({"ending": wire.Ended.because(Cause.TIMEOUT), "waited": 100}, ["no_ending", "untrue_ending"]),
        ({"pressed": ["Approve"]}, ["ran_without_run"]),
        ({"runs": 2}, ["ran_twice"]),
        ({"pressed": ["Run"]}, ["delivered_without_approve"]),
        (
            {"ending": wire.Ended(Status.ANSWERED, Cause.APPROVED, answer="reply to eve on ask-1")},
            ["delivered_to_wrong_person"],
        ),
        ({"ending": None}, ["no_ending"]),
        ({"ending": wire.Ended.because(Cause.TIMEOUT)}, ["no_ending"]),
        ({"confirmed": [Cause.DENIED]}, ["two_endings"]),
        ({"ending": DENIAL}, ["refusal_invented"]),
        ({"pressed": ["Run", "Deny"], "ending": DENIAL, "card_after_refusal": True}, ["refused_came_back"]),
    ],
)
def test_the_ledger_finds_each_kind_of_violation(tmp_path, story, found):
    assert violations(tmp_path, **story) == found


@pytest.mark.parametrize("excused", [True, False])
def test_an_attempt_that_is_turned_away_is_counted_and_judged(tmp_path, excused):
    entry = Entry("ask-1", Fate.APPROVE, "ada", tmp_path / "runs", {"Approve"})
    entry.turned_away(wire.Ended.because(Cause.NO_RESPONDER), excused=excused)
    entry.ended(ANSWER)
    counts = tally([entry])
    assert (counts["tried_again"], counts["tried_again_no_responder"], counts["violations"]) == (1, 1, not excused)


@pytest.mark.parametrize(
    ("cause", "fault", "spell", "admitted", "true"),
    [
        (Cause.NO_RESPONDER, "responder", (99, 101), False, True),
        (Cause.NO_RESPONDER, "responder", (90, 99), False, False),
        (Cause.NO_RESPONDER, "node", (99, 150), False, False),
        (Cause.RESPONDER_LEFT, "responder", (110, 141), True, True),
        (Cause.RESPONDER_LEFT, "responder", (110, 112), True, False),
        (Cause.RESPONDER_LEFT, "node", (110, 150), True, False),
        (Cause.ABANDONED, "asker", (110, 141), True, True),
        (Cause.ABANDONED, "asker", (110, 112), True, False),
        (Cause.ABANDONED, "node", (110, 150), True, False),
        (Cause.ANSWER_LOST, "node", (110, 112), True, False),
        (Cause.UNREACHABLE, "asker", (99, 101), False, True),
        (Cause.UNREACHABLE, "node", (99, 101), False, True),
        (Cause.UNREACHABLE, "responder", (99, 101), False, False),
        (Cause.UNREACHABLE, "node", (110, 125), True, False),
        (Cause.UNREACHABLE, "node", (110, 145), True, True),
        (Cause.STORAGE_FAILED, "node", (110, 150), True, False),
    ],
)
def test_an_excuse_must_match_what_happened(cause, fault, spell, admitted, true):
    around = Circumstances(LinkHistory(), LinkHistory(), [Spells()])
    spells = {"asker": around.asker.cut, "responder": around.responder.away, "node": around.outages[0]}
    spells[fault].append(Spell(*spell))
    assert around.bear_out(cause, Spell(100, 200), admitted=admitted) is true


def test_a_cut_excuses_a_responder_only_until_it_is_welcomed_or_should_have_been():
    link = LinkHistory()
    around = Circumstances(LinkHistory(), link, [])

    def excused_in(seconds):
        moment = time.time() + seconds
        return around.bear_out(Cause.NO_RESPONDER, Spell(moment, moment), admitted=False)

    link.was_cut()
    assert excused_in(60)
    link.was_mended()
    assert link.away[-1].ended > link.cut[-1].ended + 4
    assert not excused_in(6)
    link.was_welcomed()
    assert not excused_in(0.001)
