"""Runs the real relay with something done to it from outside: launchers.py TRICK FOLDER serve ..."""

import os
import signal
import sys
import threading
import time
from pathlib import Path

import parley_relay.hosting.server  # noqa: F401  (`main` would import it again after each fork)
from parley_relay.endpoints.presses import Presses
from parley_relay.main import main
from parley_relay.store.asks import AskStore


def program(trick, folder):
    """For `RelayProcess.program`."""
    folder.mkdir(exist_ok=True)
    return [sys.executable, __file__, trick.__name__, str(folder)]


def _die_once(folder, moment):
    """Kills this process, unless some relay has already died at that moment."""
    try:
        (folder / moment).touch(exist_ok=False)
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


def _restart_when_killed():
    """Returns in a child, and in a new one whenever that is killed. Forking is far quicker than starting Python."""
    parent_gone, keep_open = os.pipe()
    while child := os.fork():
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)
    os.close(keep_open)
    threading.Thread(target=lambda: os.read(parent_gone, 1) or os._exit(0), daemon=True).start()


def die_around_each_write(folder):
    def wrap(method, name_of):
        write = getattr(AskStore, method)

        async def dying(self, row, **options):
            _die_once(folder, f"before {name_of(row)}")
            result = await write(self, row, **options)
            _die_once(folder, f"after {name_of(row)}")
            return result

        setattr(AskStore, method, dying)

    wrap("create", lambda _: "create")
    wrap("record_messages", lambda row: f"part {row.cards[-1].parts} of {row.cards[-1].nonce}")
    wrap("commit", lambda row: row.stage)
    wrap("delete", lambda _: "delete")
    _restart_when_killed()


def die_before_replying_to_a_press(folder):
    answer = Presses.answer

    async def dying(self, press):
        reply = await answer(self, press)
        if press.card.subject == "ask" and reply["type"] == 7:
            _die_once(folder, "reply")
        return reply

    Presses.answer = dying


def step_the_clock_on_sigusr1(folder):
    real = time.time

    def step(*_):
        time.time = lambda: real() + 15 * 60
        (folder / "stepped").touch()

    signal.signal(signal.SIGUSR1, step)


if __name__ == "__main__":
    globals()[sys.argv.pop(1)](Path(sys.argv.pop(1)))
    main()
