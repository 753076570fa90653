"""Discord's ids: 64-bit numbers that grow with time, sent as strings."""

import time

DISCORD_EPOCH_MS = 1_420_070_400_000


class Snowflakes:
    """Call it for a new id, which is greater than every earlier one."""

    def __init__(self) -> None:
        self._last = 0

    def __call__(self) -> str:
        now = (time.time_ns() // 1_000_000 - DISCORD_EPOCH_MS) << 22
        self._last = max(now, self._last + 1)
        return str(self._last)


snowflake = Snowflakes()
