"""One recording, from the first sound until it is stopped, reaches the cap or loses its device."""

import asyncio
from array import array
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Final

from duma.errors import Unavailable
from duma.executable import own_command
from duma.voice.capture import FLAG, FULL_SCALE, NO_PORTAUDIO, SAMPLE_BYTES, SAMPLE_RATE

MAX_SECONDS: Final = 120

# The cap counts samples, so it holds however fast or slow the device's clock is.
_MAX_BYTES: Final = MAX_SECONDS * SAMPLE_RATE * SAMPLE_BYTES
_METER_BYTES: Final = SAMPLE_RATE // 10 * SAMPLE_BYTES
_FOLLOW_SECONDS: Final = 0.2
# About -66 dB: above a muted input's dither, and far below a whisper.
_SILENCE: Final = 16
_TOO_SOON: Final = "The recorder left the screen before the microphone had opened. Record again."


class Take:
    """Collects what a capture process hears. `ended` is done once that process has gone."""

    def __init__(self, on_sound: Callable[[], None]) -> None:
        self.interrupted = False
        self._on_sound = on_sound
        self._heard = bytearray()
        self._begun = asyncio.Event()
        self._failure = "No microphone could be opened. Connect one, or type your answer."
        self._stop: asyncio.Future[None] = asyncio.Future()
        self.ended = asyncio.create_task(self._listen())
        self.ended.add_done_callback(lambda _: self._begun.set())

    async def opened(self, timeout: float = 20) -> None:
        """Returns once sound is coming in."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._begun.wait(), timeout)
        if not self.seconds:
            raise Unavailable(_TOO_SOON if self._stop.done() else self._failure)

    @property
    def samples(self) -> bytes:
        return bytes(self._heard[: self._length])

    @property
    def seconds(self) -> float:
        return self._length / SAMPLE_BYTES / SAMPLE_RATE

    @property
    def level(self) -> float:
        return _peak(self._heard[max(0, self._length - _METER_BYTES) : self._length]) / FULL_SCALE

    @property
    def silent(self) -> bool:
        return _peak(self.samples) <= _SILENCE

    async def follow(self) -> AsyncIterator[bytes]:
        """All of `samples`, from the start, a piece at a time as they are heard."""
        given = 0
        while given < self._length or not self.ended.done():
            await asyncio.wait([self.ended], timeout=_FOLLOW_SECONDS)
            start, given = given, self._length
            yield bytes(self._heard[start:given])

    def end(self, *, interrupted: bool = False) -> None:
        """Only the first call counts. `interrupted` means that the recorder has left the screen."""
        if not self._stop.done() and not self.ended.done():
            self.interrupted = interrupted
            self._stop.set_result(None)

    @property
    def _length(self) -> int:
        """Bytes recorded, cut to whole samples and to the longest recording."""
        return min(_MAX_BYTES, len(self._heard) - len(self._heard) % SAMPLE_BYTES)

    async def _listen(self) -> None:
        try:
            # In a session of its own, so that Ctrl+C leaves it for the server to stop.
            process = await asyncio.create_subprocess_exec(
                *own_command(), FLAG, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, start_new_session=True
            )
        except OSError as error:
            self._failure = f"The recorder did not start: {error.strerror}. Restart Duma."
            return
        self._stop.add_done_callback(lambda _: process.kill() if process.returncode is None else None)
        assert process.stdout
        while sound := await process.stdout.read(_MAX_BYTES):
            self._heard += sound
            self._begun.set()
            self._on_sound()
            if len(self._heard) >= _MAX_BYTES:
                self.end()
        if await process.wait() == NO_PORTAUDIO:
            self._failure = "Recording needs PortAudio (libportaudio2). Install it, or type your answer."


def _peak(samples: bytes | bytearray) -> int:
    return max(map(abs, array("h", samples)), default=0)
