"""A proxy in front of Redis that loses some published messages and delivers others twice."""

import asyncio
import itertools
from contextlib import suppress

from rig.proxy import Proxy


async def read_value(reader):
    """One value of Redis's protocol, as it was sent."""
    line = await reader.readuntil(b"\r\n")
    if line.startswith(b"*"):
        return line + b"".join([await read_value(reader) for _ in range(int(line[1:]))])
    if line.startswith(b"$") and int(line[1:]) >= 0:
        return line + await reader.readexactly(int(line[1:]) + 2)
    return line


class LossyBus(Proxy):
    def __init__(self, redis_port):
        super().__init__([redis_port])
        self.dropped = self.repeated = 0

    async def _pump(self, reader, writer):
        copies = itertools.cycle([0, 2, 1])
        with suppress(OSError, asyncio.IncompleteReadError):
            while True:
                value = await read_value(reader)
                times = next(copies) if value.startswith(b"*3\r\n$7\r\nmessage\r\n") else 1
                self.dropped += times == 0
                self.repeated += times == 2
                writer.write(value * times)
        writer.close()
