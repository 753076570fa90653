"""Exchanging a login's code for a token, and what an account can do to itself."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress

from parley_relay import rooms
from parley_relay.base import codes
from parley_relay.base.errors import LoginFromElsewhere, Refusal, StorageFailed
from parley_relay.base.rates import Rate
from parley_relay.discord import messages, wording
from parley_relay.discord.http import DiscordError
from parley_relay.people.membership import Membership, require_member
from parley_relay.people.revocations import Revocations
from parley_relay.services import Services
from parley_relay.settings import Install
from parley_relay.store.accounts import Account
from parley_shared import api, limits

log = logging.getLogger(__name__)

_NO_ROUTE, _BLOCKED = 50278, 50007


class Accounts:
    """Finishes logins, checks tokens, and logs machines out."""

    def __init__(self, services: Services, membership: Membership, revocations: Revocations) -> None:
        self._services = services
        self._store = services.store.accounts
        self._membership = membership
        self._revocations = revocations
        self._test_dms = Rate(limits.TEST_DMS_PER_MINUTE, "test DMs", "minute")
        self._warned = False

    async def finish_login(self, request: api.FinishLogin) -> api.LoggedIn:
        code_hash = codes.digest(codes.as_issued(request.code))
        challenge = api.challenge_for(request.verifier)
        if (person := await self._services.store.logins.spend_code(code_hash, challenge, time.time())) is None:
            raise Refusal(
                "bad_code",
                f"That code is mistyped, used, over {limits.LOGIN_LIFETIME // 60} minutes old, "
                "or from a login begun elsewhere. Check it, or run `parley login` again.",
            )
        token = await self._services.store.issuer.new_token()
        account = await self._membership.log_in(person, codes.digest(token))
        member = not await self._services.store.people.is_guest(account.id)
        welcome = await self._try_dm(account, wording.welcome(account.username, member=member))
        return api.LoggedIn(token, account.id, account.username, welcome, member)

    async def authenticate(self, token: str) -> Account:
        if (account := await self._store.by_token(codes.digest(token))) is None:
            if await self._services.store.issuer.is_from_elsewhere(token):
                if not self._warned:
                    log.warning("a login from another database was refused: is the relay in the right folder?")
                self._warned = True
                raise LoginFromElsewhere
            raise Refusal("not_logged_in", "The relay does not know this login. Run `parley login`.", 401)
        return account

    async def describe(self, account: Account) -> api.OwnAccount:
        return api.OwnAccount(
            account.id,
            account.username,
            await rooms.is_online(self._services, account.id),
            member=not await self._services.store.people.is_guest(account.id),
            machines=await self._store.count_tokens(account.id),
            version=self._services.settings.client_version,
        )

    async def send_test_dm(self, account: Account) -> api.Delivery:
        await require_member(self._services.store, account)
        self._test_dms.spend(account.id)
        return await self._try_dm(account, wording.TEST_DM)

    async def log_out(self, account: Account, token_hash: str) -> None:
        await self._store.revoke(token_hash)
        await self._disconnect(account, [token_hash])

    async def log_out_others(self, account: Account, token_hash: str) -> api.Revoked:
        revoked = await self._store.revoke_others(account.id, token_hash)
        await self._disconnect(account, revoked)
        return api.Revoked(len(revoked))

    async def delete(self, account: Account) -> None:
        await self._store.delete(account.id)
        await self._disconnect(account, [None])

    async def _disconnect(self, account: Account, token_hashes: Sequence[str | None]) -> None:
        """Closes the revoked sockets now, so that they are gone before we reply. `Revocations` would take a second."""
        await self._revocations.close_sockets_of(token_hashes)
        await asyncio.gather(*(rooms.dismiss(self._services, account.id, each) for each in token_hashes))
        with suppress(StorageFailed):
            await self._revocations.enforce()

    async def _try_dm(self, account: Account, text: str) -> api.Delivery:
        """Only a real send shows whether Discord lets the bot reach someone."""
        try:
            await self._services.messenger.send_urgently(account, messages.plain(text))
        except DiscordError as error:
            return api.Delivery(False, self._advice(error.code))
        return api.Delivery(True)

    def _advice(self, code: int | None) -> str:
        in_server = "join a server that the bot is in, and allow Direct Messages in that server's Privacy Settings"
        if code == _BLOCKED:
            return "Unblock the bot in Discord, and allow DMs from it."
        if code != _NO_ROUTE:
            return "Discord may be having trouble. Try again later, and tell the relay's operator if this lasts."
        if self._services.settings.install is Install.SERVER:
            return f"To allow DMs, {in_server}."
        return f"To allow DMs, log in again and let Discord add the app to your account; or {in_server}."
