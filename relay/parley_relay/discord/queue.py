"""Decides whose card goes next into a DM.

Discord takes about one message a second in each DM, and a card can be twelve. So each owner has a queue, in which one
whole card is sent at a time and senders take turns: however many cards one friend has waiting, another friend's card
waits for only one of them. Each node has its own queues.
"""

import asyncio
from collections import deque
from typing import Final

from parley_shared import limits

# Senders that are not askers. An asker is named by their Discord id, which is all digits.
NOTICES: Final = "notices"  # takes turns like an asker
URGENT: Final = "urgent"  # someone's HTTP request is waiting on it, so it gets every other turn


class QueueFull(Exception):
    """That sender already has as many waiting for that owner as it may."""


class Place:
    """One card's place in a queue. Its holder may send once `reached` is done, and must always leave."""

    def __init__(self, owner: str, sender: str) -> None:
        self.owner = owner
        self.sender = sender
        self.reached: asyncio.Future[None] = asyncio.get_running_loop().create_future()


class _Queue:
    """One owner's queue. It exists only while a card is being sent."""

    def __init__(self, sending: Place) -> None:
        self.sending = sending
        self.waiting: dict[str, deque[Place]] = {}  # by sender, in the order of their next turns

    def remove(self, place: Place) -> None:
        places = self.waiting.get(place.sender)
        if places and place in places:
            places.remove(place)
            if not places:
                del self.waiting[place.sender]

    def advance(self) -> None:
        last = self.sending.sender
        if last in self.waiting:
            self.waiting[last] = self.waiting.pop(last)  # behind everyone, even those who came during its turn
        sender = URGENT if URGENT in self.waiting and last != URGENT else next(iter(self.waiting))
        self.sending = self.waiting[sender][0]
        self.remove(self.sending)
        if not self.sending.reached.cancelled():  # otherwise its holder is about to leave, which advances again
            self.sending.reached.set_result(None)


class Queues:
    """Keeps one queue for each owner's DM, and hands out turns to send."""

    def __init__(self) -> None:
        self._queues: dict[str, _Queue] = {}

    def join(self, owner: str, sender: str) -> Place:
        """Raises QueueFull. The limits on asks in flight keep askers well short of that."""
        place = Place(owner, sender)
        if queue := self._queues.get(owner):
            places = queue.waiting.setdefault(sender, deque())
            if len(places) >= limits.ASKS_PER_RECIPIENT:
                raise QueueFull
            places.append(place)
        else:
            self._queues[owner] = _Queue(place)
            place.reached.set_result(None)
        return place

    def leave(self, place: Place) -> None:
        """Ends the turn, or the wait for it. Safe to repeat."""
        if not (queue := self._queues.get(place.owner)):
            return
        if queue.sending is not place:
            queue.remove(place)
        elif queue.waiting:
            queue.advance()
        else:
            del self._queues[place.owner]
