r"""Replaces recognisable secrets in a draft, before it leaves the owner's machine.

A contact can steer what an agent prints, so every pattern must take linear time on any text. Each repeat in
this file is therefore one of three kinds, and a new one must be too:

- Bounded, as in `{0,40}`: an attempt costs a constant.
- Last: once it has reached its minimum the match cannot fail, and the search resumes after it.
- Fenced: it cannot run over another place where its own pattern starts (`[^\s/]` after `://`), or over more than a
  few, so each character is read a few times at most.
"""

import heapq
import re
from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

# Not in the middle of a word, unless that "word" is an escape such as \n or %3D.
_START: Final = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"

_TOKENS: Final = {
    "private key": r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    "AWS key": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])|ABSK[A-Za-z0-9+/=]{100,}",
    "GitHub token": r"gh[pousr]_\w{30,}|github_pat_\w{30,}",
    "GitLab token": r"glpat-[\w.-]{20,}",
    "Anthropic key": r"sk-ant-[\w-]{20,}",
    "OpenAI key": r"sk-(?:proj|svcacct|admin|None)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}",
    "Slack token": r"(?:xox[abceoprs]|xapp)-\d[\w-]{10,}",
    "Discord token": r"[MNO][\w-]{22,27}+\.[\w-]{6}\.[\w-]{27,}",
    "Stripe key": r"[rs]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/=]{24,}",
    "Google key": r"AIza[\w-]{35,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,}|1//0[\w-]{40,}",
    "Parley token": r"parley_(?=[\w-]{0,42}[A-Z])[\w-]{43}(?![\w-])",
    "npm token": r"npm_[A-Za-z0-9]{36,}",
    "PyPI token": r"pypi-AgE[\w-]{50,}",
    "Hugging Face token": r"hf_[A-Za-z0-9]{34,}",
}

_KEY_LABEL: Final = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"

# How the name of a secret setting ends.
_NAME: Final = (
    r"(?:TOKEN|SECRET|PASSWORD|(?<!NO)PASSWD|PASSPHRASE|_PASS|_PWD|_PAT|\b_AUTH|SECRET_KEY_BASE"
    r"|(?:API|ACCESS|ACCOUNT|APP|AUTH|CLUSTER|ENCRYPTION|MASTER|PRIVATE|SECRET)[_-]?KEY)"
)
_ANY_CASE_NAME: Final = rf"""(?i:{_NAME})(?:\\?["']\]?|\*\*|`)?"""

# A value that only says where the secret is, or that there is none, is not one.
_LITERAL: Final = (
    r"(?!(?:Bearer )?\$[\w{(]|%\w{1,64}+%|\{\{|\{\w{1,64}+\}|\{(?:env|file):|<[\w .-]{1,64}+>"
    r"|(?:~|\.\.?|/(?:home|Users|root|etc|opt|run|tmp|usr|var))/|op://"
    r"|(?i:true|false|yes|no|on|off|none|null|nil|[01]|x{3,64}+|\*{3,64}+|[\w-]{0,8}+(?:\.\.\.|…))(?![^\s\"'`,;)])"
    r"|`[\w/~.-]{1,64}+[ `]|[$@#&|;.*?]{1,2}+[\"']?(?!\S)"  # a command's output, or the shell's own punctuation
    r"|(?i:your)[_-]|\[redacted: )"
)
_NOT_CODE: Final = (
    r"(?![=>~]|\$'|\([a-z]{1,20}+ |[A-Za-z_.]{1,64}+[(\[](?:[\"']|\w{0,64}+[)\],])"
    r"|(?:self|this|os|process|env|config|settings|args|vim)\.)"
)
_BARE: Final = r"""[^\s"'`]"""
_BARE_VALUE: Final = rf"{_LITERAL}{_NOT_CODE}(?P<secret>{_BARE}+)"
_OPENING_QUOTE: Final = r"""[\\$]?(?P<quote>"{3}|'{3}|["'])"""
_QUOTED_VALUE: Final = rf"{_OPENING_QUOTE}{_LITERAL}(?![\s),;])(?P<secret>(?:\\.|(?!(?P=quote)).)++)"
_LOOKS_RANDOM: Final = rf"(?={_BARE}{{20}}|(?={_BARE}{{6}}){_BARE}{{0,19}}\d)"

# What is replaced is the group `secret`, or else the whole match. Of two that start together, the first names it.
_PATTERNS: Final = [
    # With no last line, a key runs to the end of the draft. With no key material, its first line is only a mention.
    (
        "private key",
        rf"(?s)-{{4,5}} ?BEGIN {_KEY_LABEL}(?=.{{0,400}}?[A-Za-z0-9+/]{{24}}).*?(?:END {_KEY_LABEL}|\Z)",
    ),
    ("private key", r"Private-Lines: \d{1,3}\s{1,8}(?P<secret>(?s:.)*?)(?=\s{1,8}Private-MAC|\Z)"),
    *((kind, f"{_START}(?:{shape})") for kind, shape in _TOKENS.items()),
    ("JWT", r"(?<![\w-]{3})eyJ[\w-]{8,}+\.[\w-]++\.[\w.-]*[\w-]"),
    ("Slack webhook", r"hooks\.slack\.com/(?:services|workflows|triggers)/(?P<secret>[\w/]{20,})"),
    ("Discord webhook", r"discord(?:app)?\.com/api/(?:v\d\d?/)?webhooks/\d{1,20}/(?P<secret>[\w-]{20,})"),
    ("password", rf"""://[^\s/:"]*+:(?!\d{{1,5}}[?#,')]){_LITERAL}(?P<secret>[^\s/"]+)@(?!sha256:)"""),
    ("password", rf"\bmachine\s++\S++\s++login\s++\S++\s++password\s++{_BARE_VALUE}"),
    ("token", rf"""(?i:authorization["']?: {{0,8}}["']?(?:bearer|basic|token|bot)) {_LOOKS_RANDOM}{_BARE_VALUE}"""),
    # An alias's name is stepped over: its value is a command.
    ("secret", rf"\balias [\w.-]{{1,64}}+=|{_ANY_CASE_NAME}[ \t]*+(?::=|=>|[:=])[ \t]*+{_QUOTED_VALUE}"),
    ("secret", rf"{_NAME}(?:=|[ \t]++[:?]?=[ \t]*+){_BARE_VALUE}"),
    ("secret", rf"""\b(?:set(?: --?\w{{1,9}}){{1,3}}|setenv) "?\w{{0,64}}{_NAME}"? {{1,8}}+["']?{_BARE_VALUE}"""),
    # In lower case, or before a colon, the name may be prose or code. So the value must end its line or look random.
    ("secret", rf"(?m){_ANY_CASE_NAME}[ \t]*+=[ \t]*+(?={_BARE}{{1,19}}+(?<![,;:)])[ \r]{{0,8}}$){_BARE_VALUE}"),
    ("secret", rf"{_ANY_CASE_NAME}[ \t]*+(?:[:?]?=|:-|:(?:\*\*)?[ \t])[ \t]*+(?:(?<= )`)?{_LOOKS_RANDOM}{_BARE_VALUE}"),
]
_RULES: Final = [(kind, re.compile(pattern, re.ASCII)) for kind, pattern in _PATTERNS]


class Redacted(NamedTuple):
    text: str
    secrets: int


class _Find(NamedTuple):
    start: int
    end: int
    kind: str


def redact(text: str, known: Iterable[str] = ()) -> Redacted:
    """Replaces the exact values in `known`, and what the rules find.

    Every search reads the original text, and finds that overlap count as one secret.
    """
    pieces, covered = [], 0
    for find in _finds(text, known):
        if find.start >= covered:
            pieces.append(f"{text[covered : find.start]}[redacted: {find.kind}]")
        covered = max(covered, find.end)
    return Redacted("".join(pieces) + text[covered:], len(pieces))


def kinds(text: str) -> set[str]:
    """The kinds that `redact` would name in its markers."""
    found, covered = set(), 0
    for find in _finds(text):
        if find.start >= covered:
            found.add(find.kind)
        covered = max(covered, find.end)
    return found


def _finds(text: str, known: Iterable[str] = ()) -> Iterator[_Find]:
    """In order of position. Of two that start together a rule's comes first, since it can name the kind."""
    searches = [_matches(kind, rule, text) for kind, rule in _RULES]
    searches += [_occurrences(value, text) for value in set(known) if value.strip()]
    return heapq.merge(*searches, key=lambda find: find.start)


def _occurrences(value: str, text: str) -> Iterator[_Find]:
    start = text.find(value)
    while start >= 0:
        yield _Find(start, start + len(value), "secret")
        start = text.find(value, start + len(value))


def _matches(kind: str, rule: re.Pattern[str], text: str) -> Iterator[_Find]:
    group = rule.groupindex.get("secret", 0)
    for match in rule.finditer(text):
        if match[group]:
            yield _Find(*match.span(group), kind)
