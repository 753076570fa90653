"""One request to Discord's API, read and ready for an operation."""

import base64
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from aiohttp import web

from mockdiscord import payloads
from mockdiscord.discord import Discord
from mockdiscord.errors import DiscordError, InvalidForm, OAuthError
from mockdiscord.model import Message, User


@dataclass
class Call:
    """A request with its body read, and helpers that parse it as Discord would."""

    discord: Discord
    request: web.Request
    body: bytes

    @cached_property
    def json(self) -> Any:
        """None if the body is not JSON."""
        try:
            return msgspec.json.decode(self.body)
        except (ValueError, RecursionError):
            return None

    @cached_property
    def form(self) -> dict[str, str]:
        if self.request.content_type != "application/x-www-form-urlencoded":
            return {}
        return dict(parse_qsl(self.body.decode(errors="replace")))

    def payload(self, shape: type[payloads.Shape]) -> payloads.Shape:
        if self.request.content_type != "application/json":
            raise InvalidForm("", "Content-Type must be application/json")
        if self.json is None:
            raise DiscordError(400, 50109, violation="The body is not a JSON object")
        return payloads.parse(self.json, shape)

    def credential(self, scheme: str) -> str:
        given_scheme, _, credential = self.request.headers.get("authorization", "").partition(" ")
        return credential if given_scheme == scheme else ""

    def check_client(self) -> None:
        if not self.form:
            raise OAuthError("invalid_request", "The body must be application/x-www-form-urlencoded.")
        client = (self.discord.app.id, self.discord.app.client_secret)
        in_form = (self.form.get("client_id"), self.form.get("client_secret")) == client
        if not in_form and self.credential("Basic") != base64.b64encode(":".join(client).encode()).decode():
            raise OAuthError("invalid_client", "Wrong client id or secret.", status=401)

    def concerns(self) -> str | None:
        """The id of the person that the call is about, by which records and faults are matched."""
        if channel_id := self.request.match_info.get("channel_id"):
            user = self.discord.people.by_channel.get(channel_id)
        elif isinstance(self.json, dict):
            user = self.discord.people.by_id.get(str(self.json.get("recipient_id")))
        else:
            secret = self.credential("Bearer") or self.form.get("code") or self.form.get("token", "")
            return grant.user_id if (grant := self.discord.grants.find(secret)) else None
        return user.id if user else None

    def recipient(self) -> User:
        if user := self.discord.people.by_channel.get(self.request.match_info["channel_id"]):
            return user
        raise DiscordError(404, 10003)

    def message(self) -> Message:
        """To the REST API, ephemeral replies do not exist."""
        message = self.discord.dms.find(self.recipient().id, self.request.match_info["message_id"])
        if message is None or message.ephemeral:
            raise DiscordError(404, 10008)
        return message
