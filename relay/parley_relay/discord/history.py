"""Messages as Discord has stored them, and a search of the bot's own DM for those of cards whose ids were lost."""

from typing import Final

from msgspec import Struct

from parley_relay.discord import cards
from parley_relay.discord.interactions import Snowflake, snowflake_at, time_of
from parley_relay.discord.messages import Subject, parse_custom_id
from parley_relay.discord.rest import Rest
from parley_shared import limits

_PAGE: Final = 100  # the most that Discord gives


class _Author(Struct, frozen=True):
    bot: bool = False


class _Component(Struct):
    custom_id: str = ""
    components: "list[_Component]" = []


class Sent(Struct, frozen=True):
    """A message in a DM."""

    id: Snowflake
    channel_id: Snowflake
    author: _Author = _Author()
    content: str = ""
    components: list[_Component] = []

    @property
    def card(self) -> str | None:
        """The nonce of its card, if it still quotes a question or a draft."""
        buttons = [button.custom_id for row in self.components for button in row.components]
        if buttons and (button := parse_custom_id(buttons[0])):
            card, _ = button
            return card.nonce if card.subject is Subject.ASK else None
        return cards.card_of_earlier_part(self.content)


async def quotes(rest: Rest, channel: str, *, since: float | None, until: float | None, within: float) -> list[Sent]:
    """The messages sent between the two times that still quote something, oldest first. Raises DiscordError.

    With no `since`, it reads as far back from the last message as a card can stay open.
    """
    route = f"GET /channels/{{channel}}/messages?limit={_PAGE}{{before}}"
    before = f"&before={snowflake_at(until)}" if until else ""
    read: list[Sent] = []
    while True:
        page = await rest.request(route, list[Sent], within=within, channel=channel, before=before)
        read += page
        if len(page) < _PAGE or time_of(page[-1].id) < (since or time_of(read[0].id) - limits.LONGEST_TIMEOUT):
            break
        before = f"&before={page[-1].id}"
    return [message for message in reversed(read) if message.author.bot and message.card]
