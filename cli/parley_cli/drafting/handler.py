"""Runs the owner's command on one question, and judges what came of it."""

import asyncio
import logging
import time
from typing import NamedTuple

from msgspec import structs

from parley_cli import agents
from parley_cli.agents.replies import Events
from parley_cli.base import home
from parley_cli.config import Config
from parley_cli.drafting import confinement, obstacles, process, prompt
from parley_cli.drafting.obstacles import HandlerFailed
from parley_cli.drafting.process import ERROR_BYTES, OUTPUT_BYTES, Process
from parley_cli.redaction import plain_text
from parley_cli.view import View
from parley_shared import limits
from parley_shared.outcomes import DraftFailure, Obstacle

log = logging.getLogger(__name__)


class Reply(NamedTuple):
    """What a handler drafted, and what that cost."""

    text: str
    seconds: float
    model_calls: int | None  # None if it reached no model by way of the gateway, which alone counts them


async def reply(config: Config, asker: str, question: str) -> Reply:
    """The command's output, trimmed, as a terminal would show it. Cancelling this ends the whole process group.

    Raises HandlerFailed, or Failure if the view or the sandbox could not be made.
    """
    config, events = _printing_events(config)
    shown = await _view(config)
    running = Process(await asyncio.to_thread(prompt.build, config, asker, question, shown), config.timeout, events)
    started = time.monotonic()
    if shown is None:
        await process.run_unconfined(running, config)
    else:
        await process.run_confined(running, config, shown)
    text = await asyncio.to_thread(_judge, config, running)  # naming an obstacle may run the agent
    return Reply(text, time.monotonic() - started, running.ledger.calls if running.ledger else None)


async def _view(config: Config) -> View | None:
    """None only with `sandbox = false`."""
    if not config.sandbox:
        await asyncio.to_thread(confinement.remove_view)
        return None
    shown = await confinement.fresh_view(config)
    for path in shown.missing:
        log.warning("Left out %s, which `share` names. `parley sandbox` says why.", home.abbreviated(path))
    if shown.missing and not shown.shares:
        raise HandlerFailed(DraftFailure.NOT_STARTED, "was not started, as every share is gone", Obstacle.NO_SHARE)
    return shown


def _printing_events(config: Config) -> tuple[Config, Events | None]:
    """Some agents set their final reply apart from their remarks only when they print events."""
    agent = agents.run_by(config.command)
    if agent and agent.events and (command := agent.events.turned_on(agent.name, config.command)):
        return structs.replace(config, command=command), agent.events
    return config, None


def _judge(config: Config, ended: Process) -> str:
    printed = ended.output.finish()
    status, draft = ended.transport.get_returncode(), plain_text.as_shown(printed.decode(errors="replace")).strip()
    if len(printed) > OUTPUT_BYTES or (status == 0 and len(draft) > limits.DRAFT_LENGTH):
        raise HandlerFailed(DraftFailure.TOO_LONG, f"printed more than {limits.DRAFT_LENGTH:,} characters")
    if ended.in_time and status == 0 and draft:
        return draft
    # Agents print errors such as a missing login on either stream.
    said = "\n".join(filter(None, [ended.errors, draft[-ERROR_BYTES:]]))
    details = f":\n{said}" if said else ""
    cause: tuple[Obstacle, str] | None = None
    if ended.ledger and ended.ledger.trouble:
        cause = obstacles.at_gateway(config, ended.ledger.trouble)
    elif ended.in_time:
        cause = obstacles.behind_failure(config, ended.errors)
    obstacle, remedy = cause or (obstacles.foreseen(config), "")
    if not ended.in_time:
        raise HandlerFailed(DraftFailure.TIMEOUT, f"ran past its timeout{details}", obstacle)
    details += f"\n{remedy}" if remedy else ""
    if status != 0:
        raise HandlerFailed(DraftFailure.EXIT_STATUS, f"exited with status {status}{details}", obstacle)
    raise HandlerFailed(DraftFailure.EMPTY, f"printed no reply{details}", obstacle)
