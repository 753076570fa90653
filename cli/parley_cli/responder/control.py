"""How commands on this machine talk to its responders: each answers on a Unix socket of its own.

A responder is running only while its socket takes connections, so nothing that a crash leaves behind can mislead.
A request is one word on a line, and the reply is JSON. No request carries text for the handler.
"""

import asyncio
import errno
import logging
import os
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, chdir, contextmanager, suppress
from pathlib import Path
from typing import Final, TypeVar

import msgspec
from msgspec import Struct

from parley_cli.base import environment, home
from parley_cli.base.errors import Failure
from parley_cli.drafting import handler_check
from parley_cli.responder.connection import Connection
from parley_shared import __version__

log = logging.getLogger(__name__)

T = TypeVar("T")

NOT_RESPONDING: Final = "not responding"  # a presence that a responder cannot report for itself
_LONGEST_ADDRESS: Final = 100  # bytes; macOS allows 103, and Linux 107


class Responder(Struct, frozen=True):
    """What a responder running on this machine reports about itself."""

    pid: int
    service: bool
    presence: str
    version: str | None = None
    offered_version: str | None = None  # of the client that its relay serves


def responders(*, service_only: bool = False) -> list[Responder]:
    """Those that are running with this PARLEY_HOME, the service first."""
    found, paths = [], []
    with suppress(OSError):
        paths = sorted(_folder().glob(f"{'service' if service_only else '*'}-[0-9]*.sock"), reverse=True)
    for path in paths:
        try:
            found.append(_request(path, "state", Responder))
        except (TimeoutError, BlockingIOError):  # suspended, as by Ctrl-Z
            kind, _, pid = path.stem.partition("-")
            found.append(Responder(int(pid), kind == "service", NOT_RESPONDING))
        except (OSError, msgspec.DecodeError):
            continue
    return found


def try_handler_in(responder: Responder, seconds: float) -> str | None:
    """Has that process try the handler, in its own environment. Gives what went wrong, if anything."""
    try:
        problems = _request(_path(responder.pid, responder.service), "rehearse", list[str], seconds)
    except (OSError, msgspec.DecodeError):
        return "gave no result, because the responder stopped or hung"
    return "\n".join(problems) or None


def announce_pause() -> None:
    """Has each responder look at the pause again. Raises Failure if one is too old to know of pauses."""
    for responder in responders():
        try:
            _request(_path(responder.pid, responder.service), "pause", bool)
        except msgspec.DecodeError:
            raise Failure(
                f"The responder with pid {responder.pid} is an older version, which cannot pause. "
                "Restart it, as `parley install` does for the service."
            ) from None
        except OSError:
            continue  # it has stopped, or is suspended and will read this when it wakes


@asynccontextmanager
async def serving(connection: Connection, on_pause: Callable[[], None], *, service: bool) -> AsyncIterator[None]:
    path, calls = _path(os.getpid(), service), set[asyncio.Task[None]]()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        state = Responder(os.getpid(), service, connection.presence, __version__, connection.offered_version)
        call = asyncio.create_task(_answer(reader, writer, state, on_pause))
        calls.add(call)
        call.add_done_callback(calls.discard)
        call.add_done_callback(lambda _: writer.close())

    server = None
    try:
        server = await asyncio.start_unix_server(accept, sock=_listen_at(path))
    except OSError as error:
        log.warning("Cannot open %s (%s), so `parley status` will not see this responder.", path, error)
    try:
        yield
    finally:
        if server:
            server.close()
            with suppress(OSError):
                path.unlink()
        for call in calls:
            call.cancel()
        await asyncio.gather(*calls, return_exceptions=True)


async def _answer(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, state: Responder, on_pause: Callable[[], None]
) -> None:
    with suppress(OSError, ValueError):  # the caller has gone, or is not Parley
        match await asyncio.wait_for(reader.readline(), environment.timing().request):
            case b"state\n":
                writer.write(msgspec.json.encode(state))
            case b"pause\n":
                on_pause()
                writer.write(b"true")
            case b"rehearse\n":
                trying = asyncio.create_task(handler_check.try_handler())
                hung_up = asyncio.create_task(reader.read(1))
                hung_up.add_done_callback(lambda _: trying.cancel())
                problem = await trying
                writer.write(msgspec.json.encode([problem] if problem else []))


def _listen_at(path: Path) -> socket.socket:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    for other in path.parent.glob("*.sock"):
        with socket.socket(socket.AF_UNIX) as probe, _address_of(other) as address:
            probe.setblocking(False)
            if probe.connect_ex(address) == errno.ECONNREFUSED:  # left behind by a crash
                other.unlink(missing_ok=True)
    # Named only once it listens, or a responder that starts at the same moment could sweep it away.
    unnamed = path.with_suffix(".new")
    unnamed.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with _address_of(unnamed) as address:
        listener.bind(address)
    listener.listen()
    unnamed.replace(path)
    return listener


def _request(path: Path, word: str, into: type[T], seconds: float | None = None) -> T:
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as reply:
        link.settimeout(seconds or environment.timing().acknowledge)
        with _address_of(path) as address:
            link.connect(address)
        link.sendall(f"{word}\n".encode())
        return msgspec.json.decode(reply.read(), type=into)


@contextmanager
def _address_of(path: Path) -> Iterator[str]:
    """A socket whose path is too long for an address can still be named from inside its folder."""
    if len(bytes(path)) <= _LONGEST_ADDRESS:
        yield str(path)
    else:
        with chdir(path.parent):
            yield path.name


def _folder() -> Path:
    return home.folder() / "run"


def _path(pid: int, service: bool) -> Path:
    return _folder() / f"{'service' if service else 'listen'}-{pid}.sock"
