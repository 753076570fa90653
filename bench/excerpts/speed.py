"""What excerpts add to an ask: keeping the index up to date, searching it, and writing the prompt."""

import itertools
import shutil
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from parley_cli import view
from parley_cli.config import Config
from parley_cli.drafting import prompt


def make_share(folder: Path, sources: Sequence[view.View], files: int) -> Path:
    """That many real files, from as many copies of the sources as it takes."""
    copies = [
        copy
        for shown in sources
        for entry in shown.entries()
        if entry.shown and not (copy := shown.place(entry.path)).is_symlink()
    ]
    for number, copy in zip(range(files), itertools.cycle(copies)):
        place = folder / str(number // len(copies)) / str(number % len(copies) // 50) / copy.parent.name / copy.name
        place = place.with_name(f"{number}-{place.name}") if place.exists() else place
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(copy, place.with_name(place.name.replace(".git", "dot-git")))  # so that no rule leaves one out
    return folder


def measure(plain: view.Spec, indexed: view.Spec, questions: Sequence[str]) -> dict[str, float]:
    """Each question is asked of both views in turn, after an edit, and the difference is what excerpts cost."""
    view.refresh(plain)
    view.refresh(structs.replace(indexed, excerpts=False))
    first = _ask(indexed, "") - _ask(plain, "")
    edited, without, added = plain.shares[0] / "edited", [], []
    for question in questions:
        edited.write_text(question)
        without.append(_ask(plain, question))
        added.append(_ask(indexed, question) - without[-1])
    shown = view.refresh(indexed)
    sizes = [shown.place(entry.path).stat().st_size for entry in shown.entries() if entry.shown]
    return {
        "excerpt_ms": statistics.median(added),
        "excerpt_ms_p90": statistics.quantiles(added, n=10)[-1],
        "excerpt_first_index_ms": first,
        "excerpt_refresh_alone_ms": statistics.median(without),
        "excerpt_files": len(sizes),
        "excerpt_text_mb": sum(sizes) / 1e6,
        "excerpt_index_mb": (indexed.folder / "index").stat().st_size / 1e6,
    }


def _ask(spec: view.Spec, question: str) -> float:
    """Milliseconds from Run to a finished prompt."""
    started = time.perf_counter()
    shown = view.refresh(spec)
    prompt.build(Config("cat", share=tuple(map(str, spec.shares)), excerpts=spec.excerpts), "ada", question, shown)
    del shown  # freeing the index takes time too
    return (time.perf_counter() - started) * 1e3
