"""The result of one check, and how it is shown."""

import shutil
import textwrap
from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    OK = "ok"
    NOTE = "note"
    FAIL = "FAIL"


class Finding(NamedTuple):
    verdict: Verdict
    what: str
    remedy: str = ""

    @property
    def failed(self) -> bool:
        return self.verdict is Verdict.FAIL

    def show(self, *, failure_label: str = Verdict.FAIL) -> None:
        say(f"{self.what}\n{self.remedy}".rstrip("\n"), label=failure_label if self.failed else self.verdict)


def ok(what: str) -> Finding:
    return Finding(Verdict.OK, what)


def note(what: str, advice: str) -> Finding:
    return Finding(Verdict.NOTE, what, advice)


def fail(what: str, remedy: str) -> Finding:
    return Finding(Verdict.FAIL, what, remedy)


def say(text: str, label: str | None = None) -> None:
    """Wraps between words only, so that an address can be copied. Text from Discord cannot steer the terminal."""
    margin = "" if label is None else f"{label:<6}"
    wrapper = textwrap.TextWrapper(
        width=min(shutil.get_terminal_size().columns, 100),
        initial_indent=margin,
        subsequent_indent=" " * len(margin),
        break_long_words=False,
        break_on_hyphens=False,
    )
    for line in text.split("\n"):
        print(wrapper.fill("".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)), flush=True)
        wrapper.initial_indent = wrapper.subsequent_indent  # only the first line has the label
