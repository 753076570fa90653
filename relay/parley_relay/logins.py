"""The first half of a login: to Discord and back, which ends in a code.

The CLI that begins a login keeps a PKCE verifier. Whoever signs in gets a code in their own browser, and only
that verifier can exchange it. So forwarding a login link gains nothing: its code never reaches the sender.
"""

import secrets
import time
from typing import Final

from msgspec import Struct

from parley_relay import codes
from parley_relay.discord.http import DiscordError
from parley_relay.discord.oauth import OAuth
from parley_relay.rates import PerMinute
from parley_relay.services import Services
from parley_shared import api, limits

_CODE_LENGTH: Final = 20


class SignIn(Struct, frozen=True):
    """How a visit to Discord ended, and where the CLI is listening, if it is."""

    port: int | None
    code: str | None = None
    error: str | None = None


class Logins:
    """Sends people to Discord, and gives a code to those who come back."""

    def __init__(self, services: Services, oauth: OAuth) -> None:
        self._store = services.store.logins
        self._oauth = oauth
        self._logins = PerMinute(services.settings.logins_per_minute, "logins from one address")

    async def begin_login(self, request: api.BeginLogin, address: str) -> api.LoginBegun:
        self._logins.spend(address)
        state = secrets.token_urlsafe(24)
        expires_at = time.time() + limits.LOGIN_LIFETIME
        await self._store.begin_login(codes.digest(state), request.challenge, request.port, expires_at)
        return api.LoginBegun(self._oauth.authorize_url(state))

    async def return_from_discord(self, state: str, discord_code: str | None, error: str | None) -> SignIn:
        if (begun := await self._store.spend_state(codes.digest(state), time.time())) is None:
            return SignIn(None, error="expired")
        challenge, port = begun
        if not discord_code:
            return SignIn(port, error=error if error == "access_denied" else "discord_failed")
        try:
            person = await self._oauth.identify(discord_code)
        except DiscordError:
            return SignIn(port, error="discord_failed")
        code = codes.new_code(_CODE_LENGTH)
        await self._store.issue_code(codes.digest(code), challenge, person, time.time() + limits.LOGIN_LIFETIME)
        return SignIn(port, code)
