"""A command on a real terminal, with a person typing at it."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import sys
import termios
from contextlib import suppress

from rig import forks
from rig.process import PATIENCE

_CONTROL_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class Terminal:
    """By default, it is too wide to break a sentence or an address."""

    def __init__(self, command, env, cwd=None, columns=1_000):
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
        self._shown, self._answered_up_to = b"", 0
        if command[0] == sys.executable and forks.can_start(command, env):
            self._process = forks.Fork(command, env, cwd, [theirs] * 3)
        else:
            self._process = subprocess.Popen(command, env=env, cwd=cwd, preexec_fn=lambda: os.login_tty(theirs))
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._ours)  # hangs up on whatever still runs
        self._process.send_signal(signal.SIGKILL)
        self._process.wait()

    @property
    def screen(self):
        return _CONTROL_SEQUENCE.sub(" ", self._shown.decode(errors="replace"))

    def shows(self, pattern):
        """Waits for it, after the last prompt that was answered."""
        while not (found := re.compile(pattern).search(self.screen, self._answered_up_to)):
            assert self._read(), f"Never showed {pattern!r}: {self.screen}"
        return found

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def answer(self, prompt, line):
        self._answered_up_to = self.shows(re.escape(prompt)).end()
        self.type(f"{line}\n")

    def exits(self):
        while self._read():
            pass
        assert "Traceback" not in self.screen
        return self._process.wait(PATIENCE)

    def _read(self):
        assert select.select([self._ours], [], [], PATIENCE)[0], f"It is stuck at: {self.screen}"
        chunk = b""
        with suppress(OSError):  # Linux's way to say that the other end has closed
            chunk = os.read(self._ours, 65_536)
        self._shown += chunk
        return bool(chunk)


def sandbox_login():
    command = [sys.executable, "-m", "parley_cli", "sandbox", "--login"]
    return Terminal(command, {**os.environ, "TERM": "xterm", "BROWSER": "false"})
