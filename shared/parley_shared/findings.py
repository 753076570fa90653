"""What `parley doctor` and `parley-relay doctor` report."""

from enum import StrEnum
from typing import NamedTuple


class Level(StrEnum):
    """How a check went. The value is the label that is printed."""

    OK = "ok"
    NOTE = "note"
    WARNING = "warn"
    SKIPPED = "skip"
    FAILED = "FAIL"


class Finding(NamedTuple):
    """The result of one check. If it failed, `words` ends with the remedy."""

    level: Level
    subject: str  # a word for what was checked; empty if `words` makes that plain
    words: str

    @property
    def failed(self) -> bool:
        return self.level is Level.FAILED

    def __str__(self) -> str:
        return f"{self.level:6}{self.subject:11}" + self.words.replace("\n", "\n" + 17 * " ")
