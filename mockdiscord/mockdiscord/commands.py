"""The bodies of the control API's requests. A `user` is an id or a username."""

from msgspec import field

from mockdiscord.model import (
    RESPONSE_DEADLINE,
    Count,
    Json,
    Layout,
    Match,
    Message,
    Modal,
    Seconds,
    Signature,
    Strict,
)


class Configure(Strict):
    changes: Json
    verify: bool = False


class AddUser(Strict):
    username: str
    traits: Json = field(default_factory=dict)


class UpdateUser(Strict):
    user: str
    changes: Json


class Authorize(Strict):
    url: str
    user: str | None  # None cancels.


class Filter(Strict):
    user: str | None = None


class Listing(Strict):
    user: str


class Wait(Strict):
    user: str
    match: Match
    timeout: Seconds


class Delivery(Strict, kw_only=True):
    url: str | None = None
    deadline: Seconds = RESPONSE_DEADLINE


class Press(Delivery):
    message: Message
    label: str
    stale: bool = False
    as_user: str | None = None


class Submit(Delivery):
    modal: Modal
    values: dict[str, str]
    layout: Layout | None = None
    as_user: str | None = None


class Ping(Delivery):
    signature: Signature = "good"


class FaultId(Strict):
    fault: int


class WaitForFault(FaultId):
    hits: Count
    timeout: Seconds


class Records(Filter):
    operation: str | None = None
