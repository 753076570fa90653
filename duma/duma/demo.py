"""`duma demo`: sample agents that ask over MCP and print the answers that they collect."""

import asyncio
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final

from duma.client import Client
from duma.errors import Unavailable
from duma.questions import MAX_WAIT_SECONDS
from duma.terminal import as_json_line


@dataclass(frozen=True)
class Sample:
    agent_id: str
    title: str
    body: str
    options: tuple[str, ...] = ()
    high_priority: bool = False


OPENING: Final = (
    Sample(
        "handbook/release-notes",
        "What should the 2.0 release be called?",
        "The notes are drafted and only the heading is missing.\n\n"
        "The main changes are offline mode and a much faster search. Type a name, or just say it.",
    ),
    Sample(
        "webshop/checkout-refactor",
        "Which currencies should checkout support first?",
        "Prices are now stored in minor units, so each currency only needs a rounding rule.\n\n"
        "| Currency | Share of orders |\n|----------|-----------------|\n"
        "| EUR      | 61%             |\n| HUF      | 27%             |\n| GBP      | 12%             |\n\n"
        "Tick all that apply. I am writing the tax tests meanwhile.",
        ("EUR", "HUF", "GBP"),
    ),
    Sample(
        "billing/schema-migration",
        "May I drop the legacy invoices table?",
        "All 48,210 rows are copied to `invoices`, and the checksums match.\n\n"
        "```sql\nDROP TABLE invoices_legacy;\n```\n\n"
        "This **cannot be undone**, and the monthly report still reads the old table.",
        ("Drop it now", "Rename it, and drop it in 30 days", "Move the monthly report over first"),
        high_priority=True,
    ),
)
LATECOMER: Final = Sample(
    "mobile-app/flaky-tests",
    "Quarantine the flaky upload test?",
    "`test_resume_upload` failed in 3 of the last 40 runs, always on a timeout.\n\n"
    "I can take it out of the required checks while I look for the cause.",
    ("Quarantine it", "Keep it required"),
)


def start_agents(port: int) -> None:
    threading.Thread(target=_run, args=[port], name="duma-demo", daemon=True).start()


def _run(port: int) -> None:
    with suppress(Unavailable):  # The user has quit.
        asyncio.run(_play(port))


async def _play(port: int) -> None:
    async with Client(port) as client:
        waits = [asyncio.create_task(_collect(client, sample, await _ask(client, sample))) for sample in OPENING]
        try:
            await next(asyncio.as_completed(waits))
            await _collect(client, LATECOMER, await _ask(client, LATECOMER))
            await asyncio.gather(*waits)
        finally:
            await asyncio.gather(*waits, return_exceptions=True)
    print("Every sample agent has its answer. `duma connect` shows how to add your own agents.", flush=True)


async def _ask(client: Client, sample: Sample) -> str:
    asked = await _call(
        client,
        "ask_question",
        agent_id=sample.agent_id,
        question_short_description=sample.title,
        question_body=sample.body,
        proposed_answers=sample.options,
        high_priority=sample.high_priority,
    )
    print(f"{sample.agent_id} asked: {sample.title}", flush=True)
    return str(asked["question_id"])


async def _collect(client: Client, sample: Sample, question_id: str) -> None:
    arguments = {"agent_id": sample.agent_id, "question_id": question_id, "wait_seconds": MAX_WAIT_SECONDS}
    while (response := await _call(client, "get_response", **arguments))["status"] == "pending":
        pass
    print(f"{sample.agent_id} collected: {as_json_line(response)}", flush=True)


async def _call(client: Client, tool: str, **arguments: object) -> Any:
    return (await client.call_tool(tool, arguments))["structuredContent"]
