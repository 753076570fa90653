"""`config.toml`: which command drafts replies, and how."""

import codecs
import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Final

import msgspec
from msgspec import Meta, Struct

from parley_cli import home
from parley_cli.errors import Failure

FILE: Final = "config.toml"

_NoNul = Annotated[str, Meta(pattern=r"\A[^\x00]*\Z")]


class Config(Struct, frozen=True):
    command: _NoNul
    context: str = ""
    cwd: _NoNul = "~"
    timeout: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    redact: bool = True
    env: dict[Annotated[str, Meta(pattern=r"\A[^=\x00]+\Z")], _NoNul] = {}

    @property
    def folder(self) -> Path:
        return Path.home() / os.path.expanduser(self.cwd)  # noqa: PTH111 - Path's own raises for an unknown user


def path() -> Path:
    return home.folder() / FILE


def load() -> Config:
    """Raises Failure, naming the key or the line."""
    try:
        return _parse(path().read_bytes())
    except FileNotFoundError:
        raise Failure(
            f'There is no {path()}. Create it, with a line such as: command = "my-agent --read-only"'
        ) from None
    except OSError as error:
        raise Failure(f"Cannot read {path()}: {error.strerror}.") from None
    except ValueError as error:
        raise Failure(f"{path()}: {error}") from None


def _parse(data: bytes) -> Config:
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    table = tomllib.loads(data.decode("utf-16" if utf16 else "utf-8-sig"))
    _check_keys(table)
    config = msgspec.convert(table, Config)
    if not config.command.strip():
        raise ValueError("`command` is empty. Name the agent's command line.")
    if not config.folder.is_dir():
        raise ValueError(f"`cwd` names {config.folder}, which is not a folder.")
    return config


def _check_keys(table: dict[str, Any]) -> None:
    for key in table.keys() - Config.__struct_fields__:
        near = difflib.get_close_matches(key.lower(), Config.__struct_fields__, n=1)
        hint = f"Did you mean `{near[0]}`?" if near else f"The keys are {', '.join(Config.__struct_fields__)}."
        raise ValueError(f"unknown key `{key}`. {hint}")
