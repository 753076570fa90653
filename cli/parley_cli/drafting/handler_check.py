"""Tries the handler on a fixed question, for `parley doctor`. The reply goes nowhere."""

from typing import Final

import msgspec

from parley_cli import config
from parley_cli.base.errors import Failure
from parley_cli.config import Config
from parley_cli.drafting import handler, obstacles

_QUESTION: Final = "This is a test of the setup. Reply with the one word: ready"
_DEFAULT_SECONDS: Final = 120


def seconds_allowed(settings: Config) -> float:
    return settings.timeout or _DEFAULT_SECONDS


async def try_handler() -> str | None:
    """Runs the handler once. Returns what went wrong, or None if it drafted a reply."""
    try:
        settings = config.load()
        settings = msgspec.structs.replace(settings, timeout=seconds_allowed(settings))
        await handler.reply(settings, "parley-doctor", _QUESTION)
    except Failure as failure:
        return f"could not start: {failure}"
    except obstacles.HandlerFailed as failed:
        return str(failed)
    return None
