"""Refuses shares that are past the view's limits, before anything is copied."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from parley_cli.base.home import abbreviated
from parley_cli.view import reading, rules
from parley_cli.view.model import LeftOut, TooLarge
from parley_cli.view.private import Private
from parley_cli.view.records import Records
from parley_cli.view.survey import Survey
from parley_shared import limits


def check(survey: Survey, shares: set[bytes], old: Records, private: Private) -> None:
    folders = survey.folders.values()
    if survey.files > limits.VIEW_FILES:
        counts = Counter({folder.path: len(folder.files) + len(folder.links) for folder in folders})
        raise _refusal(counts, shares, limits.VIEW_FILES, "files")
    if sum(found[1] for folder in folders for found in folder.files.values()) > limits.VIEW_BYTES:
        sizes, total = Counter[bytes](), 0
        for path, size in _texts(survey, old, private):
            sizes[path] += size
            if (total := total + size) > 2 * limits.VIEW_BYTES:
                break
        if total > limits.VIEW_BYTES:
            raise _refusal(sizes, shares, limits.VIEW_BYTES, "bytes of text")


def _texts(survey: Survey, old: Records, private: Private) -> Iterator[tuple[bytes, int]]:
    """The folder and size of each file that would be copied."""
    for path, folder in survey.folders.items():
        records = old.folders[path].files if path in old.folders else {}
        for name, found in folder.files.items():
            size = found[1]
            with suppress(LeftOut):
                if path + b"/" + name in survey.named:
                    copied = True
                elif name in records and records[name].source == found:
                    copied = records[name].why is None
                else:
                    start = reading.read(folder, name, private, largest=size, first=reading.SNIFFED_BYTES)
                    copied = reading.is_text(start.content)
                if copied:
                    yield path, size


def _refusal(amounts: Counter[bytes], shares: set[bytes], limit: int, unit: str) -> TooLarge:
    totals = Counter[bytes]()
    for path, amount in amounts.items():
        chain = [*rules.ancestors(path), path]
        depth = next((depth for depth, folder in enumerate(chain) if folder in shares), len(chain))
        totals[chain[: depth + 2][-1]] += amount  # the folder directly in its share
    largest = ", ".join(
        f"{abbreviated(Path(os.fsdecode(path or b'/')))} ({amount:,})"
        for path, amount in totals.most_common(3)
        if amount
    )
    return TooLarge(
        f"The shares hold more than {limit:,} {unit}, which is the limit. The largest folders are {largest}. "
        "Leave some out with `hide` in config.toml, or share less."
    )
