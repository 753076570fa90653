"""Reads the user's questions: a line each from a pipe, and at a terminal whatever is typed or pasted before Enter.

A terminal's own line editing cuts a long line short, and makes a line of each part of a paste, so it is turned off.
"""

import asyncio
import codecs
import os
import re
import signal
import sys
import termios
import threading
import unicodedata
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Final

from mockdiscord.demo.terminal import inert, is_capable, write

_KEY: Final = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|.", re.DOTALL)
_PASTE_START: Final = "\x1b[200~"
_PASTE_END: Final = "\x1b[201~"
_END_OF_INPUT: Final = "\x04"
# What Backspace, Ctrl-W and Ctrl-U take off the end of the text.
_ERASES: Final = {"\x7f": r".\Z", "\b": r".\Z", "\x17": r"(?<!\S)\S* *\Z", "\x15": r"(?m)^.*\Z"}
_PAUSE_SECONDS: Final = 0.03  # where a terminal does not mark a paste, keys that come closer than this are one


@contextmanager
def reader() -> Iterator[Callable[[str], Awaitable[str | None]]]:
    """Gives a function that shows a prompt, and returns a question, or None at the end of input."""
    if not (sys.stdin and sys.stdin.isatty()):
        yield _read_line
        return
    descriptor, loop = sys.stdin.fileno(), asyncio.get_running_loop()
    before, settings = termios.tcgetattr(descriptor), termios.tcgetattr(descriptor)
    settings[0] &= ~termios.ICRNL
    settings[3] &= ~(termios.ICANON | termios.ECHO)
    settings[6][termios.VMIN], settings[6][termios.VTIME] = 1, 0

    def take_over() -> None:
        termios.tcsetattr(descriptor, termios.TCSANOW, settings)
        _mark_pastes(on=True)

    take_over()  # between prompts too, so that a paste that comes early is whole
    loop.add_signal_handler(signal.SIGCONT, take_over)  # after Ctrl-Z, the shell has put its own settings back
    try:
        yield _Keyboard(descriptor).read_question
    finally:
        loop.remove_signal_handler(signal.SIGCONT)
        with suppress(termios.error, OSError):  # the terminal may have closed
            termios.tcsetattr(descriptor, termios.TCSAFLUSH, before)  # unread input must not reach the shell
            _mark_pastes(on=False)


class _Keyboard:
    """A terminal that passes each key on at once, and shows none by itself."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._keys: deque[str] = deque()

    async def read_question(self, prompt: str) -> str | None:
        write(prompt)
        text, pasting = "", False
        while self._keys or await self._receive():
            key = self._keys.popleft()
            if key in (_PASTE_START, _PASTE_END):
                pasting = key == _PASTE_START
            elif key == "\n" and not pasting and (not self._keys or self._keys[0] == _END_OF_INPUT):
                write("\n")
                return text
            elif pasting or key in "\t\n" or unicodedata.category(key[0]) != "Cc":
                text += key
                write(inert(key))
            elif key in _ERASES and (erased := re.search(_ERASES[key], text)):
                text = text[: erased.start()]
                write("\b \b" * _columns(inert(erased[0])))
            elif key == _END_OF_INPUT and not text:
                break
        write("\n")
        return None

    async def _receive(self) -> bool:
        """Waits for keys, and takes all that come before a pause. False if the terminal has closed."""
        received = bytearray()
        while chunk := await self._read(_PAUSE_SECONDS if received else None):
            received += chunk
        self._keys += _KEY.findall(re.sub(r"\r\n?", "\n", self._decoder.decode(received)))
        return bool(received) and (bool(self._keys) or await self._receive())

    async def _read(self, seconds: float | None) -> bytes:
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._descriptor, readable.set)
        try:
            await asyncio.wait_for(readable.wait(), seconds)
            return os.read(self._descriptor, 65_536)
        except OSError:  # TimeoutError is one
            return b""
        finally:
            loop.remove_reader(self._descriptor)


def _mark_pastes(*, on: bool) -> None:
    if is_capable():
        write("\x1b[?2004h" if on else "\x1b[?2004l")


def _columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text if not unicodedata.combining(c))


async def _read_line(prompt: str) -> str | None:
    write(prompt)
    result: Future[bytes] = Future()
    result.set_running_or_notify_cancel()
    # Not asyncio's own threads, for which the program would wait on its way out.
    threading.Thread(target=lambda: result.set_result(_read_unbuffered()), daemon=True).start()
    line = await asyncio.wrap_future(result)
    write("\n")
    return line.decode(errors="surrogateescape").rstrip("\r\n") if line else None


def _read_unbuffered() -> bytes:
    """A thread that is blocked in `sys.stdin` holds a lock that Python needs in order to exit."""
    if sys.stdin:
        with suppress(OSError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin:
            return stdin.readline()
    return b""
