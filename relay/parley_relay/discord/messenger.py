"""The bot's DMs: sending them, and making sure that they are blanked."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, Final, TypeVar

from msgspec import Struct

from parley_relay.base.background import Background
from parley_relay.base.errors import StorageFailed
from parley_relay.base.rates import RecentUses
from parley_relay.discord import history, messages
from parley_relay.discord.history import Sent
from parley_relay.discord.http import DiscordError
from parley_relay.discord.interactions import Snowflake
from parley_relay.discord.messages import Json
from parley_relay.discord.queue import NOTICES, URGENT, Queues
from parley_relay.discord.rest import Rest
from parley_relay.discord.time_budget import TICKS, TimeBudget
from parley_relay.store.accounts import Account, AccountStore
from parley_shared import limits
from parley_shared.timing import Timing

log = logging.getLogger(__name__)
T = TypeVar("T")

_NOT_OUR_CHANNEL: Final = (10003, 50001)
_BLANKING_SECONDS: Final = 24 * 3_600
_NONCE_SECONDS: Final = 120  # Discord remembers a nonce for "a few minutes"


class _Channel(Struct):
    id: Snowflake


def new_nonce() -> str:
    return secrets.token_hex(12)  # Discord takes at most 25 characters


@dataclass(frozen=True)
class Delivery:
    """One message on its way. It outlives whoever waits for it, because only the response says what to blank."""

    to: Account
    nonce: str
    budget: TimeBudget
    outcome: asyncio.Task[Sent | DiscordError]

    async def sent(self) -> Sent:
        """Raises DiscordError if Discord refuses, or runs out of time. Then, or if cancelled, see `Messenger.stray`."""
        either: list[asyncio.Future[Any]] = [self.outcome, self.budget.ended]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            self.budget.withdraw()
            raise
        result = self.outcome.result() if self.outcome.done() else DiscordError()
        if isinstance(result, DiscordError):
            raise result
        return result


class Messenger:
    """Sends each owner one card at a time, in the order that `queue.py` gives, and blanks messages."""

    def __init__(self, rest: Rest, accounts: AccountStore, timing: Timing, background: Background) -> None:
        self._timing = timing
        self._background = background
        self._rest = rest
        self._accounts = accounts
        self._queues = Queues()
        self._recent_cards = RecentUses(seconds=60)

    @asynccontextmanager
    async def turn(
        self, to: Account, sender: str, on_waiting: Callable[[], object] = lambda: None
    ) -> AsyncIterator[Callable[[Json, str], Delivery]]:
        """Waits until `sender` may send one whole card, and gives the function that sends a message with a nonce.

        `on_waiting` is called when the card is noticeably held up by other cards or by a rate limit.
        Raises DiscordError if the queue is full.
        """
        pair = f"{to.id}:{sender}"
        budgets: list[TimeBudget] = []

        def send(message: Json, nonce: str) -> Delivery:
            if sender != URGENT and self._recent_cards.count(pair) >= limits.NOTIFICATIONS_PER_MINUTE:
                message = messages.silenced(message)
            budgets.append(budget := TimeBudget(self._timing.delivery, on_waiting))
            return Delivery(to, nonce, budget, self._background.spawn(attempt(message, nonce, budget)))

        async def attempt(message: Json, nonce: str, budget: TimeBudget) -> Sent | DiscordError:
            try:
                return await self._send_now(to, message, nonce, budget)
            except DiscordError as error:
                return error

        noticeable = asyncio.get_running_loop().call_later(self._timing.delivery / TICKS, on_waiting)
        try:
            async with self._queues.turn(to.id, sender):
                noticeable.cancel()
                yield send
        finally:
            noticeable.cancel()
            if any(budget.attempted for budget in budgets):
                self._recent_cards.add(pair)

    async def send_urgently(self, to: Account, message: Json, withdrawn_line: str | None = None) -> Sent:
        """Sends one message that an HTTP request is waiting on, as soon as the card being sent is complete.

        Raises DiscordError once Discord has had `timing.delivery` for it, or after twice that in all, as the client
        will not wait for ever. If the message lands even so, it is blanked to `withdrawn_line`, if there is one.
        """
        delivery = None
        try:
            async with asyncio.timeout(2 * self._timing.delivery), self.turn(to, URGENT) as send:
                delivery = send(message, new_nonce())
                return await delivery.sent()
        except (DiscordError, TimeoutError) as error:
            if delivery and withdrawn_line:
                self._background.spawn(self._retract(delivery, withdrawn_line))
            raise error if isinstance(error, DiscordError) else DiscordError() from None

    def notify(self, to: Account, text: str) -> None:
        """Sends a one-line DM in the background. A failure is ignored."""

        async def notice() -> None:
            with suppress(DiscordError):
                async with self.turn(to, NOTICES) as send:
                    await send(messages.plain(text), new_nonce()).sent()

        self._background.spawn(notice())

    async def stray(self, delivery: Delivery, line: str) -> Sent | None:
        """The message of a delivery that was given up, if it landed. If Discord cannot say, it is as `repeat_nonce`."""
        result = await asyncio.shield(delivery.outcome)
        if isinstance(result, Sent):
            return result
        return await self.repeat_nonce(delivery.to, delivery.nonce, line) if result.uncertain else None

    async def repeat_nonce(self, to: Account, nonce: str, line: str) -> Sent | None:
        """Finds the message of a send whose outcome is unknown. If it never arrived, posts `line` instead.

        Discord answers a repeated nonce with the earlier message, and drops that one if it comes second. It forgets a
        nonce within minutes, so this does not queue behind cards.
        """
        message, within = messages.plain(line, silent=True), self._timing.delivery
        return await self._retry(lambda: self._send_now(to, message, nonce, TimeBudget(within)), _NONCE_SECONDS)

    async def read_quotes(self, channel: str, *, since: float | None = None, until: float | None = None) -> list[Sent]:
        """As `history.quotes`. Raises DiscordError."""
        return await history.quotes(self._rest, channel, since=since, until=until, within=self._timing.delivery)

    async def read_quotes_with_retry(self, channel: str, *, since: float) -> list[Sent]:
        """Retries for up to a day if Discord is down."""
        return await self._retry(lambda: self.read_quotes(channel, since=since), _BLANKING_SECONDS) or []

    async def closing_line_of(self, channel: str, message: str) -> str | None:
        """What a message with buttons says now, if it has been blanked. Raises DiscordError."""
        found = await self._on_message("GET", channel, message)
        return None if found.components else found.content

    async def blank(self, channel: str, message: str, line: str) -> None:
        """Replaces a message's text and buttons with `line`. Retries for up to a day if Discord is down."""
        await self._retry(lambda: self._on_message("PATCH", channel, message, messages.blank(line)), _BLANKING_SECONDS)

    async def _retract(self, delivery: Delivery, line: str) -> None:
        if sent := await self.stray(delivery, line):
            await self.blank(sent.channel_id, sent.id, line)

    async def _retry(self, attempt: Callable[[], Awaitable[T]], seconds: float) -> T | None:
        """None if Discord refuses for good, or fails for all of `seconds`."""
        until, pause = time.monotonic() + seconds, self._timing.delivery / 10
        while time.monotonic() < until:
            try:
                return await attempt()
            except DiscordError as error:
                if error.final:
                    return None
            await asyncio.sleep(pause)
            pause = min(2 * pause, 2 * self._timing.grace)
        log.error("gave up finding or blanking a card")
        return None

    async def _on_message(self, method: str, channel: str, message: str, body: Json | None = None) -> Sent:
        route = method + " /channels/{channel}/messages/{message}"
        return await self._rest.request(route, Sent, body, within=self._timing.grace, channel=channel, message=message)

    async def _send_now(self, to: Account, message: Json, nonce: str, budget: TimeBudget) -> Sent:
        route, body = "POST /channels/{channel}/messages", message | {"nonce": nonce, "enforce_nonce": True}
        with budget:
            if to.dm_channel:
                try:
                    return await self._rest.request_with(budget, route, Sent, body, channel=to.dm_channel)
                except DiscordError as error:
                    if error.code not in _NOT_OUR_CHANNEL:  # as after moving the relay to another bot
                        raise
            channel = await self._open_channel(to, budget)
            return await self._rest.request_with(budget, route, Sent, body, channel=channel)

    async def _open_channel(self, to: Account, budget: TimeBudget) -> str:
        body = {"recipient_id": to.id}
        try:
            channel = await self._rest.request_with(budget, "POST /users/@me/channels", _Channel, body)
        except DiscordError as error:
            raise DiscordError(error.status, error.code) from None  # whatever happened, no message was sent
        with suppress(StorageFailed, TimeoutError):  # only a cache
            await budget.queue(lambda: self._accounts.set_dm_channel(to.id, channel.id))
        return channel.id
