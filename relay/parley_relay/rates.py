"""Per-node limits on how often a caller may do something."""

import time
from collections import Counter, deque

from parley_relay.errors import OverLimit


class PerMinute:
    """A sliding window. It remembers only that long, however many callers there have been."""

    _seconds = 60
    _period = "a minute. Wait a little and try again"

    def __init__(self, limit: int, what: str) -> None:
        self._limit = limit
        self._what = what
        self._uses: deque[tuple[float, str]] = deque()
        self._counts: Counter[str] = Counter()

    def spend(self, caller: str) -> None:
        now = time.monotonic()
        while self._uses and self._uses[0][0] <= now - self._seconds:
            _, earlier = self._uses.popleft()
            self._counts[earlier] -= 1
            if not self._counts[earlier]:
                del self._counts[earlier]
        if self._counts[caller] >= self._limit:
            raise OverLimit(f"The limit is {self._limit} {self._what} {self._period}.")
        self._uses.append((now, caller))
        self._counts[caller] += 1


class PerHour(PerMinute):
    """The same, over an hour."""

    _seconds = 3_600
    _period = "an hour. Try again later"


class PerDay(PerMinute):
    """The same, over a day."""

    _seconds = 24 * 3_600
    _period = "a day. Try again tomorrow"
