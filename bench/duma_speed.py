"""Duma's speed with 100 stored questions and with 100,000.

    python -m bench.duma_speed

Both servers run at once and are measured in turn, so that a busy machine slows both alike.
Needs the `duma` extra, and Chromium on PATH. Exits with 1 if a target is missed.
"""

import json
import os
import random
import re
import shutil
import sqlite3
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final

import httpx
from playwright.sync_api import Browser, Page, sync_playwright

from duma.migrations import migrate
from duma.questions import fingerprint_of, preview_of
from rig.process import Process

SIZES: Final = (100, 100_000)
MAX_RATIO: Final = 1.5
MAX_WAKE_MS: Final = 50
MAX_LISTING_RATIO: Final = 2
LISTINGS: Final = 2
CALLS: Final = 300
PAINTS: Final = 50
WAKES: Final = 100
IDLE_SECONDS: Final = 65

BODY: Final = "The migration is ready, and one decision is left. " * 40
CHROMIUM_FLAGS: Final = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

# Resolves with the time from navigation to the frame after the first row is in the page.
FIRST_PAINT: Final = """
window.firstPaint = new Promise((resolve) => {
  new MutationObserver(() => {
    if (document.querySelector(".row")) requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  }).observe(document, { childList: true, subtree: true });
});
"""


class Duma:
    """An agent's connection to a server that began with `size` questions."""

    def __init__(self, size: int, url: str) -> None:
        self.size = size
        self.url = url
        self.http = httpx.Client(base_url=url, trust_env=False, timeout=60)

    def call(self, tool: str, **arguments: object) -> Any:
        return self.post(tool, **arguments).json()["result"]["structuredContent"]

    def post(self, tool: str, **arguments: object) -> httpx.Response:
        params = {"name": tool, "arguments": {"agent_id": "agent", **arguments}}
        return self.http.post(
            "/mcp",
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
            headers={"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"},
        )

    def ask(self, agent: str = "agent") -> str:
        asked = self.call("ask_question", agent_id=agent, question_short_description="Go?", question_body=BODY)
        return str(asked["question_id"])


def fill(database: Path, size: int) -> None:
    """One agent's repeats of a question with a 2 kB body. A tenth are unanswered, and a tenth not yet retrieved."""
    statuses = ["pending", "answered", *["retrieved"] * 8]
    preview, options = preview_of(BODY), json.dumps(["Yes", "No"])
    alike = fingerprint_of("agent", "Go?", BODY, ["Yes", "No"])
    with closing(sqlite3.connect(database)) as db, db:
        migrate(db)
        db.executemany(
            "INSERT INTO questions"
            " (id, agent_id, status, high_priority, asked_at, title, preview, options, body, fingerprint)"
            " VALUES (?, 'agent', ?, ?, ?, 'Go?', ?, ?, ?, ?)",
            ((id_of(n), statuses[n % 10], n % 7 == 0, time.time(), preview, options, BODY, alike) for n in range(size)),
        )
        db.execute(
            "INSERT INTO answers (question_id, answered_at, selected_options)"
            " SELECT id, asked_at, '[\"Yes\"]' FROM questions WHERE status != 'pending'"
        )


def id_of(number: int) -> str:
    return random.Random(number).randbytes(16).hex()


def start_server(stack: ExitStack, size: int) -> Duma:
    home = stack.enter_context(TemporaryDirectory())
    fill(Path(home, "duma.db"), size)
    server = Process([sys.executable, "-P", "-m", "duma", "serve", "--port", "0"], {"DUMA_HOME": home})
    stack.callback(server.stop)
    server.block_until_said("http://")
    return Duma(size, re.findall(r"http://\S+", server.stdout)[0])


def time_ask(duma: Duma) -> float:
    start = time.perf_counter()
    duma.ask()
    return (time.perf_counter() - start) * 1000


def time_get(duma: Duma) -> float:
    id = id_of(random.randrange(duma.size) // 10 * 10 + 5)
    start = time.perf_counter()
    response = duma.call("get_response", question_id=id)
    elapsed = (time.perf_counter() - start) * 1000
    assert response["selected_options"] == ["Yes"]
    return elapsed


def time_paint(page: Page, duma: Duma) -> float:
    page.goto(duma.url)
    return float(page.evaluate("window.firstPaint"))


def time_wake(duma: Duma, pool: ThreadPoolExecutor) -> float:
    """From just before the send's request to the waiting agent's having the answer."""
    id = duma.ask()

    def wait() -> float:
        assert duma.call("get_response", question_id=id, wait_seconds=50)["status"] == "answered"
        return time.perf_counter()

    woken = pool.submit(wait)
    time.sleep(0.1)  # Lets the wait begin. One that began late would only make the figure worse.
    start = time.perf_counter()
    duma.http.post(f"/api/questions/{id}/response", json={"text_response": "Go"}).raise_for_status()
    return (woken.result() - start) * 1000


def list_everything(size: int, url: str) -> tuple[float, float]:
    """When the call began and when its last byte came, on a clock that all processes share."""
    duma, start = Duma(size, url), time.monotonic()
    reply = duma.post("list_all_my_questions")
    end = time.monotonic()
    assert len(reply.json()["result"]["structuredContent"]["questions"]) >= size
    return start, end


def calls_during_a_listing(duma: Duma) -> bool:
    """One agent calls without a pause, while another process lists everything, and as often in between."""
    id = duma.ask("other")

    def time_call() -> tuple[float, float]:
        start = time.monotonic()
        assert duma.call("get_response", agent_id="other", question_id=id) == {"status": "pending"}
        return start, time.monotonic()

    usual: list[float] = []
    during: list[float] = []
    listings: list[float] = []
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for _ in range(LISTINGS):
            listing, calls = pool.submit(list_everything, duma.size, duma.url), []
            while not listing.done():
                calls.append(time_call())
            began, ended = listing.result()
            listings.append(ended - began)
            overlapping = [(end - start) * 1000 for start, end in calls if end > began and start < ended]
            during += overlapping
            usual += [(end - start) * 1000 for start, end in (time_call() for _ in overlapping)]

    # A median would hide one long stall, so the mean and the tail must hold too.
    measures: dict[str, Callable[[list[float]], float]] = {
        "median": statistics.median,
        "mean": statistics.mean,
        "99th percentile": lambda times: statistics.quantiles(times, n=100)[-1],
    }
    pairs = {name: (measure(usual), measure(during)) for name, measure in measures.items()}
    figures = [
        f"{name} {alone:.1f} to {beside:.1f} ms ({beside / alone:.2f} times)" for name, (alone, beside) in pairs.items()
    ]
    figures += [f"slowest {max(usual):.1f} to {max(during):.1f} ms of {len(during):,}"]
    figures += [f"a listing took {statistics.median(listings):.1f} s"]
    met = all(beside / alone <= MAX_LISTING_RATIO for alone, beside in pairs.values())
    return report("beside a list", ", ".join(figures), met)


def idle_requests(browser: Browser, duma: Duma) -> int:
    """Requests, and WebSocket messages either way, once the page has settled."""
    seen: list[object] = []

    def note(traffic: object) -> None:
        seen.append(traffic)

    with browser.new_page() as page:
        page.on("request", note)
        page.on("websocket", lambda link: link.on("framesent", note))
        page.on("websocket", lambda link: link.on("framereceived", note))
        page.goto(duma.url)
        page.wait_for_selector("#question")
        page.wait_for_timeout(3000)
        assert seen
        seen.clear()
        page.wait_for_timeout(IDLE_SECONDS * 1000)
    return len(seen)


def compare(name: str, dumas: Sequence[Duma], measure: Callable[[Duma], float], rounds: int) -> bool:
    samples: dict[int, list[float]] = {duma.size: [] for duma in dumas}
    for _ in range(rounds):
        for duma in random.sample(dumas, len(dumas)):
            samples[duma.size].append(measure(duma))
    small, large = map(statistics.median, samples.values())
    figures = f"{small:.1f} ms with {SIZES[0]}, {large:.1f} ms with {SIZES[1]:,}: {large / small:.2f} times"
    return report(name, f"{figures} (medians of {rounds})", large / small <= MAX_RATIO)


def report(name: str, figures: str, met: bool) -> bool:
    print(f"{'ok    ' if met else 'MISSED'} {name:<14} {figures}", flush=True)
    return met


def main() -> None:
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        sys.exit("This needs Chromium on PATH.")
    random.seed(0)
    with ExitStack() as stack:
        dumas = [start_server(stack, size) for size in SIZES]
        playwright = stack.enter_context(sync_playwright())
        browser = stack.enter_context(playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS))
        pool = stack.enter_context(ThreadPoolExecutor(1))
        # A page for each server, which stays open: its list is fetched again after each question.
        pages = {duma: browser.new_page() for duma in dumas}
        for page in pages.values():
            page.add_init_script(FIRST_PAINT)

        # Asking comes last, as it adds to what is stored.
        met = [
            compare("first paint", dumas, lambda duma: time_paint(pages[duma], duma), PAINTS),
            compare("get_response", dumas, time_get, CALLS),
            compare("ask_question", dumas, time_ask, CALLS),
        ]
        for page in pages.values():
            page.close()
        met.append(calls_during_a_listing(dumas[-1]))
        wakes = [time_wake(dumas[-1], pool) for _ in range(WAKES)]
        figures = f"median {statistics.median(wakes):.1f} ms, slowest {max(wakes):.1f} ms of {WAKES}"
        met.append(report("send to agent", figures, max(wakes) <= MAX_WAKE_MS))
        requests = idle_requests(browser, dumas[-1])
        met.append(report("idle window", f"{requests} requests in {IDLE_SECONDS} s", requests == 0))
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[1]:.1f} over five minutes")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
