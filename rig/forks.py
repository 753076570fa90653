"""Starts `python -m PACKAGE` by forking a process that has already imported the package.

Imports are most of what a short test costs. Each child has its own environment, folder, session and pipes.
The server is this file, run by the child's Python, so it needs the standard library alone.
"""

import atexit
import fcntl
import functools
import gc
import importlib
import io
import json
import os
import pkgutil
import runpy
import select
import socket
import subprocess
import sys
import termios
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

_READ_AS_PYTHON_STARTS: Final = ("PYTHON", "LANG", "LC_", "LD_", "NSS_", "TZ")
_IMPORTED_ON_FIRST_USE: Final = ("httpcore", "anyio._backends._asyncio")
# These hold a window, a microphone or a model, and start threads, which a fork would lose.
_NEVER_PRELOADED: Final = ("duma.desktop.", "duma.voice.")
_LONGEST_REQUEST: Final = 2**20


def can_start(command: Sequence[str | Path], env: Mapping[str, str]) -> bool:
    """Never on a Mac, whose system libraries do not survive a fork, nor where a test changes how Python loads code."""
    ordinary = not any(name.startswith("PYTHON") for name in env)
    return sys.platform == "linux" and list(command[1:2]) == ["-m"] and ordinary


class Fork:
    """As much of `subprocess.Popen` as the tests use. Each stream is a new pipe, unless its descriptor is given."""

    def __init__(
        self, command: Sequence[str | Path], env: Mapping[str, str], cwd: Path | None, streams: Sequence[int] = ()
    ) -> None:
        self.args = python, _, package, *arguments = [str(word) for word in command]
        at_start = frozenset(item for item in env.items() if item[0].startswith(_READ_AS_PYTHON_STARTS))
        (given, stdin), *outputs = (os.pipe() for _ in range(4))
        theirs = [given, *(write for _, write in outputs)]
        request = json.dumps([arguments, env, str(cwd or Path.cwd())]).encode()
        socket.send_fds(_server(python, package, at_start)[1], [request], [*(streams or theirs[:3]), theirs[3]])
        for descriptor in theirs:
            os.close(descriptor)
        self.stdin = os.fdopen(stdin, "wb")
        self.stdout, self.stderr, self._news = (os.fdopen(read, "rb") for read, _ in outputs)
        self.pid = int(self._news.readline())
        self._status: int | None = None
        self._waiter = threading.Thread(target=self._await_status, daemon=True)
        self._waiter.start()

    def poll(self) -> int | None:
        return self._status

    def wait(self, timeout: float | None = None) -> int:
        self._waiter.join(timeout)
        if self._status is None:
            raise subprocess.TimeoutExpired(self.args, timeout or 0)
        return self._status

    def send_signal(self, number: int) -> None:
        if self._status is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def _await_status(self) -> None:
        with self._news:
            self._status = int(self._news.readline())


@functools.cache
def _server(
    python: str, package: str, env: frozenset[tuple[str, str]]
) -> tuple[subprocess.Popen[bytes], socket.socket]:
    """It exits when this process does. Its streams are pipes, so that Python sets them up as a child's should be."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    pipe, descriptor = subprocess.PIPE, theirs.fileno()
    with theirs:
        command = [python, "-P", __file__, package, str(descriptor)]
        server = subprocess.Popen(
            command, env=dict(env), stdin=pipe, stdout=pipe, stderr=pipe, pass_fds=[descriptor], start_new_session=True
        )
    return server, ours


def _preload(package: str) -> None:
    modules = [
        module.name for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
    ]
    for name in (*modules, *_IMPORTED_ON_FIRST_USE):
        if not name.endswith("__main__") and not name.startswith(_NEVER_PRELOADED):
            with suppress(ImportError):  # an extra that is not installed
                importlib.import_module(name)
    gc.freeze()  # or the collector would make each child copy all of this memory


def _serve(requests: socket.socket) -> tuple[bytes, list[int]]:
    """Tells each client its child's pid, and later its status. Returns only in a child: its request and streams."""
    news_of: dict[int, int] = {}  # by a descriptor that is readable once the child has exited
    pid_of: dict[int, int] = {}
    while True:
        ready = select.select([requests.fileno(), *news_of], [], [])[0][-1]
        if ready in news_of:
            status = os.waitstatus_to_exitcode(os.waitpid(pid_of.pop(ready), 0)[1])
            os.write(news_of[ready], b"%d\n" % status)
            os.close(news_of.pop(ready))
            os.close(ready)
            continue
        request, descriptors, _, _ = socket.recv_fds(requests, _LONGEST_REQUEST, 4)
        if not request:
            sys.exit()
        *streams, news = descriptors
        if not (child := os.fork()):
            for descriptor in (requests.detach(), news, *news_of, *news_of.values()):
                os.close(descriptor)
            return request, streams
        exited = os.pidfd_open(child)
        news_of[exited], pid_of[exited] = news, child
        os.write(news, b"%d\n" % child)
        for descriptor in streams:
            os.close(descriptor)


def _exit_without_unloading(statuses: list[object]) -> None:
    """Unloading modules writes to all the memory that is shared with the server, which takes longer than a command."""
    match statuses:
        case [int(status)]:
            gc.collect()  # so that an error in a finalizer still shows
            sys.stdout.flush()
            os._exit(status)


def _main(package: str, descriptor: str) -> None:
    statuses: list[object] = []
    atexit.register(_exit_without_unloading, statuses)  # the first to be registered is the last to run
    _preload(package)
    request, streams = _serve(socket.socket(fileno=int(descriptor)))
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    if os.isatty(0) and isinstance(sys.stdout, io.TextIOWrapper):
        fcntl.ioctl(0, termios.TIOCSCTTY)
        sys.stdout.reconfigure(line_buffering=True)
    sys.argv[1:], env, cwd = json.loads(request)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    try:
        runpy.run_module(package, run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        statuses.append(ending.code)
        raise


if __name__ == "__main__":
    _main(*sys.argv[1:])
