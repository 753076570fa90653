"""What the last refresh learnt, so that the next need not judge or read again what has not changed.

Records only save work. Each says what it depends on, and the copy that it describes is checked against it. So they may
be old, lost or damaged, and a refresh may be killed before it writes them, with no effect on what the view holds.
"""

import hashlib
import os
from pathlib import Path

from msgspec import Struct, field

from parley_cli.view import saved
from parley_cli.view.model import Why

Stamp = tuple[int, int, int, int]


def stamp(status: os.stat_result) -> Stamp:
    """Anyone can set a file's mtime back, but that moves its ctime on."""
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class FileRecord(Struct, array_like=True, frozen=True, gc=False):
    source: Stamp | None  # None if it could change again without its stamp changing
    copy: Stamp | None  # None if its content left it out
    why: Why | None
    redactions: int
    known: int  # the digest of the exact values that it was redacted with
    named: bool  # it was a share itself
    overruled: Why | None  # what its content would have left it out for, but for that


class FolderRecord(Struct, array_like=True):
    rules: bytes = b""  # the digest of all that `verdicts` depends on
    verdicts: dict[bytes, Why | None] = field(default_factory=dict)  # by name, with a slash after a folder's
    indexes: list[Stamp | None] = field(default_factory=list)  # git's, which `tracked` depends on
    tracked: dict[bytes, bool] = field(default_factory=dict)  # for the names that the patterns ignore
    files: dict[bytes, FileRecord] = field(default_factory=dict)


class Records(Struct, array_like=True):
    version: bytes
    salt: bytes
    folders: dict[bytes, FolderRecord]

    def digest_of(self, known: frozenset[str]) -> int:
        """One short, salted digest of all the values together, so that it says nothing of any one of them."""
        return int.from_bytes(hashlib.blake2b(ascii(sorted(known)).encode(), key=self.salt, digest_size=8).digest())


def decode(content: bytes, *, redact: bool) -> Records:
    version = CODE + bytes([redact])
    records = saved.decode(content, Records)
    return records if records and records.version == version else Records(version, os.urandom(16), {})


def _source_digest() -> bytes:
    package = Path(__file__).parents[1]
    sources = sorted(source for part in ("redaction", "view") for source in (package / part).rglob("*.py"))
    return hashlib.sha256(b"\0".join(source.read_bytes() for source in sources)).digest()


# Taken at import: after an upgrade, a responder that still runs the old code must not sign its work as the new.
CODE = _source_digest()
