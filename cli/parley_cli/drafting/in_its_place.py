"""Runs another command where the handler would run: for `parley sandbox`, and to try the sandbox by itself."""

import asyncio
import os
import signal
import termios
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Final

from parley_cli.base.errors import Failure
from parley_cli.config import Config
from parley_cli.drafting import process
from parley_cli.drafting.obstacles import HandlerFailed
from parley_cli.view import View

_STREAMS: Final = ("stdin", "stdout", "stderr")


def check_sandbox(config: Config, shown: View) -> None:
    """Sets the handler's sandbox up and runs its self-test, but starts no handler. Raises Failure."""
    asyncio.run(_run(config, shown, "exit", {}))


async def run_attached(config: Config, shown: View, command: str) -> int:
    """On our own input and output. Gives the command's exit status."""
    with _streams() as streams:
        return await _run(config, shown, command, streams)


async def _run(config: Config, shown: View, command: str, streams: dict[str, Any]) -> int:
    running = process.Process()
    try:
        await process.run_confined(running, config, shown, command, **streams)
    except HandlerFailed as failed:
        raise Failure(f"The command {failed}") from None
    return running.transport.get_returncode() or 0


@contextmanager
def _streams() -> Iterator[dict[str, int | None]]:
    """At a terminal the command gets one of its own, so that Ctrl-C acts inside, and it cannot type into ours."""
    if not (os.isatty(0) and os.isatty(1)):
        yield dict.fromkeys(_STREAMS)
        return
    loop, settings = asyncio.get_running_loop(), termios.tcgetattr(0)
    with ExitStack() as stack:
        ours, theirs = os.openpty()
        for end in (ours, theirs):
            stack.callback(os.close, end)

        def resize() -> None:
            termios.tcsetwinsize(ours, termios.tcgetwinsize(0))

        def copy(source: int, sink: int) -> bool:
            with suppress(OSError):
                if data := os.read(source, 1_024):
                    return bool(os.write(sink, data))
                loop.remove_reader(source)
            return False

        termios.tcsetattr(theirs, termios.TCSANOW, settings)
        os.set_blocking(ours, False)
        resize()
        loop.add_signal_handler(signal.SIGWINCH, resize)
        stack.callback(loop.remove_signal_handler, signal.SIGWINCH)
        tty.setraw(0, termios.TCSANOW)
        stack.callback(termios.tcsetattr, 0, termios.TCSADRAIN, settings)
        for source, sink in ((0, ours), (ours, 1)):
            loop.add_reader(source, copy, source, sink)
            stack.callback(loop.remove_reader, source)
        try:
            yield {name: theirs if os.isatty(number) else None for number, name in enumerate(_STREAMS)}
        finally:
            while copy(ours, 1):  # its last words
                pass
