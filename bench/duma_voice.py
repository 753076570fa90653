"""How well, and at what cost, Duma transcribes on this computer. The speech is synthetic.

    duma voice download
    python -m bench.duma_voice

Runs the model in your DUMA_HOME, on a temporary data folder. Needs the `duma-voice` extra, and espeak-ng on PATH.
Exits with 1 if a target is missed.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Final

import httpx
import psutil

from bench.duma_speed import Duma
from duma.executable import own_command
from duma.questions import TRANSCRIPTION_FAILED
from duma.settings import load_settings
from duma.voice.capture import SAMPLE_BYTES, SAMPLE_RATE
from duma.voice.model import installed_model
from duma.voice.recordings import Recordings
from rig.speech import synthesize

MAX_CPU_PER_SECOND: Final = 0.7
MAX_MEMORY_RATIO: Final = 1.05

# Free of numbers and abbreviations, which can be written down correctly in more than one way.
MINUTES: Final = {
    "en": """
        Yes, go ahead with the migration, but take a backup of the database first. Keep the old table for another
        week, because the billing report still reads from it every night. I would rather not add a new library for
        this, so write the small function yourself and cover it with a test. The second option looks simpler to me.
        If the build fails again, send me the error message and carry on with the documentation. Please do not change
        the public interface before the next release. The button should be green, and the warning should say what
        went wrong and how to fix it. We can talk about the search page tomorrow morning. Ask the design team whether
        they need a dark theme, and leave the settings as they are until they reply. When everything passes, open a
        pull request and describe the change in a few sentences. Thank you for checking with me before deleting
        anything.
    """,
    "hu": """
        Igen, mehet az átállás, de előbb készíts biztonsági mentést az adatbázisról. A régi táblát tartsd meg még egy
        hétig, mert a számlázás minden éjjel abból olvas. Nem szeretnék új könyvtárat behozni, inkább írd meg magad a
        függvényt, és készíts hozzá tesztet. Szerintem a második megoldás egyszerűbb. Ha a fordítás megint elromlik,
        küldd el a hibaüzenetet, és folytasd a dokumentációt. Kérlek, ne változtasd meg a nyilvános felületet a
        következő kiadás előtt. A gomb legyen zöld, a figyelmeztetés pedig mondja meg, mi történt. A keresésről
        holnap reggel beszélünk. Kérdezd meg a tervezőket, hogy szükségük van rá, vagy sem. Amíg nem válaszolnak,
        hagyd a beállításokat úgy, ahogy vannak. Köszönöm, hogy szóltál, mielőtt bármit töröltél volna.
    """,
}
SHORT_ANSWER: Final = "Yes, drop the old table."


@dataclass(frozen=True)
class Result:
    transcript: str
    speech_seconds: float
    cpu_seconds: float
    waited_seconds: float
    peak_bytes: int


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def word_errors(said: Sequence[str], heard: Sequence[str]) -> int:
    """The fewest substitutions, insertions and deletions that turn one into the other."""
    costs = list(range(len(heard) + 1))
    for row, word in enumerate(said, 1):
        above, costs = costs, [row]
        for column, other in enumerate(heard):
            costs.append(min(above[column] + (word != other), above[column + 1] + 1, costs[column] + 1))
    return costs[-1]


@contextmanager
def serve(home: Path) -> Iterator[tuple[Duma, psutil.Process]]:
    env = os.environ | {"DUMA_HOME": str(home), "DUMA_TRANSCRIBER": "local"}
    command = [*own_command(), "serve", "--port", "0"]
    with (
        subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server,
        httpx.Client(trust_env=False, timeout=60) as http,
    ):
        try:
            assert server.stdout
            yield Duma(0, server.stdout.readline().split()[3], http), psutil.Process(server.pid)
        finally:
            server.terminate()


def transcribe(duma: Duma, server: psutil.Process, home: Path, text: str, language: str) -> Result:
    """From Send until the agent has the words. The CPU time is the model's process's, loading included."""
    sound = synthesize(" ".join(text.split()), language)
    Recordings(home / "audio").save(id := duma.ask(), sound)
    duma.http.put(f"{duma.url}/api/language", json={"language": language}).raise_for_status()
    cpu_before, began, peak = children_cpu(server), monotonic(), 0
    duma.http.post(f"{duma.url}/api/questions/{id}/response", json={}).raise_for_status()
    while (answer := duma.call("get_response", question_id=id, wait_seconds=0.25))["status"] == "pending":
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(child.memory_info().rss for child in server.children()))
    if answer["voice_transcript"] == TRANSCRIPTION_FAILED:
        sys.exit("The transcription failed.")
    seconds = len(sound) / SAMPLE_BYTES / SAMPLE_RATE
    return Result(answer["voice_transcript"], seconds, children_cpu(server) - cpu_before, monotonic() - began, peak)


def children_cpu(server: psutil.Process) -> float:
    times = server.cpu_times()
    return times.children_user + times.children_system


def report(name: str, text: str, result: Result) -> None:
    said = words_of(text)
    errors = word_errors(said, words_of(result.transcript))
    print(
        f"{name}: {result.speech_seconds:.1f} s of speech, {errors} errors in {len(said)} words"
        f" ({errors / len(said):.1%}), {result.cpu_seconds:.1f} CPU s"
        f" ({result.cpu_seconds / result.speech_seconds:.2f} for each second), waited {result.waited_seconds:.1f} s,"
        f" peak {result.peak_bytes / 1e6:,.0f} MB\n    {result.transcript}",
        flush=True,
    )


def main() -> int:
    model = load_settings().model_folder
    if sys.platform != "linux":
        sys.exit("Only Linux reports the CPU time of a process's finished children.")
    if not (name := installed_model(model)):
        sys.exit("There is no speech model. Run `duma voice download`.")
    print(f"{name}, on synthetic speech by espeak-ng. Load average {os.getloadavg()[0]:.1f}.")

    met = True
    with TemporaryDirectory() as folder, serve(home := Path(folder)) as (duma, server):
        (home / "model").symlink_to(model)
        duma.call("get_response", question_id=duma.ask())  # Idle is measured after a first use.
        idle = server.memory_info().rss
        for language, text in MINUTES.items():
            report(language, text, result := transcribe(duma, server, home, text, language))
            met &= result.cpu_seconds / result.speech_seconds <= MAX_CPU_PER_SECOND
        report("a short answer (no target)", SHORT_ANSWER, transcribe(duma, server, home, SHORT_ANSWER, "en"))
        after = sum(process.memory_info().rss for process in [server, *server.children(recursive=True)])

    print(f"Duma's memory: {idle / 1e6:.1f} MB idle, {after / 1e6:.1f} MB afterwards.")
    met &= after <= idle * MAX_MEMORY_RATIO
    print(f"Targets ({MAX_CPU_PER_SECOND} CPU s for each second; memory back to idle): {'met' if met else 'MISSED'}.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
