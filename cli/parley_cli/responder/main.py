"""Starts the responder, and stops it cleanly."""

import asyncio
import logging
import signal
from contextlib import suppress

from parley_cli import credentials, environment, terminal
from parley_cli.responder import config, drafting
from parley_cli.responder.connection import Connection
from parley_cli.responder.jobs import Jobs


class _InertFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return terminal.inert(super().format(record))


def run() -> None:
    credentials.require()
    config.load()
    _log_to_stderr()
    asyncio.run(_respond())


async def _respond() -> None:
    jobs = Jobs(drafting.draft)
    connected = asyncio.create_task(Connection(credentials.require, jobs, environment.timing()).run())
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, connected.cancel)
    try:
        with suppress(asyncio.CancelledError):
            await connected
    finally:
        await jobs.close()


def _log_to_stderr() -> None:
    stream = logging.StreamHandler()
    stream.setFormatter(_InertFormatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger = logging.getLogger("parley_cli")
    logger.addHandler(stream)
    logger.setLevel(logging.INFO)
    logging.getLogger("websockets.client").disabled = True  # it logs frames, and tracebacks for lost links
