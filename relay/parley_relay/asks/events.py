"""What can happen to an ask."""

from msgspec import Struct

from parley_shared.outcomes import Cause, DraftFailure


class Event(Struct, frozen=True):
    pass


# The asker


class Submitted(Event, frozen=True):
    question: str


class Cancelled(Event, frozen=True):
    pass


class AskerGone(Event, frozen=True):
    """Away for the whole grace period."""


class Collected(Event, frozen=True):
    """The asker has acknowledged the ending."""


# The responder


class Accepted(Event, frozen=True):
    """This responder process has acknowledged the question."""

    responder: str
    confined: bool = False


class SandboxChanged(Accepted, frozen=True):
    """An acceptance that makes gate 1's line about the sandbox untrue."""


class Result(Event, frozen=True):
    responder: str


class Drafted(Result, frozen=True):
    text: str
    redactions: int = 0


class DraftFailed(Result, frozen=True):
    failure: DraftFailure
    no_sandbox: bool = False


class ResponderGone(Event, frozen=True):
    pass


# Discord


class CardPosted(Event, frozen=True):
    """Every message of the card has arrived unaltered."""

    card: str


class CardFailed(Event, frozen=True):
    pass


class Decision(Event, frozen=True):
    by: str
    card: str


class Run(Decision, frozen=True):
    pass


class Approve(Decision, frozen=True):
    pass


class Deny(Decision, frozen=True):
    reason: str | None = None


# The relay


class DeadlinePassed(Event, frozen=True):
    pass


class Severed(Event, frozen=True):
    """The two are no longer contacts."""


class RelayFailed(Event, frozen=True):
    cause: Cause


class Interrupted(Event, frozen=True):
    """Taken over from a node that lost it before it ended."""


class Recalled(Event, frozen=True):
    """Taken over after it ended. Its row tells how, but nothing that was said."""

    cause: Cause
