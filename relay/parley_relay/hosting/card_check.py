"""`parley-relay doctor --cards`: sends the app's owner the hard cards, compares what Discord stored, and blanks them.

A signal cancels nothing, because only Discord's response says which message to blank. It stops further sends instead.
"""

import asyncio
import secrets
import signal
import time
from collections.abc import Callable
from itertools import zip_longest
from typing import Final

from msgspec import Struct

from parley_relay.discord import messages, quoting
from parley_relay.discord.history import Sent
from parley_relay.discord.http import DiscordError, Http
from parley_relay.discord.messages import CardId, Json, Subject
from parley_relay.discord.messenger import new_nonce
from parley_relay.discord.pacing import Pacer
from parley_relay.discord.rest import Rest
from parley_relay.hosting import checks, hard_cards
from parley_relay.hosting.console import fail, note, ok, say
from parley_relay.settings import Settings
from parley_shared import limits
from parley_shared.findings import Finding

_CLOSING_LINE: Final = "This was a test card from `parley-relay doctor --cards`."
_CANNOT_DM: Final = (50007, 50033, 50278)
_ALREADY_DELETED: Final = 10008
_EXCERPT: Final = 12  # characters
_LEFT_BEHIND: Final = "They hold only test text, and their buttons decide nothing. Check this machine's network."
_REPORT_IT: Final = "Real asks with such text would end as undeliverable. Please report this to Parley's maintainers."


class _Channel(Struct):
    id: str


class _TestDm:
    """The owner's DM, and the messages in it that have yet to be blanked."""

    def __init__(self, rest: Rest, channel: str, seconds: float) -> None:
        self._rest = rest
        self._channel = channel
        self._seconds = seconds
        self._unblanked: dict[str, Sent | None] = {}  # by nonce; None if Discord did not say whether it arrived

    async def send(self, message: Json) -> Sent:
        """Raises DiscordError."""
        nonce = new_nonce()
        try:
            self._unblanked[nonce] = sent = await self._post(message, nonce)
        except DiscordError as error:
            if error.uncertain:
                self._unblanked[nonce] = None
            raise
        return sent

    async def blank_all(self) -> int:
        """Gives the number of messages that could not be blanked."""
        pending, self._unblanked = self._unblanked, {}
        return (await asyncio.gather(*(self._blank(nonce, sent) for nonce, sent in pending.items()))).count(False)

    async def _blank(self, nonce: str, sent: Sent | None) -> bool:
        route, body = "PATCH /channels/{channel}/messages/{message}", messages.blank(_CLOSING_LINE)
        try:
            # Discord answers a repeated nonce with the earlier message, if there was one.
            sent = sent or await self._post(messages.plain(_CLOSING_LINE), nonce)
            await self._rest.request(route, Sent, body, within=self._seconds, channel=self._channel, message=sent.id)
        except DiscordError as error:
            return error.code == _ALREADY_DELETED
        return True

    async def _post(self, message: Json, nonce: str) -> Sent:
        route = "POST /channels/{channel}/messages"
        body = messages.silenced(message) | {"nonce": nonce, "enforce_nonce": True}
        return await self._rest.request(route, Sent, body, within=self._seconds, channel=self._channel)


async def run(settings: Settings, owner_id: str, report: Callable[[Finding], None]) -> int | None:
    """Reports a finding for each card. Gives the number of the signal that stopped it, if one did."""
    signals: list[int] = []

    def stop(number: int) -> None:
        signals.append(number)
        say("\nStopping, once what was sent has been blanked...")

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop, number)
    card = CardId(Subject.ASK, secrets.token_hex(16), new_nonce())  # of no ask, so its buttons decide nothing
    async with Http(settings.discord_base_url, settings.public_url) as http:
        rest = Rest(http, settings.bot_token, Pacer(settings.discord_requests_per_second))
        try:
            body, seconds = {"recipient_id": owner_id}, settings.timing.grace
            channel = await rest.request("POST /users/@me/channels", _Channel, body, within=seconds)
            dm = _TestDm(rest, channel.id, seconds)
            for name, parts in hard_cards.draw(card, owner_id, time.time() + limits.DEFAULT_TIMEOUT).items():
                try:
                    finding = await _try_card(dm, name, parts, stopping=lambda: bool(signals))
                finally:
                    if left := await dm.blank_all():
                        report(fail(f"{name}: {left} of its messages could not be blanked.", _LEFT_BEHIND))
                if finding is None:
                    break
                report(finding)
        except DiscordError as error:
            report(_cannot_dm(error) if error.code in _CANNOT_DM else checks.discord_trouble(error))
    return signals[0] if signals else None


async def _try_card(dm: _TestDm, name: str, parts: list[Json], stopping: Callable[[], bool]) -> Finding | None:
    """None if it was stopped. Raises DiscordError for trouble that is not about this card."""
    finding = ok(f"{name} arrived unchanged.")
    for part in parts:
        if stopping():
            return None
        try:
            stored = (await dm.send(part)).content
        except DiscordError as error:
            if error.code in _CANNOT_DM or not error.final:
                raise
            return fail(f"{name} was refused by Discord ({error}).", _REPORT_IT)
        if stored != part["content"]:
            change = _first_change(part["content"], stored)
            if not quoting.same_quotes(part["content"], stored):
                return fail(f"{name} was altered by Discord: {change}", _REPORT_IT)
            finding = note(f"{name} was altered by Discord: {change}", "The quoted words are intact, so asks work.")
    return finding


def _first_change(sent: str, stored: str) -> str:
    start = next(index for index, (ours, theirs) in enumerate(zip_longest(sent, stored)) if ours != theirs)
    return f"{sent[start : start + _EXCERPT]!a} became {stored[start : start + _EXCERPT]!a}."


def _cannot_dm(error: DiscordError) -> Finding:
    return fail(
        f"The bot cannot DM the app's owner ({error}), so the cards were not tried.",
        "With the relay running, run `parley login` as the owner's Discord account, and unblock the bot if need be.",
    )
