"""Reads `.env` as editors really save it."""

import codecs
import io
from pathlib import Path

from dotenv.parser import parse_stream

from parley_relay.errors import StartupError


def read(path: Path) -> dict[str, str]:
    """Names in capitals. No `$VARIABLE` is expanded, so a secret is taken exactly as written."""
    try:
        data = path.read_bytes()
        utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if utf16 else "utf-8-sig")
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise StartupError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise StartupError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error

    values: dict[str, str] = {}
    for binding in parse_stream(io.StringIO(text, newline=None)):
        source = binding.original.string
        line = binding.original.line + source[: len(source) - len(source.lstrip())].count("\n")
        if binding.error or (binding.key and binding.value is None):
            raise StartupError(f"{path}, line {line}: expected NAME=value, with any quotes closed.")
        if binding.key and binding.value:
            name = binding.key.upper()
            if values.setdefault(name, binding.value) != binding.value:
                raise StartupError(f"{path}, line {line}: {name} is set twice, to different values. Keep one.")
    return values
