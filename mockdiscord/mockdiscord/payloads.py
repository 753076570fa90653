"""The JSON bodies that an app may send, with the limits that each field has on its own."""

import re
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from mockdiscord.errors import InvalidForm
from mockdiscord.model import Json

Shape = TypeVar("Shape")
Snowflake = Annotated[str, Meta(pattern=r"^(0|[1-9][0-9]{0,19})$")]
Url = Annotated[str, Meta(pattern=r"^https?://\S+$")]
WebUrl = Annotated[Url, Meta(max_length=2048)]
Filled = Annotated[str, Meta(min_length=1)]
CustomId = Annotated[Filled, Meta(max_length=100)]
Title = Annotated[Filled, Meta(max_length=45)]

TWO_UTF16_UNITS = re.compile("[\U00010000-\U0010ffff]")


def parse(data: Any, shape: type[Shape]) -> Shape:
    """Lengths are in UTF-16 units, so they are checked on a copy that has a character for each unit."""
    try:
        payload = msgspec.convert(data, shape)
        widened = TWO_UTF16_UNITS.sub(r"\g<0>\g<0>", msgspec.json.encode(data).decode())
        msgspec.json.decode(widened, type=shape)
        return payload
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        raise InvalidForm(path.strip(".`"), problem) from None


class Payload(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Discord ignores an unknown key. It is nearly always a misspelling, so the mock refuses it."""


class EmbedAuthor(Payload):
    name: Annotated[Filled, Meta(max_length=256)]
    url: WebUrl | None = None
    icon_url: WebUrl | None = None


class EmbedFooter(Payload):
    text: Annotated[Filled, Meta(max_length=2048)]
    icon_url: WebUrl | None = None


class EmbedField(Payload):
    name: Annotated[str, Meta(max_length=256)]
    value: Annotated[str, Meta(max_length=1024)]
    inline: bool | None = None


class EmbedImage(Payload):
    url: WebUrl


class Embed(Payload):
    type: Literal["rich"] | None = None
    title: Annotated[str, Meta(max_length=256)] | None = None
    description: Annotated[str, Meta(max_length=4096)] | None = None
    url: WebUrl | None = None
    color: Annotated[int, Meta(ge=0, le=0xFFFFFF)] | None = None
    timestamp: str | None = None
    author: EmbedAuthor | None = None
    footer: EmbedFooter | None = None
    image: EmbedImage | None = None
    thumbnail: EmbedImage | None = None
    fields: Annotated[list[EmbedField], Meta(max_length=25)] | None = None

    def __post_init__(self) -> None:
        if not (self.text or self.image or self.thumbnail):
            raise ValueError("An embed must show something")

    @property
    def text(self) -> str:
        """All that counts towards a message's total."""
        parts = [self.title, self.description]
        parts += [self.author.name if self.author else None, self.footer.text if self.footer else None]
        parts += [field.name + field.value for field in self.fields or ()]
        return "".join(filter(None, parts))


class Component(Payload, tag_field="type", kw_only=True):
    id: Annotated[int, Meta(ge=0)] | None = None


class Emoji(Payload):
    name: Filled
    id: Snowflake | None = None


class Button(Component, tag=2):
    style: Literal[1, 2, 3, 4, 5]
    label: Annotated[Filled, Meta(max_length=80)] | None = None
    emoji: Emoji | None = None
    custom_id: CustomId | None = None
    url: Annotated[Url, Meta(max_length=512)] | None = None
    disabled: bool = False

    def __post_init__(self) -> None:
        if not (self.label or self.emoji):
            raise ValueError("A button needs a `label` or an `emoji`")
        is_link = self.style == 5
        if is_link != bool(self.url) or is_link == bool(self.custom_id):
            raise ValueError("A link button needs a `url`, any other a `custom_id`, and none has both")


class ActionRow(Component, tag=1):
    components: Annotated[list[Button], Meta(min_length=1, max_length=5)]


class AllowedMentions(Payload):
    parse: list[Literal["users", "roles", "everyone"]] = []
    users: Annotated[list[Snowflake], Meta(max_length=100)] = []
    roles: Annotated[list[Snowflake], Meta(max_length=100)] = []
    replied_user: bool = False

    def __post_init__(self) -> None:
        if ("users" in self.parse and self.users) or ("roles" in self.parse and self.roles):
            raise ValueError("A kind in `parse` cannot also have a list of ids")


class MessageEdit(Payload):
    """A field left out stays as it was; null clears it."""

    content: Annotated[str, Meta(max_length=2000)] | UnsetType | None = UNSET
    embeds: Annotated[list[Embed], Meta(max_length=10)] | UnsetType | None = UNSET
    components: Annotated[list[ActionRow], Meta(max_length=5)] | UnsetType | None = UNSET
    attachments: Annotated[list[Json], Meta(max_length=0)] | None = None  # The mock takes no files.
    allowed_mentions: AllowedMentions | None = None
    flags: Annotated[int, Meta(ge=0)] | None = None


class Reply(MessageEdit):
    tts: bool | None = None


class MessageCreate(Reply):
    nonce: Annotated[str, Meta(max_length=25)] | int | None = None
    enforce_nonce: bool | None = None


class MessageQuery(Payload):
    limit: Annotated[str, Meta(pattern=r"^(100|[1-9][0-9]?)$")] = "50"
    before: Snowflake = str(2**63)


class TextInput(Component, tag=4):
    custom_id: CustomId
    style: Literal[1, 2]
    label: Title | None = None
    placeholder: Annotated[str, Meta(max_length=100)] | None = None
    value: str | None = None
    required: bool = True
    min_length: Annotated[int, Meta(ge=0, le=4000)] = 0
    max_length: Annotated[int, Meta(ge=1, le=4000)] = 4000

    def __post_init__(self) -> None:
        if max(self.min_length, len(self.value or "")) > self.max_length:
            raise ValueError("Neither `min_length` nor the length of `value` may be above `max_length`")


class Label(Component, tag=18):
    label: Title
    component: TextInput
    description: Annotated[str, Meta(max_length=100)] | None = None

    def __post_init__(self) -> None:
        if self.component.label:
            raise ValueError("An input inside a Label must have no `label` of its own")


class InputRow(Component, tag=1):
    components: tuple[TextInput]

    def __post_init__(self) -> None:
        if not self.component.label:
            raise ValueError("An input inside an action row needs a `label`")

    @property
    def component(self) -> TextInput:
        return self.components[0]


class ModalForm(Payload):
    custom_id: CustomId
    title: Title
    components: Annotated[list[Label | InputRow], Meta(min_length=1, max_length=5)]

    def __post_init__(self) -> None:
        if len({row.component.custom_id for row in self.components}) < len(self.components):
            raise ValueError("Each `custom_id` must be unique")


class Deferral(Payload):
    flags: Literal[0, 64] | None = None


class Callback(Payload):
    type: int
    data: Json | None = None


class CreateDm(Payload):
    recipient_id: Snowflake


class InstallParams(Payload):
    scopes: Annotated[list[Literal["applications.commands", "bot"]], Meta(min_length=1)]
    permissions: Snowflake | int = "0"


class IntegrationType(Payload):
    oauth2_install_params: InstallParams | None = None


class ApplicationEdit(Payload):
    """There is no `redirect_uris` here: only the portal sets those."""

    interactions_endpoint_url: WebUrl | UnsetType | None = UNSET
    integration_types_config: Annotated[dict[Literal["0", "1"], IntegrationType | None], Meta(min_length=1)] | None = (
        None
    )
