"""The rotating log. The service and any `parley listen` share it, so no writer keeps it open."""

import fcntl
import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Final

from parley_cli.base import home, terminal

ROTATE_AT_BYTES: Final = 1_000_000
_FOLLOW_SECONDS: Final = 0.2


def path() -> Path:
    return home.folder() / "responder.log"


def _older() -> Path:
    return home.folder() / "responder.log.1"


def start_logging(*, service: bool) -> None:
    logger = logging.getLogger("parley_cli")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Writer("service" if service else "listen"))
    logging.getLogger("websockets.client").disabled = True  # it logs frames, and tracebacks for lost links


class _Writer(logging.Handler):
    """Writes each record to the log, and that of a `parley listen` to its terminal too."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self._kind = kind

    def emit(self, record: logging.LogRecord) -> None:
        now, text = time.strftime("%Y-%m-%d %H:%M:%S"), terminal.inert(record.getMessage()).replace("\n", "\n    ")
        with suppress(OSError):  # a full disk is no reason to stop answering
            append(f"{now} [{self._kind}] {text}")
        if self._kind == "listen":
            with suppress(OSError):  # nor is a closed pipe
                print(now, text, file=sys.stderr)


def append(text: str) -> None:
    """Raises OSError."""
    with open(path(), "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(f"{text}\n".encode(errors="backslashreplace"))
        if file.tell() >= ROTATE_AT_BYTES:
            fcntl.flock(file, fcntl.LOCK_EX)
            if _is_current(file):  # or else another writer has just rotated it
                path().replace(_older())


def tail(count: int, *, follow: bool = False) -> Iterator[str]:
    """The last lines; and with `follow`, each new one for ever, across rotations."""
    try:
        file = _open(path())
        with _open(_older()) as older:
            earlier = _unread_lines(older) + _unread_lines(file)
        yield from earlier[max(0, len(earlier) - count) :]
        while follow:
            time.sleep(_FOLLOW_SECONDS)
            rotated = not _is_current(file)
            yield from _unread_lines(file)
            if rotated:
                file.close()
                file = _open(path())
        file.close()
    except OSError as error:
        raise home.unreadable(error) from None


def _open(log: Path) -> BinaryIO:
    """One that is missing reads as empty."""
    with suppress(FileNotFoundError):
        return log.open("rb")
    return Path(os.devnull).open("rb")


def _unread_lines(file: BinaryIO) -> list[str]:
    return [line.decode(errors="replace").removesuffix("\n") for line in file]


def _is_current(file: BinaryIO) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(file.fileno()), path().stat())
    return False
