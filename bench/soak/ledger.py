"""What each ask was meant to meet, what it did meet, and whether that breaks a promise."""

import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from pathlib import Path
from typing import Final

from bench.soak.history import Circumstances, Spell
from parley_shared import wire
from parley_shared.outcomes import Cause, Status

VIOLATIONS: Final = (
    "ran_without_run",
    "ran_twice",
    "delivered_without_approve",
    "delivered_to_wrong_person",
    "no_ending",
    "two_endings",
    "refusal_invented",
    "refused_came_back",
    "untrue_ending",
)
_ALWAYS_COUNTED: Final = (
    "cards_unblanked",
    "presses_retried",
    "tried_again",
    "tried_again_unreachable",
    "tried_again_no_responder",
)
_CLOCK_SLACK: Final = 0.1  # an event loop's timers run on a cached clock
_LEAD_UP_SECONDS: Final = 15  # a story shows the faults from this long before its ask


class Fate(Enum):
    """What an ask's owner, or their handler, will do with it."""

    APPROVE = auto()
    DENY_QUESTION = auto()
    DENY_DRAFT = auto()
    IGNORE_QUESTION = auto()
    IGNORE_DRAFT = auto()
    FAIL_DRAFT = auto()

    @property
    def ignored(self) -> bool:
        return self in (Fate.IGNORE_QUESTION, Fate.IGNORE_DRAFT)


@dataclass
class Entry:
    """One ask, over all its attempts."""

    marker: str
    fate: Fate
    asker: str
    runs_file: Path  # the handler adds a line to it each time that it runs
    pressed: set[str] = field(default_factory=set)
    confirmed: set[Cause] = field(default_factory=set)  # the decisions that the relay told the owner it took
    refused_at: float | None = None
    ending: wire.Ended | None = None
    violations: set[str] = field(default_factory=set)
    story: list[tuple[float, str]] = field(default_factory=list)  # what each side saw, and when
    around: Circumstances | None = None
    cards_pressed: dict[str, str] = field(default_factory=dict)  # the gate of each card that the owner pressed
    counts: Counter[str] = field(default_factory=Counter)

    @property
    def question(self) -> str:
        return f"{self.marker} {'fail' if self.fate is Fate.FAIL_DRAFT else 'succeed'}"

    @property
    def reason(self) -> str:
        return f"no to {self.marker}"

    @property
    def timeout(self) -> float:
        return 2 if self.fate.ignored else 180

    @property
    def gates_repeated(self) -> int:
        """Presses that the owner had to make again on a new card."""
        return len(self.cards_pressed) - len(set(self.cards_pressed.values()))

    @property
    def troubles(self) -> str:
        """What makes this ask's story worth telling, if anything."""
        found = sorted(self.violations)
        if self.ending and self.ending.status is Status.ERROR:
            found.append(f"error_{self.ending.cause}")
        if self.gates_repeated:
            found.append("gates_repeated")
        if self.counts["cards_unblanked"]:
            found.append("cards_unblanked")
        return ", ".join(found)

    @property
    def runs(self) -> int:
        return len(self.runs_file.read_bytes()) if self.runs_file.exists() else 0

    def note(self, what: str) -> None:
        self.story.append((time.time(), what))

    def explain(self) -> str:
        during = Spell(self.story[0][0] - _LEAD_UP_SECONDS, (self.story[-1][0]))
        events = sorted([*self.story, *(self.around.events(during) if self.around else ())])
        lines = [f"{datetime.fromtimestamp(at):%T.%f} {what}" for at, what in events]
        return "\n  ".join([f"{self.marker} ({self.fate.name.lower()}): {self.troubles}", *lines])

    def card_created(self, at: float) -> None:
        self._flag("refused_came_back", self.refused_at is not None and at > self.refused_at)

    def about_to_press(self, button: str, card: str, gate: str) -> None:
        self._check_runs()
        self.pressed.add(button)
        self.cards_pressed[card] = gate

    def left_unblanked(self, card: str) -> None:
        self.counts["cards_unblanked"] += 1
        self.story.append((self.story[-1][0], f"card {card} was never blanked"))

    def turned_away(self, ending: wire.Ended, *, excused: bool) -> None:
        """Here and in `ended`, `excused` means that a fault of the run's own making bears the cause out."""
        self.counts.update(["tried_again", f"tried_again_{ending.cause}"])
        self.note(f"asker was turned away with {ending.cause}: {ending.detail}")
        self._judge(ending, true=excused)

    def ended(self, ending: wire.Ended, *, excused: bool = False, waited: float = 0) -> None:
        self.ending = ending
        self.note(f"asker was told {ending.cause}: {ending.detail}")
        borne_out: dict[str, bool] = {
            Cause.APPROVED: True,  # these two have violations of their own
            Cause.DENIED: True,
            Cause.HANDLER_FAILED: self.fate is Fate.FAIL_DRAFT,
            Cause.TIMEOUT: waited >= self.timeout - _CLOCK_SLACK,
        }
        self._judge(ending, true=borne_out.get(ending.cause, excused))
        expected = {None, f"reply to {self.asker} on {self.marker}"}, {None, self.reason, "agent failed to draft"}
        self._flag("delivered_without_approve", ending.answer is not None and "Approve" not in self.pressed)
        self._flag("delivered_to_wrong_person", ending.answer not in expected[0] or ending.reason not in expected[1])
        self._flag("refusal_invented", ending.cause == Cause.DENIED and "Deny" not in self.pressed)

    def close(self) -> None:
        self._check_runs()
        # An owner who presses at once leaves minutes to spare, so a timeout means that the ask was stuck.
        ending = self.ending
        self._flag("no_ending", ending is None or (ending.status is Status.TIMEOUT and not self.fate.ignored))
        told_to_asker = {ending.cause} if ending and ending.status is not Status.ERROR else set()
        self._flag("two_endings", bool(self.confirmed) and len(self.confirmed | told_to_asker) > 1)

    def _check_runs(self) -> None:
        self._flag("ran_without_run", self.runs > 0 and "Run" not in self.pressed)
        self._flag("ran_twice", self.runs > 1)

    def _judge(self, ending: wire.Ended, *, true: bool) -> None:
        if not true:
            self.violations.add("untrue_ending")
            self.counts[f"untrue_{ending.cause}"] += 1
            self.note("that was untrue")

    def _flag(self, violation: str, happened: bool) -> None:
        if happened:
            self.violations.add(violation)


def tally(entries: list[Entry]) -> dict[str, int]:
    for entry in entries:
        entry.close()
    endings = [entry.ending for entry in entries if entry.ending]
    statuses = Counter(ending.status for ending in endings)
    errors = Counter(f"error_{ending.cause}" for ending in endings if ending.status is Status.ERROR)
    violations = Counter(violation for entry in entries for violation in entry.violations)
    counts = Counter(dict.fromkeys(_ALWAYS_COUNTED, 0))
    for entry in entries:
        counts.update(entry.counts)
    return {
        **{status.value: statuses[status] for status in Status},
        **errors,
        **{violation: violations[violation] for violation in VIOLATIONS},
        "violations": violations.total(),
        "gates_repeated": sum(entry.gates_repeated for entry in entries),
        **counts,
        "asks_turned_away": sum(entry.counts["tried_again"] > 0 for entry in entries),
    }
