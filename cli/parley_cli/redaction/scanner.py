r"""Runs the rules over a text, quickly and in linear time.

RE2 reads the text once and names the rules that may match, which for most files is none. It then leads each of those to
its candidates, where Python's `re` decides. A rule is compiled when it is first needed.

A contact can steer what an agent prints, so every rule must also be linear under `re`, on any text. Each repeat in this
package is therefore one of three kinds, and a new one must be too:

- Bounded, as in `{0,40}`: an attempt costs a constant.
- Last: once it has reached its minimum the match cannot fail, and the search resumes after it.
- Fenced: it cannot run over another place where its own pattern starts (`[^\s/]` after `://`), or over more than a
  few, so each character is read a few times at most.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Final, NamedTuple

import re2

from parley_cli.redaction.prefilter import widened

# To find one candidate, RE2 may read to the end of the text. After this many, `re` searches the rest by itself.
_MOST_CANDIDATES: Final = 100

# Before Python 3.11.5 (Debian 12 has 3.11.2), a possessive repeat of a group carries on from wherever its last try
# failed, so rules miss secrets. A last alternative that fails at once puts the position back.
_END_OF_POSSESSIVE_GROUP: Final = re.compile(rb"(?<!\\)(?=\)(?:[*+?]|\{[\d,]+\})\+)")


def _options(megabytes: int) -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # one byte is one character, as for `re`
    options.never_capture = True
    options.log_errors = False
    options.max_mem = megabytes << 20
    return options


class Find(NamedTuple):
    """Where a secret is."""

    start: int
    end: int
    kind: str


class Rule:
    """A pattern that finds its group `secret`, or else its whole match."""

    def __init__(self, kind: str, pattern: str) -> None:
        self.kind = kind
        self.pattern = pattern.encode()
        self.prefilter = widened(pattern).encode()

    @cached_property
    def exact(self) -> re.Pattern[bytes]:
        return re.compile(_END_OF_POSSESSIVE_GROUP.sub(b"|(?!)", self.pattern))

    @cached_property
    def _candidates(self) -> Any:
        return re2.compile(self.prefilter, _options(megabytes=2))

    def matches(self, data: bytes) -> Iterator[re.Match[bytes]]:
        """The same as `exact.finditer(data)`."""
        position = 0
        for _ in range(_MOST_CANDIDATES):
            if not (candidate := self._candidates.search(data, position)):
                return
            if match := self.exact.match(data, candidate.start()):
                yield match
            position = match.end() if match else candidate.start() + 1
        yield from self.exact.finditer(data, position)


class Scanner:
    """A list of rules, each a kind and a pattern."""

    def __init__(self, rules: Iterable[tuple[str, str]]) -> None:
        self.rules = [Rule(kind, pattern) for kind, pattern in rules]
        self._prefilters = re2.Set.SearchSet(_options(megabytes=16))
        for rule in self.rules:
            self._prefilters.Add(rule.prefilter)
        # RE2 reports a failed scan as no match. This pattern always matches, which tells the two apart.
        self._prefilters.Add(b"^")
        self._prefilters.Compile()

    def possible_rules(self, data: bytes) -> list[Rule]:
        indexes = self._prefilters.Match(data)
        return [self.rules[index] for index in sorted(indexes)[:-1]] if indexes else self.rules

    def finds(self, data: bytes) -> Iterator[Find]:
        """Rule by rule, in their order."""
        for rule in self.possible_rules(data):
            for match in rule.matches(data):
                group = rule.exact.groupindex.get("secret", 0)
                if match[group]:
                    yield Find(*match.span(group), rule.kind)
