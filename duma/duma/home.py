"""The data folder: private to its user, and used by one Duma at a time."""

import errno
import fcntl
import os
import stat
from pathlib import Path
from typing import Final

from duma.errors import Conflict, Unavailable
from duma.settings import address

DATABASE: Final = "duma.db"
DISK_FULL: Final = "the disk is full. Free some space, then try again. Nothing that was saved is lost."
_FULL_BELOW_BYTES: Final = 64 * 1024


def is_full(folder: Path) -> bool:
    try:
        disk = os.statvfs(folder)
    except OSError:
        return False
    out_of_files = disk.f_files > 0 and disk.f_favail == 0
    return out_of_files or disk.f_bavail * disk.f_frsize < _FULL_BELOW_BYTES


class AlreadyRunning(Conflict):
    """Another Duma holds the data folder's lock."""

    def __init__(self, port: int | None) -> None:
        super().__init__(f"Duma is already running at {address(port)}" if port else "Duma is already starting.")
        self.port = port


class Home:
    """Holds `duma.lock` until it is closed. The kernel releases the lock if the process is killed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.database = path / DATABASE
        self.audio = path / "audio"
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            # People create the folder themselves to put a key in it. A sticky one, like /tmp, is not ours.
            if not path.stat().st_mode & stat.S_ISVTX:
                path.chmod(0o700)
            self.audio.mkdir(mode=0o700, exist_ok=True)
            self._lock = os.open(path / "duma.lock", os.O_RDWR | os.O_CREAT, 0o600)
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.ftruncate(self._lock, 0)
            # Closing any handle on a database drops this process's SQLite locks, so this comes first.
            os.close(os.open(self.database, os.O_RDWR | os.O_CREAT, 0o600))
        except BlockingIOError:
            port = os.read(self._lock, 16)
            self.close()
            raise AlreadyRunning(int(port) if port.isdigit() else None) from None
        except OSError as error:
            raise self._unusable(error) from None

    def announce(self, port: int) -> None:
        """Tells a second Duma where to find this one."""
        try:
            os.write(self._lock, str(port).encode())
        except OSError as error:
            raise self._unusable(error) from None

    def _unusable(self, error: OSError) -> Unavailable:
        other_cause = f"{error.strerror}. Fix that, or set DUMA_HOME to another folder."
        return Unavailable(
            f"Cannot keep data in {self._path}: {DISK_FULL if error.errno == errno.ENOSPC else other_cause}"
        )

    def close(self) -> None:
        os.close(self._lock)
