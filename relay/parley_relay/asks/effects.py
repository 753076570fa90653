"""What the state machine asks to have done, in the order that it lists them."""

from enum import StrEnum

from msgspec import Struct

from parley_shared.outcomes import Cause, DraftFailure


class Ending(Struct, frozen=True):
    cause: Cause
    answer: str | None = None
    reason: str | None = None


class Commit(Struct, frozen=True):
    """Always first, if present: nothing else happens unless this node still owns the ask."""

    ending: Cause | None
    opens_gate: bool = False  # then the two must still be contacts


class OfferQuestion(Struct, frozen=True):
    question: str


class StartHandler(Struct, frozen=True):
    responder: str
    confined: bool = False  # gate 1 said so, and no unconfined responder may run it


class ReleaseResponder(Struct, frozen=True):
    """Stops the handler, and lets the responder forget the question and the draft."""

    cause: Cause | None = None


class ShowQuestion(Struct, frozen=True):
    question: str
    confined: bool = False


class ShowDraft(Struct, frozen=True):
    question: str
    draft: str
    redactions: int


class Note(StrEnum):
    """Reasons for closing a card that the cause of the ask's ending does not tell."""

    RAN = "ran"
    RESTARTED = "restarted"
    UNCOLLECTED = "uncollected"
    REPLACED = "replaced"
    REASON_SENT = "reason_sent"
    REASON_UNCOLLECTED = "reason_uncollected"


class CloseCard(Struct, frozen=True):
    """Blanks the latest card, or rewords it if it is blank already."""

    why: Cause | Note


class TellOwner(Struct, frozen=True):
    """A new DM, for news that finds no card open."""

    what: Cause | DraftFailure
    no_sandbox: bool = False


class Deliver(Struct, frozen=True):
    ending: Ending


class Forget(Struct, frozen=True):
    keep_row: bool  # for an asker that has yet to hear how it ended


Effect = (
    Commit
    | OfferQuestion
    | StartHandler
    | ReleaseResponder
    | ShowQuestion
    | ShowDraft
    | CloseCard
    | TellOwner
    | Deliver
    | Forget
)
