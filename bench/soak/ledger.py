"""What each ask was meant to meet, what it did meet, and whether that breaks a promise."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from pathlib import Path
from typing import Final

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
)


class Fate(Enum):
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
    marker: str
    fate: Fate
    asker: str
    runs_file: Path  # the handler adds a line to it each time that it runs
    pressed: set[str] = field(default_factory=set)
    confirmed: set[Cause] = field(default_factory=set)  # the decisions that the relay told the owner it took
    refused_at: float | None = None
    ending: wire.Ended | None = None
    violations: set[str] = field(default_factory=set)
    story: list[str] = field(default_factory=list)  # what each side saw, in order, to explain a violation

    @property
    def question(self) -> str:
        return f"{self.marker} {'fail' if self.fate is Fate.FAIL_DRAFT else 'succeed'}"

    @property
    def reason(self) -> str:
        return f"no to {self.marker}"

    @property
    def runs(self) -> int:
        return len(self.runs_file.read_bytes()) if self.runs_file.exists() else 0

    def note(self, what: str) -> None:
        self.story.append(f"{datetime.now():%T.%f} {what}")

    def explain(self) -> str:
        heading = f"{self.marker} ({self.fate.name.lower()}): {', '.join(sorted(self.violations))}"
        return "\n  ".join([heading, *self.story])

    def card_created(self, at: float) -> None:
        self._flag("refused_came_back", self.refused_at is not None and at > self.refused_at)

    def about_to_press(self, button: str) -> None:
        self._check_runs()
        self.pressed.add(button)

    def ended(self, ending: wire.Ended) -> None:
        self.ending = ending
        self.note(f"asker was told {ending.cause}")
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
    return {
        **{status.value: statuses[status] for status in Status},
        **errors,
        **{violation: violations[violation] for violation in VIOLATIONS},
        "violations": violations.total(),
    }
