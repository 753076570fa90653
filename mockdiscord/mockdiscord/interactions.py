"""Button presses and modal submits: what is sent, and what the app's inline response does."""

import ipaddress
from typing import NamedTuple
from urllib.parse import urlsplit

from mockdiscord import model, payloads, views
from mockdiscord.discord import Discord
from mockdiscord.errors import ControlError, DiscordError, InvalidForm
from mockdiscord.model import RESPONSE_DEADLINE, Field, Json, Layout, Message, Modal, Result, Seconds, SignedInteraction

BUTTON, MODAL_SUBMIT = 3, 5
REPLY, DEFERRED_REPLY, DEFERRED_UPDATE, UPDATE, OPEN_MODAL = 4, 5, 6, 7, 9
CALLBACKS = {
    BUTTON: {REPLY, DEFERRED_REPLY, DEFERRED_UPDATE, UPDATE, OPEN_MODAL},
    MODAL_SUBMIT: {REPLY, DEFERRED_REPLY, DEFERRED_UPDATE, UPDATE},
}


class Interaction(NamedTuple):
    type: int
    user: model.User
    message: Message
    data: Json


class Interactions:
    """The control API's commands that play a person: each is sent to the app, whose response is applied to the DM."""

    def __init__(self, discord: Discord) -> None:
        self._discord = discord
        self._endpoint = discord.endpoint

    async def ping(self, signature: model.Signature, url: str | None) -> Result:
        url = self._url_for(url)
        result = await self._endpoint.ping(url, signature)
        if signature != "good" and result.status == 200 and url == self._discord.app.interactions_url:
            self._discord.app.interactions_url = None  # Discord removes an endpoint that fails its probe.
        return result

    async def press(
        self,
        message: Message,
        label: str,
        stale: bool = False,
        as_user: str | None = None,
        url: str | None = None,
        deadline: Seconds = RESPONSE_DEADLINE,
    ) -> Result:
        shown = message if stale else self._discord.dms.find(message.user_id, message.id)
        if shown is None:
            raise ControlError("That message is gone; only a stale press can reach it")
        return await self._deliver(self._pressed(shown, label, as_user), url, deadline)

    def sign_press(self, message: Message, label: str, as_user: str | None, url: str | None) -> SignedInteraction:
        return self._sign(self._pressed(message, label, as_user), url)

    async def submit(
        self,
        modal: Modal,
        values: dict[str, str],
        layout: Layout | None = None,
        as_user: str | None = None,
        url: str | None = None,
        deadline: Seconds = RESPONSE_DEADLINE,
    ) -> Result:
        if unknown := values.keys() - {field.custom_id for field in modal.fields}:
            raise ControlError(f"The modal has no input {min(unknown)!r}")
        rows = [_submitted(layout or modal.layout, 2 * n + 1, field, values) for n, field in enumerate(modal.fields)]
        user = self._discord.user(as_user or modal.user_id)
        data = {"custom_id": modal.custom_id, "components": rows}
        return await self._deliver(Interaction(MODAL_SUBMIT, user, self._latest(modal.message), data), url, deadline)

    def _pressed(self, message: Message, label: str, as_user: str | None) -> Interaction:
        if label not in message.buttons:
            raise ControlError(f"That message has no button {label!r}; it has {list(message.buttons)}")
        user = self._discord.user(as_user or message.user_id)
        return Interaction(BUTTON, user, message, {"custom_id": message.buttons[label], "component_type": 2})

    def _latest(self, copy: Message) -> Message:
        return self._discord.dms.find(copy.user_id, copy.id) or copy

    def _url_for(self, other: str | None) -> str:
        if other and not _is_loopback(other):
            raise ControlError("A single interaction can be directed only at a loopback URL")
        if url := other or self._discord.app.interactions_url:
            return url
        raise ControlError("The app has no interactions URL")

    def _sign(self, interaction: Interaction, url: str | None) -> SignedInteraction:
        user, message = interaction.user, interaction.message
        fields = {
            "type": interaction.type,
            "data": interaction.data,
            "user": views.user(user),
            "message": views.message(message, self._discord.app),
            "channel_id": message.channel_id,
            "channel": views.channel(self._discord.user(message.user_id)),
            "context": 1,
            "locale": "en-US",
            "app_permissions": "562949953863680",
            "attachment_size_limit": 10 * 1024 * 1024,
            "authorizing_integration_owners": {"1": user.id} if user.installed else {"0": "0"},
        }
        return self._endpoint.sign(self._url_for(url), fields)

    async def _deliver(self, interaction: Interaction, url: str | None, deadline: float) -> Result:
        user_id = interaction.user.id
        result = await self._endpoint.post(self._sign(interaction, url), deadline, user_id)
        if result.status is None:
            return result
        if result.failure:
            self._endpoint.fail(result, user_id, result.failure)
            return result
        self._discord.journal.record("create_interaction_response", user_id, result.body).status = 200
        try:
            self._apply(interaction, result)
        except DiscordError as error:
            self._endpoint.fail(result, user_id, str(error))
        return result

    def _apply(self, interaction: Interaction, result: Result) -> None:
        callback = payloads.parse(result.body, payloads.Callback)
        data, dms = callback.data or {}, self._discord.dms
        if callback.type not in CALLBACKS[interaction.type]:
            raise InvalidForm("type", f"Callback {callback.type} cannot answer interaction {interaction.type}")
        if callback.type == REPLY:
            result.message = dms.reply(interaction.user, payloads.parse(data, payloads.Reply))
        elif callback.type == UPDATE:
            edit = payloads.parse(data, payloads.MessageEdit)
            result.message = dms.edit(self._latest(interaction.message), edit)
        elif callback.type == OPEN_MODAL:
            result.modal = _opened(payloads.parse(data, payloads.ModalForm), interaction)
        else:
            payloads.parse(data, payloads.Deferral)
        result.type = callback.type


def _is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _opened(form: payloads.ModalForm, interaction: Interaction) -> Modal:
    layout: Layout = "label" if isinstance(form.components[0], payloads.Label) else "action_row"
    fields = [_field(row) for row in form.components]
    return Modal(form.custom_id, form.title, layout, fields, interaction.message, interaction.user.id)


def _field(row: payloads.Label | payloads.InputRow) -> Field:
    box = row.component
    label, description = (row.label, row.description) if isinstance(row, payloads.Label) else (box.label, None)
    return Field(
        custom_id=box.custom_id,
        label=label or "",
        description=description,
        placeholder=box.placeholder,
        value=box.value,
        paragraph=box.style == 2,
        required=box.required,
        min_length=box.min_length,
        max_length=box.max_length,
    )


def _submitted(layout: Layout, row_id: int, field: Field, values: dict[str, str]) -> Json:
    """Lengths go unchecked, since nothing says that Discord's servers check them."""
    value = values.get(field.custom_id, "")
    box = {"type": 4, "id": row_id + 1, "custom_id": field.custom_id, "value": value}
    if layout == "label":
        return {"type": 18, "id": row_id, "component": box}
    return {"type": 1, "id": row_id, "components": [box]}
