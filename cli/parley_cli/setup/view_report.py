"""Builds the view for an owner who is watching, and tells them what is in it."""

import shlex
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Final

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from parley_cli.base import home, paths
from parley_cli.config import Config
from parley_cli.drafting import confinement
from parley_cli.view import Entry, View, Why

_QUIET_SECONDS: Final = 0.5  # a build that is over sooner shows no bar


def build(settings: Config) -> View:
    columns = ("Copying and redacting your shares", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    task, shown_from = bar.add_task(""), time.monotonic() + _QUIET_SECONDS

    def advance(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if time.monotonic() > shown_from and sys.stderr.isatty():
            bar.start()

    try:
        return confinement.refresh_view(settings, advance)
    finally:
        if bar.live.is_started:
            bar.stop()


def summary(shown: View) -> str:
    """For each share: how many files are shown, how many secrets were redacted, and what was left out."""
    by_share: dict[Path, list[Entry]] = {share: [] for share in shown.shares}
    for entry in shown.entries():
        for share in by_share.keys() & {entry.path, *entry.path.parents}:  # one share may lie in another
            by_share[share].append(entry)
    lines = [line for share, inside in by_share.items() for line in _about(shown, share, inside)]
    why = reasons(shown) if shown.missing else {}
    lines += [f"{home.abbreviated(path)}: left out ({why.get(paths.real(path), 'missing')})" for path in shown.missing]
    return "\n".join(lines)


def summary_with_advice(shown: View) -> str:
    return "\n".join(filter(None, [summary(shown), suggestion(shown)]))


def reasons(shown: View) -> dict[Path, str | None]:
    return {entry.path: entry.why for entry in shown.entries()}


def suggestion(shown: View) -> str:
    if not (folders := list(map(home.abbreviated, shown.suggestions()))):
        return ""
    news = f"Several links in your shares lead into {', '.join(folders)}, so they are left out."
    return f"{news} To share that too:\n{command_to_share(folders)}"


def command_to_share(typed: list[str]) -> str:
    return " ".join(["parley share add", *map(_for_shell, typed)])


def listing(shown: View) -> str:
    """A line for each file, and for each folder that is left out whole."""
    return "\n".join(_line(shown, entry) for entry in shown.entries())


def _about(shown: View, share: Path, entries: list[Entry]) -> list[str]:
    files, secrets = sum(entry.shown for entry in entries), sum(entry.redactions for entry in entries)
    reasons = Counter(entry.why for entry in entries if not entry.shown)
    heading = f"{_counted(files, 'file')} shown, {_counted(secrets, 'secret')} redacted, {reasons.total():,} left out"
    lines = [f"{home.abbreviated(share)}: {heading}", *(f"{count:6,}  {why}" for why, count in reasons.most_common())]
    return lines + [f"        {note}" for note in _only_named(shown, share)]


def _only_named(shown: View, path: Path) -> list[str]:
    if not (lifted := shown.only_named.get(path)):
        return []
    return [f"shown only because you named it: {'; '.join(lifted)}{', so not redacted' * (Why.NOT_TEXT in lifted)}"]


def _line(shown: View, entry: Entry) -> str:
    name = home.abbreviated(entry.path).replace("\n", "\\n")
    if not entry.shown:
        return f"left out  {name}  ({entry.why})"
    line = f"redacted  {name}  ({_counted(entry.redactions, 'secret')})" if entry.redactions else f"shown     {name}"
    return line + "".join(f"  ({note})" for note in _only_named(shown, entry.path))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _for_shell(typed: str) -> str:
    return f"~/{shlex.quote(typed[2:])}" if typed.startswith("~/") else shlex.quote(typed)
