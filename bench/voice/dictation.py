"""One spoken answer through a real Duma: Record, speech at its own pace, Stop, and the wait for the words."""

import fcntl
import json
import os
import select
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

import psutil
from websockets.sync.client import ClientConnection, connect

from bench.duma_speed import Duma
from bench.voice.clips import BYTES_A_SECOND, Clip
from duma.voice.recordings import Recordings

_MICROPHONE_PATIENCE: Final = 20
_PIPE_BYTES: Final = 4096
# ALSA reads `infile` as fast as it can, and copies it to `file`. That is a pipe, so its reader sets the pace.
_ALSA: Final = 'pcm.!default {{ type file; slave.pcm {{ type null }}; infile "{0}/said"; file "{0}/heard" }}'


@dataclass(frozen=True)
class Result:
    text: str
    stop_to_text_s: float
    cpu_s: float  # Of the microphone's process and the model's, from Record on.
    peak_bytes: int
    load: float


class Dictation:
    def __init__(self, duma: Duma, server: psutil.Process, home: Path) -> None:
        self._duma, self._server, self._home = duma, server, home

    def memory(self) -> int:
        total = 0
        for process in [self._server, *self._server.children()]:
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total

    def say(self, clip: Clip, *, real_time: bool = True) -> Result:
        http, url, id = self._duma.http, self._duma.url, self._duma.ask()
        http.put(f"{url}/api/language", json={"language": clip.language}).raise_for_status()
        (self._home / "said").write_bytes(clip.sound)
        cpu_before = self._children_cpu()
        with self._pace() as pipe, ThreadPoolExecutor() as pool, self._socket(f"questions/{id}/recording") as recorder:
            speaking = pool.submit(_drain, pipe, len(clip.sound), real_time)
            if error := json.loads(recorder.recv())["error"]:
                sys.exit(f"Duma could not record: {error}")
            speaking.result()
            stopped = time.monotonic()
            http.post(f"{url}/api/questions/{id}/recording/stop").raise_for_status()
        text, peak = self._await_words(id)
        waited = time.monotonic() - stopped
        if not Recordings(self._home / "audio").samples(id).startswith(clip.sound[: -BYTES_A_SECOND // 4]):
            sys.exit("The recording differs from the clip, so the virtual microphone is at fault.")
        return Result(text, waited, self._children_cpu() - cpu_before, peak, os.getloadavg()[0])

    def _await_words(self, id: str) -> tuple[str, int]:
        """The words as a page gets them, and the most memory that was seen in use meanwhile."""
        peak = 0
        with self._socket("events") as events:
            while True:
                peak = max(peak, self.memory())
                with suppress(TimeoutError):
                    preview = json.loads(events.recv(0.25)).get("previews", {}).get(id, {})
                    if preview.get("error"):
                        sys.exit(preview["error"])
                    if preview.get("text") is not None:
                        return preview["text"], peak

    def _socket(self, path: str) -> ClientConnection:
        return connect(f"{self._duma.url.replace('http', 'ws')}/api/{path}", proxy=None)

    @contextmanager
    def _pace(self) -> Iterator[int]:
        os.mkfifo(path := self._home / "heard")
        pipe = os.open(path, os.O_RDWR)
        try:
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            yield pipe
        finally:
            os.close(pipe)
            path.unlink()

    def _children_cpu(self) -> float:
        times = self._server.cpu_times()
        return times.children_user + times.children_system


def _drain(pipe: int, length: int, real_time: bool) -> None:
    heard, began = 0, None
    while heard < length and select.select([pipe], [], [], _MICROPHONE_PATIENCE)[0]:
        began = began or time.monotonic()
        heard += len(os.read(pipe, _PIPE_BYTES))
        if real_time:
            time.sleep(max(0, began + heard / BYTES_A_SECOND - time.monotonic()))


@contextmanager
def dictating(program: Sequence[str], model: Path) -> Iterator[Dictation]:
    """`program` is a `duma`, which is given a temporary data folder."""
    with TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "model").symlink_to(model.resolve())
        (home / "alsa.conf").write_text(_ALSA.format(home))
        env = os.environ | {"DUMA_HOME": folder, "DUMA_TRANSCRIBER": "local", "ALSA_CONFIG_PATH": f"{home}/alsa.conf"}
        with subprocess.Popen([*program, "serve", "--port", "0"], env=env, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                duma = Duma(0, server.stdout.readline().split()[3])
                duma.ask()  # Idle memory is measured after a first use.
                yield Dictation(duma, psutil.Process(server.pid), home)
            finally:
                server.terminate()
