"""What the view is asked for, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from parley_cli.base.errors import Failure


class Spec(Struct, frozen=True, kw_only=True):
    folder: Path  # where the view and its records are kept
    shares: tuple[Path, ...]  # absolute; may be links, nested, repeated or missing
    hide: tuple[str, ...]  # in .gitignore's syntax, from each share's root
    private: tuple[Path, ...]  # never shown, however they are reached. They need not exist
    known: frozenset[str]  # exact secret values
    redact: bool
    excerpts: bool  # whether to keep the index that `View.excerpts` needs

    def has_known_in(self, content: bytes) -> bool:
        return any(value.encode(errors="surrogatepass") in content for value in self.known if value.strip())


class Why(StrEnum):
    """Why something is left out, in words for its owner."""

    SECRET_NAME = "a secret is in its name"
    PRIVATE = "private to Parley or an agent"
    VERSION_CONTROL = "version control"
    SECRETS = "holds secrets"
    HISTORY = "holds history"
    HIDDEN = "matches `hide`"
    ENCRYPTED = "kept encrypted in git"
    IGNORED = "ignored by git"
    NO_RULES = "git's rules cannot be read"
    NO_GIT = "git is not installed"
    NOT_TEXT = "not text"
    TOO_BIG = "too large"
    SPECIAL = "a pipe, socket or device"
    LEADS_OUT = "a link to something not shown"
    UNREADABLE = "cannot be read"
    CHANGING = "keeps changing"
    TOO_DEEP = "too deep"
    SAME_NAME = "differs from another name only in case"


class Entry(NamedTuple):
    path: Path  # the real path, with any secret in it redacted
    shown: bool
    why: str | None
    redactions: int


class Excerpt(NamedTuple):
    path: Path  # the real path
    parts: list[str]  # in the file's order, with something left out between each and the next


@dataclass(frozen=True, kw_only=True)
class View:
    root: Path  # the real path P is at root / P.relative_to("/")
    shares: list[Path]  # the real paths that it serves, in the owner's order
    missing: list[Path]  # as the owner named them: vanished, unreadable, or left out whole
    only_named: dict[Path, list[Why]]  # files that are shown only because they are shares, and the rules that lifts
    home_links: dict[Path, Path]  # a link directly in home or ~/.config -> the real path in the view that it leads to
    entries: Callable[[], Iterator[Entry]]  # sorted, with one entry for a folder that is left out whole
    suggestions: Callable[[], list[Path]]  # unshared folders into which several left-out links lead
    excerpts: Callable[[str], list[Excerpt]]  # for a question, best first. None are found unless the spec asked

    def place(self, real: Path) -> Path:
        return self.root / real.relative_to("/")

    @property
    def copies(self) -> dict[Path, Path]:
        """Each share's real path, and where it is kept."""
        return {share: self.place(share) for share in self.shares}


class TooLarge(Failure):
    """The shares are past one of the view's limits."""


class CannotWrite(Failure):
    """The view's folder is full or read-only."""


class LeftOut(Exception):
    """Leaves out the file or folder that is being looked at."""

    def __init__(self, why: Why) -> None:
        self.why = why
