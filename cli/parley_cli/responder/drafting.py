"""From a question that its owner let run to the frame that goes back."""

import logging

from parley_cli.errors import Failure
from parley_cli.responder import config, handler, prompt, redaction
from parley_shared import limits, wire
from parley_shared.outcomes import DraftFailure

log = logging.getLogger(__name__)


async def draft(offer: wire.Offer) -> wire.Draft | wire.Failed:
    log.info("Running the handler for %s.", offer.asker)
    try:
        settings = config.load()  # afresh, so that changes apply from the next ask
        text = await handler.run(settings, prompt.build(settings.context, offer.asker, offer.question))
    except Failure as failure:
        log.error("%s", failure)
        return wire.Failed(offer.ask, DraftFailure.NOT_STARTED)
    except handler.HandlerFailed as failed:
        log.error("The handler %s", failed)
        return wire.Failed(offer.ask, failed.failure)
    text, secrets = redaction.redact(text) if settings.redact else (text, 0)
    if len(text) > limits.DRAFT_LENGTH:  # a marker can be longer than the secret that it replaces
        log.error("The handler printed more than %s characters, once redacted.", f"{limits.DRAFT_LENGTH:,}")
        return wire.Failed(offer.ask, DraftFailure.TOO_LONG)
    log.info("Drafted a reply to %s. Approve or deny it in Discord.", offer.asker)
    return wire.Draft(offer.ask, text, secrets)
