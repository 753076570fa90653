"""Every person's DM with the bot."""

import time
from collections import defaultdict

from msgspec.structs import replace

from mockdiscord.errors import DiscordError
from mockdiscord.feed import Feed
from mockdiscord.message_rules import compose
from mockdiscord.model import EPHEMERAL, SILENT, Message, MessageEvent, User
from mockdiscord.payloads import MessageCreate, MessageEdit, Reply
from mockdiscord.people import check_reachable
from mockdiscord.snowflake import snowflake

KEPT_PER_PERSON = 2_000  # Past this the oldest message is forgotten, so that a long run stays bounded in memory.
NONCE_LIFETIME = 300


class Dms:
    """Keeps each DM's messages, and tells the feed of each change."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._by_user: defaultdict[str, dict[str, Message]] = defaultdict(dict)
        # A nonce belongs to the author, so one reused in another DM also returns the first message.
        self.by_nonce: dict[str, Message] = {}

    def of(self, user: User) -> list[Message]:
        return list(self._by_user[user.id].values())

    def find(self, user_id: str, message_id: str) -> Message | None:
        return self._by_user[user_id].get(message_id)

    def send(self, user: User, payload: MessageCreate) -> Message:
        message = compose(replace(_blank(user), nonce=payload.nonce), payload, extra_flags=SILENT)
        check_reachable(user)
        if payload.nonce is not None:
            first = self.by_nonce.get(str(payload.nonce))
            if payload.enforce_nonce and first and message.created_at - first.created_at < NONCE_LIFETIME:
                if as_it_is_now := self.find(first.user_id, first.id):
                    return as_it_is_now
                raise DiscordError(404, 10008)
            self.by_nonce[str(payload.nonce)] = message
        return self._add(message)

    def reply(self, user: User, payload: Reply) -> Message:
        """An answer to an interaction, which arrives even where a DM would not."""
        return self._add(compose(_blank(user), payload, extra_flags=SILENT | EPHEMERAL))

    def edit(self, old: Message, payload: MessageEdit) -> Message:
        message = replace(compose(old, payload), edited_at=time.time())
        if message.id in (dm := self._by_user[message.user_id]):
            dm[message.id] = message
            self._feed.publish(message.user_id, MessageEvent("edited", message))
        return message

    def delete(self, message: Message) -> None:
        del self._by_user[message.user_id][message.id]
        self._feed.publish(message.user_id, MessageEvent("deleted", message))

    def _add(self, message: Message) -> Message:
        dm = self._by_user[message.user_id]
        dm[message.id] = message
        if len(dm) > KEPT_PER_PERSON:
            oldest = dm.pop(next(iter(dm)))
            self.by_nonce.pop(str(oldest.nonce), None)
        self._feed.publish(message.user_id, MessageEvent("created", message))
        return message


def _blank(user: User) -> Message:
    return Message(snowflake(), user.id, user.channel_id, created_at=time.time())
