"""Runs the handler for a question after its owner has pressed Run, and redacts the output."""

import logging
import math
import traceback
from pathlib import Path
from typing import Final

from parley_cli import config, redaction
from parley_cli.base.errors import Failure
from parley_cli.config import BadConfig
from parley_cli.drafting import handler, obstacles, own_secrets, shares
from parley_cli.sandbox.machine import Unconfinable
from parley_shared import limits, wire
from parley_shared.outcomes import DraftFailure, Obstacle

log = logging.getLogger(__name__)

_MASK: Final = "[question]"
_DISTINCTIVE: Final = 8  # a shorter line of a question could be part of any word


def accept(offer: wire.Offer) -> wire.Accepted:
    """What gate 1 tells the owner. With a broken config, `confined` is still a promise that `draft` keeps."""
    try:
        shares.check(settings := config.load())
    except Failure as failure:
        log.error("%s", failure)
        return wire.Accepted(offer.ask, confined=True, obstacle=Obstacle.BAD_CONFIG)
    return wire.Accepted(offer.ask, confined=settings.sandbox, obstacle=obstacles.foreseen(settings))


async def draft(offer: wire.Offer, *, must_confine: bool) -> wire.Draft | wire.Failed:
    """`must_confine` is set if the card told the owner that the agent is confined."""
    log.info("Running the handler for %s.", offer.asker)
    try:
        return await _draft(offer, must_confine)
    except Failure as failure:
        log.error("%s", failure)
        no_sandbox = isinstance(failure, Unconfinable)
        return wire.Failed(offer.ask, DraftFailure.NOT_STARTED, no_sandbox, obstacles.of(failure))
    except obstacles.HandlerFailed as failed:
        log.error("The handler %s", _for_log(failed, offer.question))
        return wire.Failed(offer.ask, failed.failure, obstacle=failed.obstacle)
    except Exception as error:  # or the friend would wait until the deadline
        log.error("Drafting failed with %s. Please report this.", without_text(error))
        return wire.Failed(offer.ask, DraftFailure.NOT_STARTED, obstacle=Obstacle.INTERNAL)


def without_text(error: Exception) -> str:
    """An error's type and place. Its message could quote a question, a draft or a secret."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}, at {Path(place.filename).name}:{place.lineno}"


def _for_log(failed: obstacles.HandlerFailed, question: str) -> str:
    """Lines after the first are the handler's output, and some agents echo their prompt among their errors."""
    headline, *output = str(failed).split("\n")
    if output and failed.failure is DraftFailure.TIMEOUT:
        output = ["What it had printed may be part of a draft, so is not kept. Try `parley doctor`."]
    text = "\n".join(_MASK if line.strip() and line.strip() in question else line for line in output)
    for asked in sorted(map(str.strip, question.splitlines()), key=len, reverse=True):
        if len(asked) >= _DISTINCTIVE:
            text = text.replace(asked, _MASK)
    return "\n".join([headline, *text.splitlines()])


async def _draft(offer: wire.Offer, must_confine: bool) -> wire.Draft:
    settings = config.load()  # afresh, so that changes apply from the next ask
    if must_confine and not settings.sandbox:
        raise BadConfig("Did not run the handler: `sandbox = false` was set after its card was made.")
    known = own_secrets.collect(settings)
    text, seconds, calls = await handler.reply(settings, offer.asker, offer.question)
    known |= own_secrets.collect(settings)  # the agent may have refreshed its login
    text, secrets = redaction.redact(text, known) if settings.redact else (text, 0)
    if len(text) > limits.DRAFT_LENGTH:  # a marker can be longer than the secret that it replaces
        words = f"printed more than {limits.DRAFT_LENGTH:,} characters, once redacted."
        raise obstacles.HandlerFailed(DraftFailure.TOO_LONG, words)
    log.info("Drafted a reply to %s. Approve or deny it in Discord.", offer.asker)
    return wire.Draft(
        offer.ask, text, secrets, seconds=min(math.ceil(seconds), limits.LONGEST_TIMEOUT), model_calls=calls
    )
