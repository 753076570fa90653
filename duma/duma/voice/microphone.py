"""Sound from the default input device, through PortAudio."""

import threading
from array import array
from typing import Any, Final

from duma.errors import Unavailable

SAMPLE_RATE: Final = 16_000
SAMPLE_BYTES: Final = 2
MAX_SECONDS: Final = 120

_FULL_SCALE: Final = 32_768
# About -66 dB: above a muted input's dither, and far below a whisper.
_SILENCE: Final = 16


class Take:
    """One recording, which starts when it is made. Making and stopping it both block."""

    def __init__(self) -> None:
        self.samples = bytearray()
        self.level = 0.0
        self.ended = threading.Event()
        self._peak = 0
        self._sounddevice = sounddevice = _load_sounddevice()
        try:
            self._stream = sounddevice.RawInputStream(
                samplerate=SAMPLE_RATE,
                blocksize=SAMPLE_RATE // 20,
                channels=1,
                dtype="int16",
                callback=self._hear,
                finished_callback=self.ended.set,
            )
            self._stream.start()
        except sounddevice.PortAudioError:
            raise Unavailable("No microphone could be opened. Connect one, or type your answer.") from None

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_BYTES / SAMPLE_RATE

    @property
    def silent(self) -> bool:
        return self._peak <= _SILENCE

    def stop(self) -> None:
        self._stream.stop()
        self._stream.close()

    def _hear(self, block: Any, *_: object) -> None:
        # The cap counts samples, so it holds however fast or slow the device's clock is.
        room = MAX_SECONDS * SAMPLE_RATE * SAMPLE_BYTES - len(self.samples)
        heard = bytes(block)[:room]
        self.samples += heard
        peak = max(map(abs, array("h", heard)), default=0)
        self._peak = max(self._peak, peak)
        self.level = peak / _FULL_SCALE
        if len(heard) == room:
            raise self._sounddevice.CallbackStop


def _load_sounddevice() -> Any:
    try:
        import sounddevice
    except OSError:
        raise Unavailable(
            "Recording needs PortAudio (Debian: apt install libportaudio2). Install it, or type your answer."
        ) from None
    # PortAudio lists devices only as it starts, and headsets come and go while Duma runs.
    sounddevice._terminate()
    sounddevice._initialize()
    return sounddevice
