"""Synthetic speech, in the form that Duma records."""

import io
import subprocess


def synthesize(text: str, language: str) -> bytes:
    """16 kHz mono 16-bit samples. Needs espeak-ng and the `duma-voice` extra."""
    from faster_whisper import decode_audio

    voice = "en-us" if language == "en" else language
    command = ["espeak-ng", "-v", voice, "-s", "160", "--stdout"]
    wav = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
    return bytes((decode_audio(io.BytesIO(wav), sampling_rate=16_000) * 32_767).astype("int16"))
