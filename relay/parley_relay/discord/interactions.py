"""From the bytes of a request to a verified, typed interaction. Pure."""

from typing import Annotated, Final

import msgspec
from msgspec import Meta, Struct
from nacl.exceptions import BadSignatureError
from nacl.signing import VerifyKey

from parley_relay.discord.messages import Action, CardId, parse_custom_id
from parley_relay.store.accounts import Account
from parley_relay.store.closings import Closing
from parley_shared import wire

Snowflake = Annotated[str, Meta(pattern=r"\A[0-9]{1,20}\Z")]

_EPOCH: Final = 1_420_070_400  # an id holds the milliseconds since this moment
_LONGEST_TRANSIT: Final = 3  # Discord waits no longer, so any more is a difference between the clocks
_PING, _BUTTON, _MODAL_SUBMIT = 1, 3, 5


class BadSignature(Exception):
    """The request was not signed by Discord."""


class User(Struct):
    """A Discord user. `global_name` is left out on purpose: anyone can type anything there."""

    id: Snowflake
    username: Annotated[str, Meta(pattern=r"\A[^\x00-\x1f]{1,32}\Z")]
    avatar: Annotated[str, Meta(pattern=r"\A\w{1,64}\Z")] | None = None

    def as_account(self) -> Account:
        return Account(self.id, self.username, self.avatar)


class Ping(Struct, frozen=True):
    """Discord's check that the interactions URL works."""


class Press(Struct, frozen=True):
    """A button press, or the submission of the modal that a button opened."""

    person: Account
    card: CardId
    action: Action
    channel: str
    message: str
    reason: str | None = None
    pressed_at: float | None = None  # by Discord's clock
    already_blank: bool = False
    received_at: float | None = None  # by the relay's clock

    def closing(self, now: float, settle: float) -> Closing:
        """What to store if this press closes its card `now`. However long it has waited, it counts as when made."""
        received_at = self.received_at or now
        pressed_at = self.pressed_at or received_at
        delay = min(max(received_at - pressed_at, 0), _LONGEST_TRANSIT) + max(now - received_at, 0)
        return Closing(self.person.id, self.card.nonce, closed_at=pressed_at + delay, quiet_since=pressed_at - settle)


class _Component(Struct):
    value: str | None = None
    component: "_Component | None" = None  # inside a label
    components: "list[_Component]" = []  # inside an action row

    def text(self) -> str | None:
        inner = self.component or next(iter(self.components), None)
        return inner.text() if inner else self.value


class _Data(_Component):
    custom_id: str = ""


class _Member(Struct):
    user: User


class _Message(Struct):
    id: Snowflake
    channel_id: Snowflake
    components: list[msgspec.Raw] | None = None


class _Interaction(Struct):
    type: int
    id: Snowflake | None = None
    data: _Data | None = None
    user: User | None = None  # in a DM
    member: _Member | None = None  # in a server
    message: _Message | None = None


_DECODER: Final = msgspec.json.Decoder(_Interaction)


def time_of(snowflake: str) -> float:
    return _EPOCH + (int(snowflake) >> 22) / 1_000


def snowflake_at(time: float) -> int:
    return int((time - _EPOCH) * 1_000) << 22


def verify_and_parse(body: bytes, *, signature: str, timestamp: str, key: VerifyKey) -> Ping | Press | None:
    """None if it is from no card of ours. Raises BadSignature before looking at the body, and wire.Malformed after.

    The timestamp's age is not judged: Discord documents no tolerance, and a replay finds its card closed.
    """
    try:
        key.verify(timestamp.encode() + body, bytes.fromhex(signature))
    except (BadSignatureError, ValueError):
        raise BadSignature from None
    interaction = wire.decode(_DECODER, body)
    return Ping() if interaction.type == _PING else _as_press(interaction)


def _as_press(interaction: _Interaction) -> Press | None:
    data, message = interaction.data, interaction.message
    user = interaction.user or (interaction.member.user if interaction.member else None)
    if not (data and message and user and (button := parse_custom_id(data.custom_id))):
        return None
    card, action = button
    submitted = interaction.type == _MODAL_SUBMIT and action is Action.DENY
    if interaction.type != _BUTTON and not submitted:
        return None
    return Press(
        user.as_account(),
        card,
        action,
        message.channel_id,
        message.id,
        reason=(data.text() or None) if submitted else None,
        pressed_at=time_of(interaction.id) if interaction.id else None,
        already_blank=submitted and message.components == [],
    )
