"""Printing. Other people's text passes through here, and must never act on a terminal."""

import json
import os
import re
import sys
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from typing import Final, TextIO

import msgspec

from parley_cli.base.errors import Failure

# C0 and C1 controls but for tab and newline, whatever reorders a line, and a path's bytes that are not UTF-8.
_CONTROLS: Final = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\udc80-\udcff]")


def inert(text: str) -> str:
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(text: str = "") -> None:
    """A command's result, for a person."""
    _write_line(sys.stdout, _fitted(inert(text), sys.stdout))


def note(text: str) -> None:
    """Progress or trouble, on standard error."""
    print(_fitted(inert(text), sys.stderr), file=sys.stderr, flush=True)


def is_interactive() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))


def ask(prompt: str) -> str:
    """A line that the person types, trimmed. Empty at the end of input."""
    print(inert(prompt), end="", file=sys.stderr, flush=True)
    line = sys.stdin.buffer.readline() if sys.stdin else b""
    if not (line.endswith(b"\n") and is_interactive()):  # so no terminal has echoed the line's end
        note("")
    return os.fsdecode(line).strip()


def end_line() -> None:
    """After Ctrl-C or Ctrl-D, which a terminal does not follow with a new line."""
    if sys.stderr.isatty():
        note("")


def table(rows: Mapping[str, str]) -> str:
    """Names and their values, in two columns."""
    return "\n".join(f"{name:13}" + value.replace("\n", "\n" + 13 * " ") for name, value in rows.items())


def say_verbatim(text: str, *, to_stderr: bool = False) -> None:
    """Prints a friend's text: byte for byte on a pipe, and with control characters made harmless on a terminal."""
    stream = sys.stderr if to_stderr else sys.stdout
    _write_line(stream, inert(text) if stream and stream.isatty() else text, "utf-8")


def say_json(value: object) -> None:
    """JSON's own escapes keep the text exact, and inert as well."""
    # Not msgspec's encoder, which refuses a path that is not UTF-8.
    text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
    _write_line(sys.stdout, _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text), "utf-8")


def _fitted(text: str, stream: TextIO | None) -> str:
    """On a terminal, breaks sentences between words. Any other line may be a command or a path to copy."""
    width = os.get_terminal_size(stream.fileno()).columns if stream and stream.isatty() else 0
    return "\n".join(
        _wrapped(line, width) if 0 < width < len(line) and line.endswith(".") else line for line in text.split("\n")
    )


def _wrapped(line: str, width: int) -> str:
    """A row of two columns stays in its second, and a `command` stays whole."""
    label = re.match(r".{0,20}  ", line)
    indent = " " * (label.end() if label else 0)
    joined = re.sub(r"`[^`]*`", lambda command: command[0].replace(" ", "\0"), line)  # `inert` has left no NUL
    wrapped = textwrap.fill(joined, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
    return wrapped.replace("\0", " ")


def _write_line(stream: TextIO | None, text: str, encoding: str | None = None) -> None:
    if stream is None:  # closed by the shell
        return
    try:
        stream.flush()
        stream.buffer.write(f"{text}\n".encode(encoding or stream.encoding, "backslashreplace"))
        stream.buffer.flush()
    except BrokenPipeError:
        raise  # the reader has had enough, and Typer exits quietly
    except OSError as error:
        with suppress(OSError):
            stream.close()  # or Python would try the write again as it exits
        raise Failure(f"Cannot write the output: {error.strerror}. Send it somewhere else.") from None
