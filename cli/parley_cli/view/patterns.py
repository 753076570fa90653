"""Lists of patterns in .gitignore's syntax. pathspec translates them, and RE2 runs them, so none can be slow."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from typing import Final

import re2
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from parley_cli.view.model import LeftOut, Why

# To macOS, é is the same name whether it is one character or two, and git there uses the first form.
COMPOSES = sys.platform == "darwin"

# pathspec lets a pattern match all that is below a folder too. Git asks about each name in turn, which differs once `!`
# is used. So every pattern and path ends in a mark that no name can hold, and only the path's last name can match.
_FOLDER: Final = b"\0d"
_FILE: Final = b"\0f"
_EITHER: Final = b"\0?"

# All but unescaped spaces at the end. With a possessive repeat, Python before 3.11.5 would keep those too.
_LINE: Final = re.compile(rb"(?:\\.|[^\\ ]| ++(?!\Z))*\\?", re.DOTALL)
_STARS: Final = re.compile(rb"(?<![^/])\*{3,}(?![^/])")
_ESCAPE_OR_SET: Final = re.compile(rb"\\.|\[([!^]?+)(\]?+(?:\[:[a-z]+:\]|\\.|[^\]])*+)(\])?", re.DOTALL)
_MEMBER: Final = re.compile(rb"(\[:[a-z]+:\])|\\?(.)(?:-\\?(.))?", re.DOTALL)


class Patterns:
    """One file's patterns, which speak of paths below `base`. They are compiled when they are first needed."""

    def __init__(self, base: bytes, lines: Iterable[bytes], *, any_case: bool) -> None:
        self.base = base.rstrip(b"/") + b"/"
        self.lines = tuple(lines)
        self.any_case = any_case

    def __repr__(self) -> str:
        return repr((self.base, self.lines, self.any_case))

    def verdict(self, path: bytes, is_folder: bool) -> bool | None:
        """True if the last pattern to match is a plain one, False if it starts with `!`, and None if none matches."""
        expressions, verdicts = self._compiled
        matches = expressions.Match(composed(path[len(self.base) :]) + (_FOLDER if is_folder else _FILE))
        if not matches:
            raise LeftOut(Why.NO_RULES)
        return verdicts[int(max(matches))]

    @cached_property
    def _compiled(self) -> tuple[re2.Set, list[bool | None]]:
        expressions = re2.Set.FullMatchSet(_options(self.any_case))
        expressions.Add(b".*")  # RE2 reports a lack of memory as no match. With this, the two can be told apart
        verdicts: list[bool | None] = [None]
        try:
            for line in self.lines:
                if translated := _translate(composed(line)):
                    expressions.Add(translated[0])
                    verdicts.append(translated[1])
            expressions.Compile()
        except re2.error:
            raise LeftOut(Why.NO_RULES) from None
        return expressions, verdicts


class OwnPatterns(Patterns):
    """A repository's own list, as in `info/exclude`. Its `!` undoes nothing that another repository says."""

    def verdict(self, path: bytes, is_folder: bool) -> bool | None:
        return super().verdict(path, is_folder) or None


def matches(lists: Iterable[Patterns], path: bytes, is_folder: bool) -> bool:
    """The first list that has a verdict decides."""
    for patterns in lists:
        if (verdict := patterns.verdict(path, is_folder)) is not None:
            return verdict
    return False


def composed(name: bytes) -> bytes:
    if not COMPOSES or name.isascii():
        return name
    return unicodedata.normalize("NFC", name.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def lines_of(content: bytes) -> list[bytes]:
    lines = content.removeprefix(b"\xef\xbb\xbf").split(b"\n")
    return [line.removesuffix(b"\r").partition(b"\0")[0] for line in lines if line.strip() and line[:1] != b"#"]


def check(pattern: str) -> None:
    if "\n" in pattern or "\0" in pattern:
        raise ValueError("it must be one line: give each pattern as an item of the list")
    if pattern.startswith("#"):
        raise ValueError("a leading # makes it a comment: write \\# for the character")
    if pattern.startswith("~/") or {".", ".."} & set(pattern.removeprefix("!").split("/")):
        raise ValueError("it must start from a share's root, with no ~, . or .. in it, as in /notes/private")
    if not _translate(os.fsencode(pattern)):
        raise ValueError("it matches nothing: it is empty, has an unclosed [, or ends in a backslash")


def _translate(line: bytes) -> tuple[bytes, bool] | None:
    """An expression, and whether the pattern is a plain one. None for a line that git would never match."""
    line = match[0] if (match := _LINE.match(line)) else line
    glob = line.removesuffix(b"/")
    if glob in (b"", b"!") or (len(glob) - len(glob.rstrip(b"\\"))) % 2:
        return None
    negation, glob = (b"!", glob[1:]) if glob.startswith(b"!") else (b"", glob)
    if b"/" in glob:  # it is anchored, even by a slash in a set
        glob = b"/" + glob.removeprefix(b"/")
    if not negation:  # Against its own manual, git has long let `name**/file` reach any depth.
        glob = re.sub(rb"\A([^*?[\\]*[^*?[\\/])\*\*+/", rb"\1*/**/", glob)
    try:
        glob = _ESCAPE_OR_SET.sub(_spelt_out, _STARS.sub(b"**", glob))
        glob += (b"/*" if glob.endswith(b"/**") else b"") + (_FOLDER if line.endswith(b"/") else _EITHER)
        expression, _ = GitIgnoreSpecPattern.pattern_to_regex(negation + glob)
    except (ValueError, re2.error):
        return None
    return (expression, not negation) if expression else None


def _spelt_out(match: re.Match[bytes]) -> bytes:
    """A set as a plain list of bytes. pathspec misreads escapes, named classes and backward ranges in one."""
    negated, inside, closed = match.groups()
    if inside is None:
        return match[0]
    if not closed:
        raise ValueError
    members = set[int]()
    for named, first, last in _MEMBER.findall(inside):
        if named:
            members.update(b"".join(re2.compile(b"[%s]" % named, _options(False)).findall(bytes(range(128)))))
        else:
            members.update(first, range(first[0], (last or first)[0] + 1))
    listed = bytes(sorted((set(range(1, 256)) - members if negated else members) - set(b"/")))
    # A `]` must come first and a `-` last. NUL, which no name holds, keeps `!` and `^` from coming first.
    ordered = b"]" * (b"]" in listed) + b"\0" + listed.translate(None, b"]-") + b"-" * (b"-" in listed)
    return b"[%s]" % ordered


def _options(any_case: bool) -> re2.Options:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.case_sensitive = not any_case
    options.dot_nl = True
    options.log_errors = False
    options.max_mem = 64 << 20
    return options
