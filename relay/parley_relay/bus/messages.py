"""What one node can ask of another. Every request is safe to repeat."""

from typing import Generic, TypeVar

from msgspec import Struct

from parley_relay.discord.interactions import Press
from parley_shared import wire

R = TypeVar("R")


class Message(Struct, frozen=True, tag=True):
    pass


class Request(Message, Generic[R], frozen=True):
    """A message whose reply is an R."""


# Replies


class Holder(Message, frozen=True):
    """The responder that holds an account's place. Of two that both think so, the higher rank stays."""

    responder: str
    rank: tuple[float, str]


class JobState(Message, frozen=True):
    responder: str
    result: wire.Draft | wire.Failed | None = None
    confined: bool = False


class Superseded(Message, frozen=True):
    """A later attempt at this ask has been seen: the caller has lost it."""


class CardClosed(Message, frozen=True):
    line: str


class AskForReason(Message, frozen=True):
    pass


class Unmoved(Message, frozen=True):
    """The press decided nothing, and the card stays as it is."""

    why: str


Verdict = CardClosed | AskForReason | Unmoved
View = wire.Progress | wire.Ended


# To a room


class WhoIsThere(Request[Holder], frozen=True):
    pass


class Claim(Request[Holder], frozen=True):
    """Gives whichever of the two holders stays."""

    claimant: Holder


class Dismiss(Request[None], frozen=True):
    token_hash: str | None  # None dismisses a responder whatever its token


class Sync(Request[JobState | Superseded], frozen=True):
    """All that an ask wants of the responder, whatever it has said before. A long poll while nothing is new."""

    key: str
    attempt: int
    asker: str
    question: str
    deadline: float
    known: str | None  # the responder that has accepted it
    run_on: str | None  # the responder that the owner let run it
    only_confined: bool = False  # the owner pressed Run on a card that said so


class Release(Request[None], frozen=True):
    key: str
    attempt: int
    cause: str | None = None


# To the node that owns an ask


class ToAsk(Request[R], frozen=True):
    key: str


class Watch(ToAsk[View], frozen=True):
    """Says that the asker is still there. A long poll until the ask has left the stage `seen`."""

    question: str
    seen: str | None


class Cancel(ToAsk[None], frozen=True):
    pass


class Collect(ToAsk[None], frozen=True):
    pass


class Sever(ToAsk[None], frozen=True):
    pass


class Pressed(ToAsk[Verdict], frozen=True):
    press: Press


AnyRequest = WhoIsThere | Claim | Dismiss | Sync | Release | Watch | Cancel | Collect | Sever | Pressed
AnyReply = Holder | JobState | Superseded | Verdict | View | None
