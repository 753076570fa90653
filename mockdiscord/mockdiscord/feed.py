"""Tells listeners about changes as they happen."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from mockdiscord.model import MessageEvent, UserEvent

Event = MessageEvent | UserEvent
Listener = asyncio.Queue[Event | None]

BACKLOG = 20_000


class Feed:
    """Passes each change to a message or a user on to everyone who is listening."""

    def __init__(self) -> None:
        self._listeners: dict[Listener, set[str]] = {}

    @contextmanager
    def listen(self, user_ids: set[str]) -> Iterator[Listener]:
        """Events about these users, or with none about all. A listener that falls too far behind gets None."""
        listener = Listener()
        self._listeners[listener] = user_ids
        try:
            yield listener
        finally:
            del self._listeners[listener]

    def publish(self, user_id: str, event: Event) -> None:
        for listener, user_ids in self._listeners.items():
            if (user_id in user_ids or not user_ids) and listener.qsize() <= BACKLOG:
                listener.put_nowait(event if listener.qsize() < BACKLOG else None)
