"""Replaces recognisable secrets in shared files, drafts and attachments.

A secret is known by its own shape (`shapes`), by the name that it is given (`settings`, `long_values`), or by its place
in one tool's file or command line (`tools`). Those are tables of patterns, which `scanner` runs.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Final, NamedTuple

from parley_cli.redaction import long_values, settings, shapes, tools
from parley_cli.redaction.scanner import Find, Scanner

# If two matches start at the same place, the earlier rule names the secret's kind.
TABLES: Final = [shapes.RULES, tools.RULES, settings.RULES, long_values.RULES]


class Redacted(NamedTuple):
    """A text with its secrets replaced, and how many there were."""

    text: str
    secrets: int


def redact(text: str, known: Iterable[str]) -> Redacted:
    """Replaces the exact values in `known`, and what the rules find. Every line keeps its number."""
    data, secrets = redact_bytes(_encoded(text), known)
    return Redacted(data.decode(errors="surrogatepass"), secrets)


def redact_bytes(data: bytes, known: Iterable[str]) -> tuple[bytes, int]:
    """As `redact`, for a file that may not be UTF-8. Every other byte stays as it is."""
    pieces, covered = [], 0
    for start, end, kind in _secrets(data, known):
        line_ends = re.sub(rb"[^\r\n]+", b"", data[start:end])
        pieces.append(b"%b[redacted: %b]%b" % (data[covered:start], kind.encode(), line_ends))
        covered = end
    return b"".join(pieces) + data[covered:], len(pieces)


@cache
def _scanners() -> list[Scanner]:
    """One for each table: RE2 builds its automaton as it reads, and four small ones are built sooner than one large."""
    return [Scanner(table) for table in TABLES]


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _secrets(data: bytes, known: Iterable[str]) -> list[Find]:
    """Every search reads the original text, and finds that overlap are joined into one secret."""
    finds = [find for scanner in _scanners() for find in scanner.finds(data)]
    secrets: list[Find] = []
    for find in sorted([*finds, *_occurrences(data, known)], key=lambda find: find.start):
        if not secrets or find.start >= secrets[-1].end:
            secrets.append(find)
        elif find.end > secrets[-1].end:
            secrets[-1] = secrets[-1]._replace(end=find.end)
    return secrets


def _occurrences(data: bytes, known: Iterable[str]) -> Iterator[Find]:
    for value in {_encoded(value) for value in known if value.strip()}:
        start = data.find(value)
        while start >= 0:
            yield Find(start, start + len(value), "secret")
            start = data.find(value, start + len(value))
