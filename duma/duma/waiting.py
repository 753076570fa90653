"""`duma wait`: a job that ends when an agent has an answer to collect."""

import asyncio
import logging
from typing import Any, Final

from duma.client import Client
from duma.errors import Unavailable
from duma.questions import MAX_WAIT_SECONDS, check_agent_id
from duma.terminal import as_json_line

log = logging.getLogger(__name__)

_RECONNECT_SECONDS: Final = 0.5


async def print_next_answer(port: int, agent_id: str, mark_retrieved: bool) -> None:
    check_agent_id(agent_id)
    async with Client(port) as client:
        # The first look may fail: waiting for ever at the wrong port would help nobody.
        answer = await client.uncollected(agent_id, 0) or await _wait_through_restarts(client, agent_id)
        # Printed before it is marked, so that an answer that reached nobody stays uncollected.
        print(as_json_line(answer), flush=True)
        if mark_retrieved:
            await client.mark_retrieved(answer["question_id"])


async def _wait_through_restarts(client: Client, agent_id: str) -> dict[str, Any]:
    log.info("Waiting for an answer.")
    away = False
    while True:
        try:
            if answer := await client.uncollected(agent_id, MAX_WAIT_SECONDS):
                return answer
            away = False
        except Unavailable:
            if not away:
                log.info("Duma has gone away. Waiting for it to come back.")
            away = True
            await asyncio.sleep(_RECONNECT_SECONDS)
