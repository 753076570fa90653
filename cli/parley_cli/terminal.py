"""Printing. Other people's text passes through here, and must never act on a terminal."""

import re
import sys
from typing import Final

import msgspec

# C0 and C1 controls but for tab and newline, and whatever reorders a line.
_CONTROLS: Final = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(text: str = "") -> None:
    """A command's result, for a person."""
    print(inert(text), flush=True)


def note(text: str) -> None:
    """Progress or trouble, on standard error."""
    print(inert(text), file=sys.stderr, flush=True)


def relay_words(text: str, *, to_stderr: bool = False) -> None:
    """A friend's words and a newline: exact on a pipe, whatever the locale, and inert on a terminal."""
    stream = sys.stderr if to_stderr else sys.stdout
    stream.flush()
    stream.buffer.write(f"{inert(text) if stream.isatty() else text}\n".encode())
    stream.buffer.flush()


def say_json(value: object) -> None:
    """JSON's own escapes keep the text exact, and inert as well."""
    text = _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", msgspec.json.encode(value).decode())
    sys.stdout.buffer.write(f"{text}\n".encode())
    sys.stdout.buffer.flush()
