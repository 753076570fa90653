"""What one node can ask of another. Every request is safe to repeat."""

from typing import Generic, TypeVar

from msgspec import Struct

from parley_relay.discord.interactions import Press
from parley_shared import wire

R = TypeVar("R")


class Message(Struct, frozen=True, tag=True):
    """Anything that crosses the bus."""


class Request(Message, Generic[R], frozen=True):
    """A message whose reply is an R."""


# Replies


class Holder(Message, frozen=True):
    """An account's active responder. If two both believe that they are, the one with the higher rank stays."""

    responder: str
    rank: tuple[float, str]
    paused: bool = False  # only in the reply to WhoIsThere


class JobState(Message, frozen=True):
    """What the connected responder has said about an ask."""

    responder: str
    accepted: wire.Accepted | None = None
    result: wire.Draft | wire.Failed | None = None


class Superseded(Message, frozen=True):
    """A later attempt at this ask has been seen: the caller has lost it."""


class CardClosed(Message, frozen=True):
    """The pressed card is closed, and should say `line`."""

    line: str
    by_ask: bool = False  # from a living ask, which expects `Replied`
    noted: bool = False  # this very press closed it, and `closings` says so already


class AskForReason(Message, frozen=True):
    """The card is open, so the modal may be shown."""


class Unmoved(Message, frozen=True):
    """The press decided nothing, and the card stays as it is."""

    why: str


PressResult = CardClosed | AskForReason | Unmoved
View = wire.Progress | wire.Ended


# To a room


class WhoIsThere(Request[Holder], frozen=True):
    """Answered by the room itself, without a word to its responder."""


class Claim(Request[Holder], frozen=True):
    """Challenges a room with another responder of the same account. The reply is whichever of the two stays."""

    claimant: Holder


class Dismiss(Request[None], frozen=True):
    """Disconnects a responder that has been logged out."""

    token_hash: str | None  # None dismisses a responder whatever its token


class Sync(Request[JobState | Superseded], frozen=True):
    """All that an ask now needs from the responder. It is a long poll until there is news since `seen`."""

    key: str
    attempt: int
    asker: str
    deadline: float
    question: str = ""
    seen: JobState | None = None
    run_on: str | None = None  # the responder that the owner let run it
    only_confined: bool = True  # the owner pressed Run on a card that said so
    fetch_from: str | None = None  # the responder whose draft gate 2 showed. Nothing is run then
    is_new: bool = False  # no responder has accepted it yet


class Release(Request[None], frozen=True):
    """The ask needs its responder no longer."""

    key: str
    attempt: int
    cause: str | None = None


# To any node


class HowSteady(Request[float], frozen=True):
    """Gives the seconds since that node last started, stalled or saw a fault."""


# To the node that owns an ask


class ToAsk(Request[R], frozen=True):
    """A request that is routed by the ask's key."""

    key: str


class Watch(ToAsk[View], frozen=True):
    """Says that the asker is still there. A long poll until the ask has left the stage `seen`."""

    question: str
    seen: str | None
    secret: str  # the key of the ask's digests, from the asker's token


class CancelAsk(ToAsk[None], frozen=True):
    """The asker has sent `cancel`."""


class Collect(ToAsk[None], frozen=True):
    """The asker has sent `ack`."""


class Sever(ToAsk[None], frozen=True):
    """The two are no longer contacts."""


class Pressed(ToAsk[PressResult | None], frozen=True):
    """A button press. The reply is None if the ask knows no such card."""

    press: Press


class Replied(ToAsk[None], frozen=True):
    """Discord has been given the reply to a press. Unless that blanked the message, the ask must edit it."""

    message: str
    line: str | None  # what the message now says. None if the reply was too late


AnyRequest = (
    WhoIsThere | Claim | Dismiss | Sync | Release | HowSteady | Watch | CancelAsk | Collect | Sever | Pressed | Replied
)
AnyReply = Holder | JobState | Superseded | PressResult | View | float | None
