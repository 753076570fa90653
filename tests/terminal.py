"""A command on a real terminal, with a person typing at it."""

import asyncio
import os
import pty
import subprocess
import threading
from contextlib import suppress

from rig.process import PATIENCE, clean_environment
from tests.world import eventually


class Terminal:
    def __init__(self, command, env, cwd=None):
        self._screen, terminal = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        self._process = subprocess.Popen(
            command, env={**clean_environment(), **env}, cwd=cwd, start_new_session=True, **streams
        )
        os.close(terminal)
        self._seen, self._read_up_to = bytearray(), 0
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        assert "Traceback" not in self.text

    @property
    def text(self):
        return self._seen.decode(errors="replace")

    async def shows(self, words):
        """Waits for words that come after the last that were waited for."""
        try:
            await eventually(lambda: words in self.text[self._read_up_to :])
        except TimeoutError:
            raise AssertionError(f"Never showed {words!r}: {self.text}") from None
        self._read_up_to = self.text.index(words, self._read_up_to) + len(words)

    async def answer(self, prompt, line):
        await self.shows(prompt)
        os.write(self._screen, f"{line}\n".encode())

    async def exits(self):
        return await asyncio.to_thread(self._process.wait, PATIENCE)

    def _read(self):
        with suppress(OSError), os.fdopen(self._screen, "rb", buffering=0) as screen:
            while data := screen.read(4_096):
                self._seen += data
