"""Reads answers from a person at a terminal, or from a pipe."""

import getpass
import sys


def interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def read(prompt: str, *, secret: bool = False) -> str | None:
    """None at the end of input."""
    if secret and interactive():
        try:
            return getpass.getpass(prompt)
        except (EOFError, UnicodeError):
            print()
            return None
    print(prompt, end="", flush=True)
    line = sys.stdin.buffer.readline() if sys.stdin else b""
    if not (line and interactive()):
        print()  # no Enter was echoed
    return line.decode(errors="replace") if line else None
