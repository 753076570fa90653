"""What the state machine asks to have done, in the order that it lists them."""

from enum import StrEnum

from msgspec import Struct

from parley_relay.asks.machine.events import Drafted, DraftFailed
from parley_shared.outcomes import Cause


class Ending(Struct, frozen=True):
    """How an ask ended, as its asker is told."""

    cause: Cause
    answer: str | None = None
    reason: str | None = None
    reason_lost: bool = False  # the owner gave one, but the relay no longer has it

    @property
    def gave_reason(self) -> bool:
        return self.cause is Cause.DENIED and bool(self.reason or self.reason_lost)


class Commit(Struct, frozen=True):
    """Writes the new state to the row. Always first: nothing else happens unless this node still owns the ask."""

    ending: Cause | None
    passes_gate: bool = False  # for Run and Approve: the two must still be contacts, and no card have just closed


class RecordMessages(Struct, frozen=True):
    """Writes the ids of the cards' messages to the row, and nothing else. Comes first, as Commit does."""


class OfferQuestion(Struct, frozen=True):
    """Gives the question to whichever responder is connected. That starts nothing."""

    question: str


class FetchDraft(Struct, frozen=True):
    """Asks this responder for the draft that it has already made. That starts nothing either."""

    responder: str


class StartHandler(Struct, frozen=True):
    """Tells this responder to run the question that it was offered, unless it already has."""

    responder: str
    confined: bool  # gate 1 said so, and no unconfined responder may run it


class ReleaseResponder(Struct, frozen=True):
    """Stops the handler, and lets the responder forget the question and the draft."""

    cause: Cause


class ShowQuestion(Struct, frozen=True):
    """Posts gate 1."""

    question: str
    confined: bool
    obstacle: str | None


class ShowDraft(Struct, frozen=True):
    """Posts gate 2."""

    question: str
    draft: Drafted


class ResumeCards(Struct, frozen=True):
    """Blanks whatever an earlier run had closed. With `sending`, that run may have left a card half sent."""

    sending: bool


class Note(StrEnum):
    """Reasons for closing a card, other than the cause of the ask's ending."""

    RAN = "ran"
    RESTARTED = "restarted"
    UNCOLLECTED = "uncollected"
    REPLACED = "replaced"
    REASON_SENT = "reason_sent"
    REASON_UNCOLLECTED = "reason_uncollected"
    UNCONFIRMED = "unconfirmed"
    REASON_UNCONFIRMED = "reason_unconfirmed"
    DRAFT_FAILED = "draft_failed"


class CloseCard(Struct, frozen=True):
    """Blanks the latest card, or rewords it if it is blank already."""

    why: Cause | Note


class TellOwner(Struct, frozen=True):
    """Sends the owner a new DM, for news that arrives while no card is open."""

    what: Cause | DraftFailed


class Deliver(Struct, frozen=True):
    """From now on the asker's connection is given `Ask.ending`. An answer or a reason leaves in no other way."""

    ending: Ending


class Forget(Struct, frozen=True):
    """Drops the ending's text now, and the ask once its cards are blank."""

    keep_row: bool  # for an asker that has yet to hear how it ended


class Suspend(Struct, frozen=True):
    """Stops the timers and sends nothing new. The cards stay open, for whoever resumes the ask."""


class LetGo(Struct, frozen=True):
    """Stops all work and drops the ask, touching neither its cards nor its responder: they are another node's."""


Effect = (
    Commit
    | RecordMessages
    | OfferQuestion
    | FetchDraft
    | StartHandler
    | ReleaseResponder
    | ShowQuestion
    | ShowDraft
    | ResumeCards
    | CloseCard
    | TellOwner
    | Deliver
    | Forget
    | Suspend
    | LetGo
)
