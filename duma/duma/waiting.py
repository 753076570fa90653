"""`duma wait`: a job that ends when an agent has an answer to collect."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Final

from duma.client import Client, NoReply
from duma.errors import DumaError, Unavailable
from duma.home import DATABASE
from duma.questions import MAX_AGENT_ID, MAX_WAIT_SECONDS, Status, check_agent_id, check_text
from duma.settings import find_home
from duma.store import mark_retrieved_in
from duma.terminal import as_json_line

log = logging.getLogger(__name__)

_RECONNECT_SECONDS: Final = 0.5

# Waits at most so many seconds, and gives an empty result if nothing came.
Look = Callable[[float], Awaitable[dict[str, Any]]]


async def print_next_answer(port: int, agent_id: str, mark_retrieved: bool, question_id: str | None) -> None:
    check_agent_id(agent_id)
    check_text("question_id", question_id or "", MAX_AGENT_ID)
    client = Client(port)
    route = "uncollected" if question_id is None else "outcome"
    look = partial(client.wait, route, agent_id=agent_id, question_id=question_id or "", claim=mark_retrieved)
    # The first look may fail: waiting for ever at the wrong port would help nobody.
    if not (outcome := await look(0)):
        log.info("Waiting for an answer.")
        outcome = await wait_through_restarts(
            look, lambda: log.info("Duma has gone away. Waiting for it to come back.")
        )
    # Printed before it is marked, so that an answer that reached nobody stays uncollected.
    print(as_json_line(outcome), flush=True)
    if mark_retrieved and outcome["status"] == Status.ANSWERED:
        try:
            await _mark_delivered(client, outcome["question_id"])
        except DumaError as error:
            log.warning("This answer still shows as uncollected. %s", error)


async def _mark_delivered(client: Client, question_id: str) -> None:
    """If Duma has just stopped, this goes to its database, as the agent wakes only when this job ends."""

    async def mark() -> bool:
        try:
            await client.mark_retrieved(question_id)
        except NoReply:
            return mark_retrieved_in(find_home() / DATABASE, question_id)
        return True

    if not await mark():
        log.info("Duma has gone away. Waiting for it to come back, to mark this answer as collected.")
        while not await mark():
            await asyncio.sleep(_RECONNECT_SECONDS)


async def wait_through_restarts(look: Look, on_gone: Callable[[], None] = lambda: None) -> dict[str, Any]:
    away = False
    while True:
        try:
            if found := await look(MAX_WAIT_SECONDS):
                return found
            away = False
        except Unavailable:
            if not away:
                on_gone()
            away = True
            await asyncio.sleep(_RECONNECT_SECONDS)
