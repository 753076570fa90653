"""What the control API speaks. The server and its Python client share these types."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Json = dict[str, Any]
Seconds = Annotated[float, Meta(ge=0, le=86_400)]
Count = Annotated[int, Meta(ge=1)]
Layout = Literal["label", "action_row"]
Signature = Literal["good", "bad", "missing"]

# Discord's OpenAPI operationIds, but for the two OAuth calls, which that file leaves out.
Operation = Literal[
    "create_dm",
    "create_message",
    "update_message",
    "delete_message",
    "get_message",
    "list_messages",
    "get_my_user",
    "list_my_guilds",
    "get_my_application",
    "update_my_application",
    "oauth2_token",
    "oauth2_revoke",
]

SUPPRESS_EMBEDS = 1 << 2
EPHEMERAL = 1 << 6
SILENT = 1 << 12

RESPONSE_DEADLINE = 3.0


class Strict(Struct, forbid_unknown_fields=True):
    """A misspelt key is an error."""


class Application(Strict):
    """The app's credentials and its settings in the Developer Portal."""

    id: str
    bot_token: str
    client_secret: str
    public_key: str
    name: str = "Parley"
    redirect_uris: Annotated[list[str], Meta(max_length=10)] = []
    interactions_url: str | None = None
    bot_public: bool = True
    bot_require_code_grant: bool = False
    integration_types: list[Literal[0, 1]] = []  # 0 is server install, 1 user install.
    bot_in_server: bool = False


class User(Strict):
    """A synthetic person, and what decides whether the bot may DM them."""

    id: str
    channel_id: str
    username: str
    global_name: Annotated[str, Meta(max_length=32)] | None = None
    avatar: str | None = None
    shares_server: bool = False
    allows_server_dms: bool = True
    installed: bool = False
    blocked: bool = False


class Message(Struct, frozen=True):
    """One version of a message from the bot to `user_id`."""

    id: str
    user_id: str
    channel_id: str
    created_at: float
    content: str = ""
    embeds: list[Json] = []
    components: list[Json] = []
    flags: int = 0
    pings: list[str] = []  # The mentions that `allowed_mentions` let through, as written.
    edited_at: float | None = None
    nonce: str | int | None = None

    @property
    def buttons(self) -> dict[str, str]:
        """The `custom_id` of each button that can be pressed, by label."""
        return {
            button.get("label", ""): button["custom_id"]
            for row in self.components
            for button in row["components"]
            if "custom_id" in button and not button.get("disabled")
        }

    @property
    def edited(self) -> bool:
        return self.edited_at is not None

    @property
    def ephemeral(self) -> bool:
        return bool(self.flags & EPHEMERAL)

    @property
    def silent(self) -> bool:
        """Whether it arrived without a notification."""
        return bool(self.flags & SILENT)


class MessageEvent(Strict, tag="message"):
    kind: Literal["created", "edited", "deleted"]
    message: Message


class UserEvent(Strict, tag="user"):
    user: User


class Field(Strict):
    """A text input of a modal."""

    custom_id: str
    label: str
    description: str | None = None
    placeholder: str | None = None
    value: str | None = None
    paragraph: bool = False
    required: bool = True
    min_length: int = 0
    max_length: int = 4000


class Modal(Strict):
    """An open modal, with the message whose button opened it."""

    custom_id: str
    title: str
    layout: Layout
    fields: list[Field]
    message: Message
    user_id: str


class Result(Strict):
    """How the app answered an interaction."""

    status: int | None = None  # None if no answer came.
    body: Any = None  # Parsed JSON, or else text.
    elapsed: float = 0
    failure: str | None = None  # Why Discord would show "This interaction failed".
    type: int | None = None  # The callback type, if the answer was valid.
    message: Message | None = None  # The updated message (type 7) or the reply (type 4).
    modal: Modal | None = None


class SignedInteraction(Strict):
    """A POST exactly as Discord would send it."""

    url: str
    headers: dict[str, str]
    body: bytes


class Fault(Strict):
    """Something that goes wrong with matching requests. `MockDiscord.inject` explains each field."""

    operation: Operation
    user: str | None = None
    containing: str | None = None
    skip: Annotated[int, Meta(ge=0)] = 0
    count: Count | None = 1
    status: Annotated[int, Meta(ge=400, le=599)] | None = None
    code: int = 0
    html: bool = False
    retry_after: Seconds | None = None
    take_effect: bool = False
    delay_before: Seconds = 0
    delay_after: Seconds = 0
    hold: Literal["before", "after"] | None = None
    replace: tuple[str, str] | None = None


class RateLimits(Strict):
    """Discord publishes only the global figure. The others are those commonly seen."""

    enabled: bool = True
    global_per_second: Count = 50
    channel_requests: Count = 5
    channel_seconds: Seconds = 5
    old_edit_requests: Count = 3
    old_edit_seconds: Seconds = 6
    old_after_seconds: Seconds = 3600


class Record(Strict):
    """A REST request, or an inline response (operation `create_interaction_response`)."""

    operation: str
    user_id: str | None
    body: Any  # Parsed JSON, or None for a request that carries none.
    at: float
    status: int | None = None  # None while the request is held or delayed.


class Violation(Strict):
    """Something the app did that Discord does not allow."""

    operation: str
    user_id: str | None
    problem: str
