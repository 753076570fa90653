"""`config.toml`: which command drafts replies, and how."""

from __future__ import annotations

import difflib
import json
import os
import re
import unicodedata
from configparser import ConfigParser
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Final, get_type_hints

from msgspec import Struct

from parley_cli.base import home, lenient_toml, shell_words
from parley_cli.base.errors import Failure
from parley_cli.base.hosts import Host
from parley_shared import limits
from parley_shared.durations import seconds_in

FILE: Final = "config.toml"
EXAMPLE: Final = 'command = "my-agent --read-only"'
CONFINED_EXAMPLE: Final = f'{EXAMPLE}\nshare = ["~/dotfiles"]\nhosts = ["api.example.com"]'
SANDBOX_KEYS: Final = ("share", "hide", "programs", "hosts", "memory", "max_requests")

_LONGEST_TIMEOUT: Final = 86_400
_LONGEST_ARGUMENT: Final = 131_000  # bytes; Linux starts no program with an argument or a variable of 128 KiB
_LEAST_MEMORY: Final = 16_000_000

_TYPESET: Final = re.compile(r"[“”„‘’\xa0\u2000-\u200b\u202f\u2060\u3000\ufeff]|(?<!\S)[–—](?=\w)")


class BadConfig(Failure):
    """The config is missing, unreadable or wrong."""


class Config(Struct, frozen=True):
    """The owner's validated `config.toml`. Beside each type is the function that reads what they typed."""

    command: Annotated[str, _command]
    context: Annotated[str, _text] = ""
    cwd: Annotated[str, _cwd] = "~"
    timeout: Annotated[float | None, _timeout] = None
    redact: Annotated[bool, _switch] = True
    env: Annotated[dict[str, str], _env] = {}
    sandbox: Annotated[bool, _switch] = True
    share: Annotated[tuple[str, ...] | None, _share] = None  # None: the owner has not chosen yet, and nothing is shared
    hide: Annotated[tuple[str, ...], _hide] = ()
    excerpts: Annotated[bool | None, _switch] = None  # None: for an agent that is known to have no tools
    programs: Annotated[tuple[str, ...], _programs] = ()
    hosts: Annotated[tuple[str, ...] | None, _hosts] = None  # besides its model
    memory: Annotated[int, _memory] = limits.HANDLER_MEMORY
    max_requests: Annotated[int, _max_requests] = limits.MODEL_CALLS

    @property
    def folder(self) -> Path:
        return located(self.cwd)

    @property
    def shared_paths(self) -> list[Path]:
        return [located(typed) for typed in self.share or ()]

    @property
    def program_paths(self) -> list[Path]:
        return [located(typed) for typed in self.programs]

    def check_cwd(self) -> None:
        if not os.path.isdir(self.folder):  # noqa: PTH112 - Path's own raises for a name that is too long
            raise fault(f"`cwd` names {self.folder}, which is not a folder. Correct it, or create the folder.")


def with_tilde(typed: str) -> str:
    """Rewrites a leading `$HOME` as `~`."""
    return re.sub(r"\A\$(?:HOME|\{HOME\})(?=/|\Z)", "~", typed)


def located(typed: str) -> Path:
    return Path.home() / os.path.expanduser(typed)  # noqa: PTH111 - Path's own raises for an unknown user


def path() -> Path:
    return home.folder() / FILE


def exists() -> bool:
    """A broken link counts: it may be to a disk that is not there just now."""
    return os.path.lexists(path())


def fault(words: str) -> BadConfig:
    return BadConfig(f"{path()}: {words}")


def line(key: str, values: list[str]) -> str:
    """A setting as its owner would type it."""
    return f"{key} = {json.dumps(values, ensure_ascii=False)}"


def load() -> Config:
    """Raises BadConfig, naming the key or the line."""
    try:
        return parse(path().read_bytes())
    except FileNotFoundError:
        raise BadConfig(f"There is no {path()}. Create it, with lines such as:\n{CONFINED_EXAMPLE}") from None
    except OSError as error:
        raise BadConfig(str(home.unreadable(error))) from None


def parse(data: bytes) -> Config:
    try:
        config = _settings(lenient_toml.parse(data))
    except ValueError as error:
        raise fault(str(error)) from None
    if not config.sandbox:  # a confined handler whose `cwd` has gone starts in a share
        config.check_cwd()
    return config


def _settings(table: dict[str, Any]) -> Config:
    fields: dict[str, Any] = {}
    for typed, value in table.items():
        key = typed.strip().lower()
        if key not in _READERS:
            raise ValueError(f"unknown key `{typed}`. {_hint(key, value)}")
        try:
            setting = _READERS[key](value)
        except ValueError as error:
            raise ValueError(f"`{typed}` {error}") from None
        if fields.setdefault(key, setting) != setting:
            raise ValueError(f"`{key}` is set twice, in different letter case. Keep one.")
    if "command" not in fields:
        raise ValueError(f"`command` is missing. Add it at the top, as in {EXAMPLE}")
    config = Config(**fields)
    if not config.sandbox and (idle := [f"`{key}`" for key in SANDBOX_KEYS if key in fields]):
        raise ValueError(f"with `sandbox = false`, {' and '.join(idle)} would limit nothing. Remove one or the other.")
    if config.excerpts and not config.sandbox:
        raise ValueError(
            "`excerpts` come from `share`, and with `sandbox = false` there is none. Remove one or the other."
        )
    return config


def _hint(key: str, value: object) -> str:
    if near := difflib.get_close_matches(key, _READERS, n=1):
        return f"Did you mean `{near[0]}`?"
    if isinstance(value, dict):
        return "The only section is [env]: remove this one's heading."
    return f"The keys are {', '.join(_READERS)}. Variables go below a line that says [env]."


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("must be text. Put it in one pair of quotes.")
    if "\0" in value:
        raise ValueError("has a NUL character. Remove it.")
    return value


def _plain(value: object) -> str:
    """A number or a word in one spelling, whether or not it was quoted, and from whichever keyboard."""
    return unicodedata.normalize("NFKC", str(value)).strip().lower()


def _command(value: object) -> str:
    command = _text(value).strip()
    if len(command.encode()) > _LONGEST_ARGUMENT:
        raise ValueError(f"is over the limit of {_LONGEST_ARGUMENT:,} bytes. Put it in a script, and run that.")
    if not command:
        raise ValueError("is empty. Name the agent's command line.")
    if odd := _TYPESET.search(shell_words.QUOTED_OR_COMMENT.sub("_", command)):
        raise ValueError(
            f"has U+{ord(odd[0]):04X} ({unicodedata.name(odd[0]).lower()}), which a shell takes as part of a word. "
            "Retype it as a plain quote, space or hyphen, or if you meant it, put it in quotes."
        )
    return command


def _cwd(value: object) -> str:
    return with_tilde(_text(value).strip()) or "~"


def _texts(value: object, example: str) -> list[str]:
    """A lone string counts as a list of one."""
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) and item.strip() for item in items):
        raise ValueError(f'must be a list of quoted entries, none of them empty, as in ["{example}"], or [] for none.')
    return [_text(item).strip() for item in items]


def _share(value: object) -> tuple[str, ...]:
    return tuple(map(_cwd, _texts(value, "~/dotfiles")))


def _programs(value: object) -> tuple[str, ...]:
    return tuple(map(_cwd, _texts(value, "~/tools/my-agent")))


def _hide(value: object) -> tuple[str, ...]:
    return tuple(_texts(value, "*.sqlite"))


def _memory(value: object) -> int:
    size = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) *(?:([kmgt])(i?))?b?", _plain(value))
    unit = (1_024 if size[3] else 1_000) ** (" kmgt".index(size[2] or " ")) if size else 0
    if not size or Decimal(size[1]) * unit < _LEAST_MEMORY:
        raise ValueError('must be a size with its unit, of at least 16 MB. Write it as "8 GB" or "500 MB".')
    return int(Decimal(size[1]) * unit)


def _max_requests(value: object) -> int:
    typed = re.fullmatch(r"([0-9]{1,9})(\.0+)?", _plain(value))
    if not typed or not 1 <= int(typed[1]) <= limits.MOST_MODEL_CALLS:
        raise ValueError(f"must be a whole number from 1 to {limits.MOST_MODEL_CALLS}, as in {limits.MODEL_CALLS}.")
    return int(typed[1])


def _hosts(value: object) -> tuple[str, ...]:
    hosts = _texts(value, "api.example.com")
    for host in hosts:
        try:
            Host.parse(host)
        except ValueError:
            raise ValueError(
                f'holds "{host}", which is not a host. Write one name or address, with no scheme, path or wildcard, '
                'and its port unless that is 443: "api.example.com" or "127.0.0.1:11434".'
            ) from None
    return tuple(hosts)


def _timeout(value: object) -> float:
    seconds = float(value) if isinstance(value, Decimal) else seconds_in(_plain(value)) or 0
    if not 0 < seconds <= _LONGEST_TIMEOUT:
        raise ValueError('must be more than 0 and at most a day. Write it as 90, "90s" or "5m", or leave it out.')
    return seconds


def _switch(value: object) -> bool:
    if (switch := ConfigParser.BOOLEAN_STATES.get(_plain(value))) is None:
        raise ValueError("is neither on nor off. Write true or false.")
    return switch


def _env(table: object) -> dict[str, str]:
    if not isinstance(table, dict):
        raise ValueError('must be a section. Write [env] on a line of its own, and NAME = "value" lines below it.')
    return {name: _variable(name, value) for name, value in table.items()}


def _variable(name: str, value: object) -> str:
    is_variable = name.isupper() or (name.lower() == "hosts" and isinstance(value, str))  # as older configs may have
    if name.lower() in _READERS and not is_variable:
        raise ValueError(f"holds `{name}`, which is a setting and not a variable. Move that line above [env].")
    if not re.fullmatch(r"[^=\x00]+", name):
        raise ValueError(f"holds `{name}`, which cannot name a variable. Use letters, digits and underscores.")
    if isinstance(value, int | Decimal):
        return str(value).lower()  # true and false as well
    if not isinstance(value, str) or "\0" in value:
        raise ValueError(f"holds `{name}`, whose value is not plain text. Put it in one pair of quotes.")
    if len(f"{name}={value}".encode()) > _LONGEST_ARGUMENT:
        raise ValueError(f"holds `{name}`, which is over the limit of {_LONGEST_ARGUMENT:,} bytes. Shorten it.")
    if re.search(rf"\$\{{?{re.escape(name)}\b", value):
        raise ValueError(f"sets `{name}` from ${name}, but nothing is expanded there. Write the value out in full.")
    return value


_READERS: Final = {key: hint.__metadata__[0] for key, hint in get_type_hints(Config, include_extras=True).items()}
