"""The first half of a login: to Discord and back, which ends in a code.

The CLI that begins a login keeps a PKCE verifier. Whoever signs in gets a code in their own browser, and only
that verifier can exchange it. So forwarding a login link gains nothing: its code never reaches the sender.

A double click on Authorize comes back twice with one `state`, and the browser drops the first reply. So for a few
seconds, if Discord vouches afresh for the same person, a code that is still unspent is swapped for a new one. One
`state` therefore gives at most one live code and one login.
"""

import secrets
import time
from enum import StrEnum
from typing import Final

from msgspec import Struct

from parley_relay.base import codes
from parley_relay.base.rates import Rate
from parley_relay.discord.http import DiscordError
from parley_relay.discord.oauth import OAuth
from parley_relay.services import Services
from parley_shared import api, limits

_CODE_LENGTH: Final = 20
_DOUBLE_CLICK_SECONDS: Final = 10


class NoCode(StrEnum):
    """Why a visit to Discord gave no code."""

    CANCELLED = "access_denied"
    DISCORD_FAILED = "discord_failed"
    SPENT = "spent"
    BANNED = "banned"


class SignIn(Struct, frozen=True):
    """How a visit to Discord ended, and where the CLI is listening, if it is."""

    port: int | None
    code: str | None = None
    error: NoCode = NoCode.SPENT


class Logins:
    """Sends people to Discord, and gives a code to those who come back."""

    def __init__(self, services: Services, oauth: OAuth) -> None:
        self._store = services.store.logins
        self._people = services.store.people
        self._oauth = oauth
        self._logins = Rate(services.settings.logins_per_minute, "logins from one address", "minute")
        self._returns = Rate(services.settings.logins_per_minute, "returns from Discord to one address", "minute")

    async def begin_login(self, request: api.BeginLogin, address: str) -> api.LoginBegun:
        self._logins.spend(address)
        # The challenge is no secret. It is here so that a second click can find the first one's code.
        state = f"{secrets.token_urlsafe(16)}.{request.challenge}"
        expires_at = time.time() + limits.LOGIN_LIFETIME
        await self._store.begin_login(codes.digest(state), request.challenge, request.port, expires_at)
        return api.LoginBegun(self._oauth.authorize_url(state), last_pages=True)

    async def return_from_discord(
        self, state: str, discord_code: str | None, error: str | None, address: str
    ) -> SignIn:
        state_hash, challenge, now = codes.digest(state), state.partition(".")[2], time.time()
        if not discord_code:
            return await self._fail(state_hash, NoCode.CANCELLED if error == "access_denied" else NoCode.DISCORD_FAILED)

        expires_at = now + limits.LOGIN_LIFETIME
        just_issued = expires_at - _DOUBLE_CLICK_SECONDS
        if not challenge.isprintable() or not await self._store.is_open(state_hash, now, challenge, just_issued):
            return SignIn(None)
        self._returns.spend(address)
        try:
            person = await self._oauth.identify(discord_code)
        except DiscordError:
            return await self._fail(state_hash, NoCode.DISCORD_FAILED)

        code = codes.new_code(_CODE_LENGTH)
        login = await self._store.swap_state(state_hash, codes.digest(code), person, expires_at)
        login = login or await self._store.swap_code(challenge, codes.digest(code), person, expires_at)
        if login is None:
            return SignIn(None)
        # If the CLI is listening, even a banned person gets a code. Exchanging it fails with a message that
        # every version of the CLI can show.
        if login.port is None and (known := await self._people.get(person.id)) and known.banned:
            await self._store.spend_code(codes.digest(code), login.challenge, now)
            return SignIn(None, error=NoCode.BANNED)
        return SignIn(login.port, code)

    async def _fail(self, state_hash: str, why: NoCode) -> SignIn:
        login = await self._store.spend_state(state_hash, time.time())
        return SignIn(login.port, error=why) if login else SignIn(None)
