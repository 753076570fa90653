"""The demo's own lines, and its prompt."""

import asyncio
import os
import sys
import threading
import unicodedata
from concurrent.futures import Future
from contextlib import suppress


def inert(text: str) -> str:
    """With control characters spelt out, since an agent's words must not act on a terminal."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in {"Cc", "Cs"} and c not in "\t\n" else c for c in text)


def say(text: str) -> None:
    _write(f"{inert(text)}\n")


def heading(text: str) -> None:
    styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    _write(f"\n\x1b[1m{inert(text)}\x1b[0m\n" if styled else f"\n{inert(text)}\n")


def step(command: str, result: str) -> None:
    say(f"  {command:22} {result}")


def quote(text: str) -> None:
    for line in text.rstrip("\n").split("\n"):
        say(f"  | {line}")


async def read_line(prompt: str) -> str | None:
    """None at the end of input."""
    _write(prompt)
    result: Future[bytes] = Future()
    result.set_running_or_notify_cancel()
    # Not asyncio's own threads, for which the program would wait on its way out.
    threading.Thread(target=lambda: result.set_result(_read_unbuffered()), daemon=True).start()
    line = await asyncio.wrap_future(result)
    if not (line.endswith(b"\n") and sys.stdin.isatty()):
        _write("\n")
    return line.decode(errors="surrogateescape").rstrip("\r\n") if line else None


def _read_unbuffered() -> bytes:
    """A thread that is blocked in `sys.stdin` holds a lock that Python needs in order to exit."""
    if sys.stdin:
        with suppress(OSError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin:
            return stdin.readline()
    return b""


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding, errors="replace"))
    sys.stdout.buffer.flush()
