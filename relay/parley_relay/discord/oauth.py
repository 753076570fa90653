"""Discord's OAuth code grant, used only to learn who someone is."""

import asyncio
from typing import Final
from urllib.parse import quote, urlencode

from msgspec import Struct

from parley_relay.discord.http import DiscordError, Http
from parley_relay.discord.interactions import User
from parley_relay.settings import Install, Settings
from parley_relay.store.accounts import Account

_AT_ONCE: Final = 8


class _Grant(Struct):
    access_token: str


class OAuth:
    """Builds the link to Discord's consent page, and exchanges the code that comes back for the user's identity."""

    def __init__(self, http: Http, settings: Settings, application_id: str) -> None:
        self._http = http
        self._settings = settings
        self._application_id = application_id
        self._turns = asyncio.Semaphore(_AT_ONCE)

    def authorize_url(self, state: str) -> str:
        query = {
            "response_type": "code",
            "client_id": self._application_id,
            "redirect_uri": self._settings.callback_url,
            "state": state,
            "prompt": "consent",
            "scope": "identify",
        }
        if self._settings.install is Install.USER:
            # Installing the app on the account is what lets the bot DM someone outside a shared server.
            query |= {"scope": "identify applications.commands", "integration_type": "1"}
        return f"{self._settings.discord_base_url}/oauth2/authorize?{urlencode(query, quote_via=quote)}"

    async def identify(self, code: str) -> Account:
        """The access token is dropped here, not revoked: revoking it would also uninstall the app."""
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": self._settings.callback_url}
        try:
            async with asyncio.timeout(self._settings.timing.delivery), self._turns:
                granted = await self._http.grant(self._application_id, self._settings.client_secret, **form)
                bearer = {"Authorization": f"Bearer {granted.parse(_Grant).access_token}"}
                return (await self._http.request("GET", "/users/@me", bearer)).parse(User).as_account()
        except TimeoutError:
            raise DiscordError from None
