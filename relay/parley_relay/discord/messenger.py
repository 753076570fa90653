"""The bot's DMs: sending them, and making sure that they are blanked."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Final

from msgspec import Struct

from parley_relay.background import Background
from parley_relay.discord import messages
from parley_relay.discord.http import DiscordError
from parley_relay.discord.interactions import Snowflake
from parley_relay.discord.messages import Json
from parley_relay.discord.rest import Rest
from parley_relay.errors import StorageFailed
from parley_relay.store.accounts import Account, AccountStore
from parley_shared.timing import Timing

log = logging.getLogger(__name__)

_NOT_OUR_CHANNEL: Final = (10003, 50001)
_BLANKING_SECONDS: Final = 24 * 3_600
_NONCE_SECONDS: Final = 120  # Discord remembers a nonce for "a few minutes"


class Sent(Struct, frozen=True):
    id: Snowflake
    channel_id: Snowflake
    content: str = ""


class _Channel(Struct):
    id: Snowflake


def new_nonce() -> str:
    return secrets.token_hex(12)  # Discord takes at most 25 characters


class Messenger:
    def __init__(self, rest: Rest, accounts: AccountStore, timing: Timing, background: Background) -> None:
        self._rest = rest
        self._accounts = accounts
        self._timing = timing
        self._background = background

    async def send(self, to: Account, message: Json, nonce: str | None = None) -> Sent:
        """Raises DiscordError. It can return later than `timing.delivery`, when Discord answers late."""
        body = message | {"nonce": nonce or new_nonce(), "enforce_nonce": True}
        if to.dm_channel:
            try:
                return await self._post(to.dm_channel, body)
            except DiscordError as error:
                if error.code not in _NOT_OUR_CHANNEL:  # as after moving the relay to another bot
                    raise
        return await self._post(await self._open_channel(to), body)

    def notify(self, to: Account, text: str) -> None:
        """Sends a line that nothing depends on."""

        async def send() -> None:
            with suppress(DiscordError):
                await self.send(to, messages.plain(text))

        self._background.spawn(send())

    async def find(self, to: Account, nonce: str, line: str) -> Sent | None:
        """After a send that may or may not have landed: the message if it did, and if not, `line` in its place.

        Discord answers a repeated nonce with the earlier message, which is the only way to learn its id.
        """
        async for _ in self._retries(_NONCE_SECONDS):
            try:
                return await self.send(to, messages.plain(line, silent=True), nonce)
            except DiscordError as error:
                if error.final:
                    break
        return None

    async def blank(self, channel: str, message: str, line: str) -> None:
        """Leaves only `line` of a message, outlasting an outage of up to a day."""
        async for _ in self._retries(_BLANKING_SECONDS):
            try:
                await self._rest.request(
                    "PATCH /channels/{channel}/messages/{message}",
                    Sent,
                    messages.blank(line),
                    within=self._timing.grace,
                    channel=channel,
                    message=message,
                )
            except DiscordError as error:
                if not error.final:
                    continue
            return
        log.error("gave up blanking a card")

    async def _retries(self, seconds: float) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        until, pause = loop.time() + seconds, self._timing.delivery / 10
        while loop.time() < until:
            yield
            await asyncio.sleep(pause)
            pause = min(2 * pause, 2 * self._timing.grace)

    async def _post(self, channel: str, body: Json) -> Sent:
        route = "POST /channels/{channel}/messages"
        return await self._rest.request(route, Sent, body, within=self._timing.delivery, channel=channel)

    async def _open_channel(self, to: Account) -> str:
        body = {"recipient_id": to.id}
        channel = await self._rest.request("POST /users/@me/channels", _Channel, body, within=self._timing.delivery)
        with suppress(StorageFailed):  # only a cache
            await self._accounts.set_dm_channel(to.id, channel.id)
        return channel.id
