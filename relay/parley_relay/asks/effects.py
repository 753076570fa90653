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


class ReleaseResponder(Struct, frozen=True):
    """Stops the handler, and lets the responder forget the question and the draft."""


class ShowQuestion(Struct, frozen=True):
    question: str


class ShowDraft(Struct, frozen=True):
    question: str
    draft: str
    redactions: int


class Note(StrEnum):
    """Reasons for closing a card that are not the ask's ending."""

    RAN = "ran"
    RESTARTED = "restarted"
    UNCOLLECTED = "uncollected"


class CloseCard(Struct, frozen=True):
    """Blanks the latest card, or rewords it if it is blank already."""

    why: Cause | Note


class TellOwner(Struct, frozen=True):
    """A new DM, for news that finds no card open."""

    what: Cause | DraftFailure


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
