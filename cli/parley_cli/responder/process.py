"""Starts the responder, and stops it cleanly."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from parley_cli import config
from parley_cli.base import environment
from parley_cli.base.errors import Failure
from parley_cli.config import Config
from parley_cli.drafting import agent_program, confinement, draft
from parley_cli.relay import credentials
from parley_cli.responder import control, logfile, pause
from parley_cli.responder.activity import Activity
from parley_cli.responder.connection import Connection, Presence
from parley_cli.responder.jobs import Jobs, Result
from parley_shared import wire

log = logging.getLogger(__name__)

_MARK_SECONDS: Final = 60
_PAUSE_SECONDS: Final = 15  # between looks at the clock, as a timer stands still while the computer sleeps


def run(describe: Callable[[Config], str], *, service: bool) -> int:
    """Gives the exit status. The service's is 0 when a restart cannot help, as launchd restarts it after any other."""
    logfile.start_logging(service=service)
    try:
        asyncio.run(_respond(describe, service))
    except Failure as failure:
        log.error("%s The service stays off until `parley install`." if service else "%s", failure)
        return 0 if service else 1
    return 0


async def _respond(describe: Callable[[Config], str], service: bool) -> None:
    jobs = Jobs(_draft, draft.accept)
    connection = Connection(credentials.require, jobs, environment.timing(), _mark_if_online)
    pause_changed = asyncio.Event()
    async with control.serving(connection, pause_changed.set, service=service):
        chores = [_follow_pauses(connection, pause_changed), _keep_marking(connection), _keep_checking_version()]
        if service:
            chores.append(_prepare(describe))
        background = [asyncio.create_task(chore) for chore in chores]
        connected = asyncio.create_task(connection.run())  # last, so that its first `hello` knows of a pause
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, connected.cancel)
        try:
            with suppress(asyncio.CancelledError):
                await connected
        finally:
            for task in background:
                task.cancel()
            _mark_if_online(connection.presence)
            await jobs.close()
    log.info("Stopped.")


async def _prepare(describe: Callable[[Config], str]) -> None:
    """Builds the view before a question needs it, as `first_run` does at a terminal.

    Each ask reads the config afresh, so mending a fault is enough, and meanwhile each card tells of it.
    """
    try:
        settings = config.load()
        log.info("%s", describe(settings))
        if settings.sandbox:
            await confinement.fresh_view(settings)
    except Failure as failure:
        log.error("%s", failure)


async def _draft(offer: wire.Offer, accepted: wire.Accepted) -> Result:
    result = await draft.draft(offer, must_confine=accepted.confined)
    if isinstance(result, wire.Draft):
        Activity.DRAFT.mark()
    return result


async def _follow_pauses(connection: Connection, changed: asyncio.Event) -> None:
    known = None
    while True:
        changed.clear()
        if (current := pause.current()) != known:
            known = current
            await connection.set_paused(bool(current))
            log.info("%s", f"Paused {current}." if current else "The pause is over.")
        with suppress(TimeoutError):
            await asyncio.wait_for(changed.wait(), min(current.seconds_left, _PAUSE_SECONDS) if current else None)


async def _keep_checking_version() -> None:
    """Agents upgrade themselves, and gate 1 cannot wait for one to start."""
    while True:
        with suppress(Failure):  # each card tells of a bad config
            settings = config.load()
            known = agent_program.known_version_problem(settings)
            if (problem := await asyncio.to_thread(agent_program.check_version, settings, afresh=False)) != known:
                log.warning("%s", problem or "Your agent's version now suits `command`.")
        await asyncio.sleep(_MARK_SECONDS)


async def _keep_marking(connection: Connection) -> None:
    """Records periodically that we are online, so that the time is about right even after a crash."""
    while True:
        await asyncio.sleep(_MARK_SECONDS)
        _mark_if_online(connection.presence)


def _mark_if_online(presence: Presence) -> None:
    if presence is Presence.ONLINE:
        Activity.ONLINE.mark()
