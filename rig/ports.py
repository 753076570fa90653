"""Ports for servers that must come back on the same one."""

import random
import socket
from contextlib import suppress

_RANGE = range(10_000, 30_000)  # below where the kernel finds ports for outgoing connections
_handed_out: set[int] = set()


def free_port() -> int:
    while True:
        port = random.SystemRandom().choice(_RANGE)
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            if port not in _handed_out:
                _handed_out.add(port)
                return port
