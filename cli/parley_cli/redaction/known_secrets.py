"""Picks out the values that are secret among a handler's variables and in its agent's login, for `redact`.

Every occurrence of a picked value is redacted, so picking an ordinary word would spoil ordinary drafts.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Final
from urllib.parse import unquote

from parley_cli.redaction import redact

_SECRET_WORDS: Final = ("key", "token", "secret", "password", "passwd", "passphrase", "credential", "cookie")
_SHORT_SECRET_WORDS: Final = frozenset(
    {"pass", "pwd", "pw", "pat", "auth", "authorization", "bearer", "psk", "access", "refresh", "credentials"}
)
# After a secret word, one of these makes the name describe a secret, as in `TOKEN_TYPE` or `API_KEY_HELPER`.
_DESCRIBING_WORDS: Final = frozenset(
    {"type", "mode", "method", "provider", "store", "name", "id", "file", "path", "dir", "url", "uri", "endpoint"}
    | {"helper", "command", "cmd", "env", "var", "ttl", "ms", "expiry", "expires", "at", "limit", "header"}
)

_LONGEST_NAME: Final = 200
_SHORTEST: Final = 6
# What local models' clients are given, because they insist on some key.
_STAND_INS: Final = frozenset({"ollama", "lm-studio", "lmstudio", "not-needed", "unused", "placeholder", "disabled"})

_PATH_OR_URL: Final = re.compile(r"(?:~|\.\.?|/[a-z]{3,}|/Users|/Volumes|/Library)/|[a-z][a-z0-9+.-]*://")
_URL_PASSWORD: Final = re.compile(r"(?:^|://)[^\s/:]*:([^\s/]+)@")
_HEADER: Final = re.compile(r"(?m)^([\w-]+): *(\S.*?)\r?$")
_ASSIGNMENT: Final = re.compile(r"""(?:export +)?([\w.-]+) *= *(?!=|$)(?:"(.*)"|'(.*)'|(\S+))(?:\s+#.*)?""")


def of_variables(env: Mapping[str, str]) -> list[str]:
    """The values that are secret by their name or by their look, and the secrets inside URLs, headers and JSON."""
    return list(dict.fromkeys(secret for name, value in env.items() for secret in _within(name, value)))


def names_in(env: Mapping[str, str]) -> list[str]:
    """The variables that hold one of those."""
    return [name for name, value in env.items() if of_variables({name: value})]


def of_login(content: str) -> list[str]:
    """The secrets in a login file, which is JSON, `KEY=value` lines or a bare token."""
    content = content.removeprefix("\ufeff").strip()
    if content.startswith(("{", "[", '"')):
        return of_variables({"": content})
    found: list[str] = []
    for line in content.splitlines():
        if assignment := _ASSIGNMENT.fullmatch(line.strip()):
            found += _within(assignment[1], assignment[2] or assignment[3] or assignment[4] or "")
        elif len(line.split()) == 1 and not line.startswith(("#", "[")):
            found += _within("token" if line == content and re.search(r"\d|\S{16}", line) else "", line)
    return list(dict.fromkeys(found))


def _within(name: str, value: object) -> Iterator[str]:
    pending = [(name, value)]  # not recursion, as a handler can write its login file
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending += reversed(value.items())
        elif isinstance(value, list):
            pending += ((name, inner) for inner in reversed(value))
        elif isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
            try:
                pending.append((name, json.loads(value)))
            except (ValueError, RecursionError):
                # JSON with comments, or a file caught half written, still holds its secrets in quotes.
                for key, inner in re.findall(r'"([^"\n]*)"\s*:\s*"([^"\n]*)', value):
                    yield from _within_text(key, inner)
                yield from _within_text(name, value.strip())
        elif isinstance(value, str):
            yield from _within_text(name, value.strip())


def _within_text(name: str, text: str) -> Iterator[str]:
    """The text may be one value, or a list of headers."""
    for key, value in [(name, text), *_HEADER.findall(text)]:
        yield from _within_value(key, value)


def _within_value(name: str, value: str) -> Iterator[str]:
    if password := _URL_PASSWORD.search(value):
        yield from (form for form in (password[1], unquote(password[1])) if len(form) >= _SHORTEST)
    value = re.sub(r"(?i)^(?:bearer|basic) +", "", value)
    if len(value) < _SHORTEST or value.lower() in _STAND_INS or _PATH_OR_URL.match(value):
        return
    if _names_a_secret(name) or _looks_secret(value):
        yield value


def _names_a_secret(name: str) -> bool:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name[-_LONGEST_NAME:])]
    if not words or words[-1] in _DESCRIBING_WORDS or "public" in words:
        return False
    return words[-1] in _SHORT_SECRET_WORDS or any(word.endswith(_SECRET_WORDS) for word in words)


def _looks_secret(value: str) -> bool:
    """One word that the rules know, or that has a long run of letters and digits. Models' names have short runs."""
    if not re.fullmatch(r"[\w.+/=~|-]+", value):
        return False
    runs = re.findall(r"[A-Za-z0-9]{20,}", value)
    return redact(value, ()).secrets > 0 or any(not run.isalpha() and not run.isdigit() for run in runs)
