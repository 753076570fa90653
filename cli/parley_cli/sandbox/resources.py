"""Measures what a handler uses, so that it can be stopped at a limit and the limit can be named.

Without root, neither system can cap a whole tree of processes, and a cap on address space breaks Node and Bun.
So the responder measures. The kernel's own caps sit a little higher, for what happens between two measurements.
"""

import asyncio
import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

_HEADROOM: Final = 1.1
_THREADS_PER_PROCESS: Final = 8  # Linux's cap on processes counts threads
_BYTES_PER_FILE: Final = 1_024  # an empty file still costs the kernel about this
_OWN_MEMORY: Final = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap):\s+(\d+) kB", re.MULTILINE)


class Usage(NamedTuple):
    """What a handler uses, or the most that it may. Sizes are in bytes."""

    memory: int
    processes: int
    scratch: int

    def past(self, limits: "Usage") -> str | None:
        """The name of the first limit that this exceeds. Too many processes also use memory, so they come first."""
        over = (name for name in ("processes", "scratch", "memory") if getattr(self, name) > getattr(limits, name))
        return next(over, None)

    def in_words(self) -> dict[str, str]:
        return {
            "memory": f"{self.memory / 1e9:.3g} GB of memory",
            "processes": f"{self.processes} processes",
            "scratch": f"{self.scratch / 1e9:.3g} GB of scratch space",
        }


def scratch_cap(limits: Usage) -> int:
    return int(limits.scratch * _HEADROOM)


def kernel_caps(limits: Usage) -> dict[str, int]:
    """For `setrlimit`. A core dump would put the question on disk."""
    caps = {"RLIMIT_CORE": 0, "RLIMIT_FSIZE": scratch_cap(limits)}
    system = os.uname()
    # Anywhere else, this cap would count all of the owner's processes, and not only the sandbox's.
    if system.sysname == "Linux" and [int(part) for part in re.findall(r"\d+", system.release)[:2]] >= [5, 14]:
        caps["RLIMIT_NPROC"] = limits.processes * _THREADS_PER_PROCESS
    return caps


class NamespaceMeter:
    """For Linux: reads the sandbox's own /proc and scratch mounts, by descriptors that the launcher handed out."""

    seconds = 0.05  # between measurements

    def __init__(self, proc: int, mounts: Sequence[int]) -> None:
        self._proc, self._mounts = proc, mounts

    async def read(self) -> Usage:
        processes = [name for name in os.listdir(self._proc) if name.isdigit()]  # noqa: PTH208 - a descriptor
        scratch = sum(
            (mount.f_blocks - mount.f_bfree) * mount.f_frsize + (mount.f_files - mount.f_ffree) * _BYTES_PER_FILE
            for mount in map(os.statvfs, self._mounts)
        )
        return Usage(sum(map(self._memory_of, processes)), len(processes), scratch)

    def _memory_of(self, process: str) -> int:
        with suppress(OSError), os.fdopen(os.open(f"{process}/status", os.O_RDONLY, dir_fd=self._proc), "rb") as status:
            return 1_024 * sum(map(int, _OWN_MEMORY.findall(status.read())))
        return 0  # it has just ended


class GroupMeter:
    """For macOS, which has neither: asks `ps` about a process group, and `du` about a folder."""

    seconds = 0.25

    def __init__(self, group: int, scratch: Path) -> None:
        self._group, self._scratch = group, scratch

    async def read(self) -> Usage:
        return await asyncio.to_thread(self._read)

    def _read(self) -> Usage:
        rows = map(bytes.split, _output_of("/bin/ps", "-A", "-o", "pgid=", "-o", "rss=").splitlines())
        sizes = [int(size) for group, size in rows if int(group) == self._group]
        scratch = _output_of("/usr/bin/du", "-sk", self._scratch).split()
        return Usage(1_024 * sum(sizes), len(sizes), 1_024 * int(scratch[0]) if scratch else 0)


Meter = NamespaceMeter | GroupMeter


def _output_of(*command: str | Path) -> bytes:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
