"""Discord's rate limits, as fixed windows that open with their first request."""

import hashlib
import math
import time
from dataclasses import dataclass

from mockdiscord.errors import RateLimited
from mockdiscord.model import Message, RateLimits


@dataclass(slots=True)
class Window:
    """Counts the requests in one period of one limit."""

    remaining: int
    closes_at: float

    def take(self) -> bool:
        allowed = self.remaining > 0
        self.remaining -= allowed
        return allowed

    @property
    def seconds_left(self) -> float:
        """Rounded up, so that waiting this long is always enough."""
        return max(1, math.ceil((self.closes_at - time.monotonic()) * 1000)) / 1000


class RateLimiter:
    """Counts each request against its limits, and refuses one that is over."""

    def __init__(self, limits: RateLimits) -> None:
        self.limits = limits
        self._windows: dict[tuple[str, str], Window] = {}

    def admit(self, operation: str, channel_id: str | None, headers: dict[str, str]) -> None:
        """Counts a bot's request, and describes its bucket in `headers`, whether or not it is refused."""
        limits = self.limits
        if not limits.enabled:
            return
        window = self._window(("global", ""), limits.global_per_second, 1)
        if not window.take():
            raise RateLimited(window.seconds_left, scope="global")
        if channel_id is None:
            return
        window = self._window((operation, channel_id), limits.channel_requests, limits.channel_seconds)
        allowed = window.take()
        headers |= {
            "X-RateLimit-Bucket": hashlib.sha256(operation.encode()).hexdigest()[:32],
            "X-RateLimit-Limit": str(limits.channel_requests),
            "X-RateLimit-Remaining": str(window.remaining),
            "X-RateLimit-Reset": f"{time.time() + window.seconds_left:.3f}",
            "X-RateLimit-Reset-After": f"{window.seconds_left:.3f}",
        }
        if not allowed:
            raise RateLimited(window.seconds_left)

    def admit_edit(self, message: Message) -> None:
        """Edits of old messages have a second limit, which no header announces."""
        limits = self.limits
        if not limits.enabled or time.time() - message.created_at < limits.old_after_seconds:
            return
        window = self._window(("old", message.channel_id), limits.old_edit_requests, limits.old_edit_seconds)
        if not window.take():
            raise RateLimited(window.seconds_left, scope="shared", code=30046)

    def _window(self, key: tuple[str, str], size: int, seconds: float) -> Window:
        now = time.monotonic()
        if key not in self._windows or self._windows[key].closes_at <= now:
            self._windows[key] = Window(size, now + seconds)
        return self._windows[key]
