"""From a question that its owner let run to the frame that goes back."""

import logging

from parley_cli.errors import Failure
from parley_cli.responder import config, handler, prompt
from parley_shared import wire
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
    log.info("Drafted a reply to %s. Approve or deny it in Discord.", offer.asker)
    return wire.Draft(offer.ask, text)
