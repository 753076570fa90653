"""Shows that redaction takes linear time on hostile text: python -m bench.redaction

Each text repeats a piece that starts a rule, or feeds one, without finishing it. If the cost of a character stays
level as the text grows, time is linear; were it quadratic, the cost would grow as the text does.
"""

import itertools
import time
from typing import Final

from parley_cli.responder.redaction import redact
from parley_shared import limits

SIZES: Final = [limits.DRAFT_LENGTH // 4, limits.DRAFT_LENGTH, limits.DRAFT_LENGTH * 4]
RUNS: Final = 3

_KEY_START: Final = "-----BEGIN " + "PRIVATE KEY-----"
_OPENINGS: Final = [
    *("eyJ", "-eyJ", "eyJaaaaaaaa.", "M-", "sk-", "ghp_", "xoxb-1-", "AKIA", "Private-Lines: 1 ", _KEY_START),
    *("://", "://a:", "machine a login ", "Authorization: Bearer ", "set -x ", "set -x A_TOKEN"),
    *("TOKEN", "TOKEN=", "TOKEN=$", 'TOKEN="', "token=", "token: ", "token=a,"),
]
_FILLERS: Final = ["a", " ", ".", ":", "\\", "a" * 23 + " "]


def hostile_texts(size: int) -> dict[str, str]:
    texts = {f"{opening!r} repeated": opening * size for opening in _OPENINGS}
    for opening, filler in itertools.product(_OPENINGS, _FILLERS):
        texts[f"{opening!r}, then {filler!r} repeated"] = opening + filler * (size // len(filler))
    return {name: text[:size] for name, text in texts.items()}


def cpu_seconds(text: str) -> float:
    started = time.process_time()
    redact(text)
    return time.process_time() - started


def main() -> None:
    print(f"{'characters':>10} {'texts':>6} {'slowest':>10} {'a character':>12}  slowest text")
    for size in SIZES:
        texts = hostile_texts(size)
        seconds, name = max((min(cpu_seconds(text) for _ in range(RUNS)), name) for name, text in texts.items())
        print(f"{size:10,} {len(texts):6} {seconds * 1e3:7.1f} ms {seconds / size * 1e6:9.2f} µs  {name}", flush=True)


if __name__ == "__main__":
    main()
