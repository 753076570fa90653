"""Becoming contacts: one person makes a code, the other spends it, and the first presses Connect."""

import asyncio
import secrets
import time
from contextlib import suppress
from weakref import WeakValueDictionary

from parley_relay.base import codes
from parley_relay.base.errors import OverLimit, Refusal, StorageFailed
from parley_relay.base.rates import Rate
from parley_relay.cluster.bus.messages import CardClosed, PressResult, Unmoved
from parley_relay.discord import cards, wording
from parley_relay.discord.history import Sent
from parley_relay.discord.http import DiscordError
from parley_relay.discord.interactions import Press
from parley_relay.discord.messages import Action, CardId, Subject
from parley_relay.people.membership import require_member
from parley_relay.services import Services
from parley_relay.store.accounts import Account
from parley_relay.store.invites import InviteRow
from parley_shared import api, limits


class DeadCode(Refusal):
    """The invite code is mistyped, used, revoked or expired. The caller is not told which."""

    def __init__(self) -> None:
        message = "That invite is mistyped, used, revoked or expired. Check it, or ask for a new one (`parley invite`)."
        super().__init__("bad_code", message, 404)


class Invites:
    """Creates invite codes, sends the inviter a card when one is used, and handles Connect and Ignore."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._store = services.store.invites
        self._creating: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._joins = Rate(services.settings.joins_per_hour, "joins", "hour")

    async def create(self, inviter: Account) -> api.Invite:
        await require_member(self._services.store, inviter)
        async with self._creating.setdefault(inviter.id, asyncio.Lock()):
            if await self._store.count_live(inviter.id, time.time()) >= limits.LIVE_INVITES:
                raise OverLimit(
                    f"The limit is {limits.LIVE_INVITES} live invites. "
                    "Use one, let one expire, or end them all with `parley invite --revoke`."
                )
            if await self._store.count_waiting(inviter.id, time.time()) >= limits.WAITING_REQUESTS:
                raise OverLimit(
                    f"The limit is {limits.WAITING_REQUESTS} requests to connect waiting for you. "
                    "Press Connect or Ignore on them in Discord first."
                )
            expires_at = int(time.time()) + limits.INVITE_LIFETIME
            while True:
                code = codes.new_code(codes.INVITE_LENGTH)
                if await self._store.create(codes.digest(code), secrets.token_hex(8), inviter.id, expires_at):
                    return api.Invite(code, f"{self._services.settings.public_url}/i/{code}", expires_at)

    async def revoke(self, inviter: Account) -> api.InvitesRevoked:
        """A spent invite is left to its card: ending it early would tell the redeemer what Ignore never does."""
        revoked = await self._store.revoke(inviter.id, time.time())
        return api.InvitesRevoked(revoked, await self._store.count_waiting(inviter.id, time.time()))

    async def join(self, redeemer: Account, typed_code: str, address: str) -> api.Joined:
        store = self._services.store
        invite = await self._look_up(redeemer, typed_code, address)
        if (inviter := await store.accounts.get(invite.inviter)) is None:
            raise DeadCode
        if inviter.id == redeemer.id:
            raise Refusal("own_code", "That is your own invite. Send it to a friend; it is still unspent.", 409)
        if await store.contacts.may_ask(redeemer.id, inviter.id):
            message = f"You and {inviter.username} are contacts already. Try `parley ask`; the invite is unspent."
            raise Refusal("already_contacts", message, 409)

        self._joins.spend(redeemer.id)
        await store.people.keep_guest_until(redeemer.id, invite.expires_at)  # so that Connect still finds them
        card = CardId(Subject.INVITE, invite.id, secrets.token_hex(8))
        if not await self._store.claim(invite.id, redeemer.id, card.nonce, time.time()):
            raise DeadCode
        sent = await self._post_card(card, inviter, redeemer, invite.expires_at)
        await self._store.record_card(invite.id, sent.channel_id, sent.id)
        return api.Joined(inviter.id, inviter.username, invite.expires_at)

    async def unaccepted(self, redeemer: Account) -> api.Unaccepted:
        return api.Unaccepted(await self._store.unaccepted(redeemer.id, time.time()))

    async def decide(self, press: Press) -> PressResult | None:
        """None if the card is not open."""
        invite = await self._store.get(press.card.request, time.time())
        if invite is None or invite.redeemer is None or invite.card != press.card.nonce:
            return None
        if press.person.id != invite.inviter:
            return Unmoved(wording.NOT_YOURS)
        if press.action not in (Action.CONNECT, Action.IGNORE):
            return Unmoved(wording.UNKNOWN_BUTTON)

        connect = press.action is Action.CONNECT
        redeemer = await self._services.store.accounts.get(invite.redeemer)
        if redeemer is None:
            return None
        closing = press.closing(time.time(), self._services.timing.settle)
        if not await self._store.settle(invite.id, closing, connect=connect):
            too_soon = connect and await self._services.store.closings.came_too_soon(closing)
            return Unmoved(wording.TOO_SOON) if too_soon else None
        if not connect:
            return CardClosed(wording.ignored(redeemer.username), noted=True)
        self._services.messenger.notify(redeemer, wording.connected(press.person.username))
        return CardClosed(wording.connected(redeemer.username), noted=True)

    async def sweep(self) -> None:
        _blank(self._services, await self._store.sweep(time.time()), wording.INVITE_EXPIRED)

    async def _look_up(self, redeemer: Account, typed_code: str, address: str) -> InviteRow:
        settings, guess = self._services.settings, secrets.token_hex(16)
        # Hashed, since these outlast a deleted account: deleting it must not reset the count.
        who = codes.digest(redeemer.id), codes.digest(address)
        by_account, by_address = await self._store.record_guess(guess, *who, time.time())
        for count, limit, whose in (
            (by_account, settings.wrong_codes_per_account, "account"),
            (by_address, settings.wrong_codes_per_address, "address"),
        ):
            if count > limit:
                await self._store.forgive_guess(guess)
                raise OverLimit(f"The limit is {limit} wrong codes an hour from one {whose}. Try again later.")
        invite = await self._store.spendable(codes.digest(codes.as_issued(typed_code)), time.time())
        if invite is None:
            raise DeadCode
        await self._store.forgive_guess(guess)
        return invite

    async def _post_card(self, card: CardId, inviter: Account, redeemer: Account, expires_at: float) -> Sent:
        with suppress(DiscordError):
            message = cards.invite_card(card, redeemer, expires_at)
            return await self._services.messenger.send_urgently(inviter, message, wording.INVITE_WITHDRAWN)
        with suppress(StorageFailed):  # the claim lapses by itself
            await self._store.unclaim(card.request, card.nonce)
        raise Refusal(
            "undeliverable",
            "Discord would not take the inviter's card, so the invite is still unspent. "
            "Ask them to run `parley doctor`, then try again.",
            502,
        )


async def blank_withdrawn(services: Services) -> None:
    """Closes the requests to connect whose people have parted, or are gone."""
    _blank(services, await services.store.invites.take_withdrawn(), wording.INVITE_WITHDRAWN)


def _blank(services: Services, open_cards: list[tuple[str, str]], line: str) -> None:
    for channel, message in open_cards:
        services.background.spawn(services.messenger.blank(channel, message, line))
