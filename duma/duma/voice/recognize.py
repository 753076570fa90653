"""The child process that runs the speech model on one recording, and prints the words.

The model takes over a gigabyte of memory, and only the end of a process gives all of that back.
"""

import os
import sys
import threading
import wave
from typing import Final

FLAG: Final = "--recognize-speech"

_MAX_THREADS: Final = 4


def recognize(model_folder: str, recording: str, language: str) -> None:
    threading.Thread(target=_exit_with_the_server, daemon=True).start()
    # Left alone, these libraries fetch a missing tokenizer, and report their use.
    os.environ.update(HF_HUB_OFFLINE="1", ORT_DISABLE_TELEMETRY="1")
    # By default the model's threads spin while they wait for one another, which is wasteful on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")

    import numpy
    from faster_whisper import WhisperModel

    with wave.open(recording) as sound:
        samples = numpy.frombuffer(sound.readframes(sound.getnframes()), numpy.int16).astype(numpy.float32) / 32_768
    threads = min(_MAX_THREADS, os.cpu_count() or 1)
    model = WhisperModel(model_folder, device="cpu", compute_type="int8", cpu_threads=threads)
    segments, _ = model.transcribe(
        samples,
        language=language,
        beam_size=1,
        vad_filter=True,  # Without it, Whisper makes up words for noise.
        condition_on_previous_text=False,  # With it, one misheard phrase can repeat to the end.
    )
    sys.stdout.buffer.write("".join(segment.text for segment in segments).encode())


def _exit_with_the_server() -> None:
    """The server never writes to standard input, so the read returns only when the server has died."""
    os.read(0, 1)
    os._exit(1)
