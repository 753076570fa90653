"""Walks the shares and sorts every name into shown or left out, without reading any file's content."""

import os
import stat
import sys
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Final

from parley_cli.redaction import redact_bytes
from parley_cli.view import git, rules
from parley_cli.view.model import LeftOut, Spec, Why
from parley_cli.view.patterns import Patterns
from parley_cli.view.private import Identity, Private, identity
from parley_cli.view.records import FolderRecord, Records, Stamp, stamp
from parley_shared import limits

DEEPEST: Final = 100
_LONGEST_PATH: Final = 1023 if sys.platform == "darwin" else 4095
_ENCODING: Final = sys.getfilesystemencoding()


@dataclass
class Folder:
    """A real folder, and what is to be in its copy. One that only leads to a share is not `shared`."""

    path: bytes
    shared: bool = False
    identity: Identity | None = None
    folders: set[bytes] = field(default_factory=set)
    files: dict[bytes, Stamp] = field(default_factory=dict)
    links: set[bytes] = field(default_factory=set)
    record: FolderRecord = field(default_factory=FolderRecord)


class Survey:
    def __init__(self, spec: Spec, private: Private, old: Records, root: bytes, scratch: bytes, any_case: bool) -> None:
        self.folders = {b"": Folder(b"")}  # each after its parent
        self.left_out: dict[bytes, Why] = {}
        self.named: dict[bytes, Why | None] = {}  # files that are shares themselves, and what that overrules
        self.files = 0
        self._spec = spec
        self._private = private
        self._old = old
        self._scratch = scratch
        self._any_case = any_case
        self._longest = _LONGEST_PATH - len(root)
        self._home = git.Home(scratch)
        self._beside_named: dict[bytes, rules.Scope] = {}
        self._shares: set[bytes] = set()

    def add(self, shares: set[bytes]) -> None:
        self._shares = shares
        for share in sorted(shares):  # a folder before any share inside it
            if share in self.folders and self.folders[share].shared:
                continue
            try:
                self._add_share(share)
            except LeftOut as left_out:
                self.left_out[share] = left_out.why

    def _add_share(self, share: bytes) -> None:
        parent, _, name = share.rpartition(b"/")
        try:
            status, parent_status = os.lstat(share), os.stat(parent or b"/")
            if self._private.covers(share):
                raise LeftOut(Why.PRIVATE)
        except OSError:
            raise LeftOut(Why.UNREADABLE) from None
        if len(share) > self._longest or share.count(b"/") > DEEPEST:
            raise LeftOut(Why.TOO_DEEP)
        if stat.S_ISREG(status.st_mode):
            folder = self._lead_to(parent)
            folder.identity = identity(parent_status)
            self.files += name not in folder.files
            folder.files[name] = stamp(status)
            self.named[share] = self._why_if_not_named(share, status)
        elif stat.S_ISDIR(status.st_mode):
            self._walk(share, identity(status), self._above(share))
        else:
            raise LeftOut(Why.SPECIAL)
        self.left_out.pop(share, None)

    def _above(self, folder: bytes) -> rules.Scope:
        rules.check_share(folder)
        scope = rules.above(folder, self._home, self._scratch)
        for outer in rules.ancestors(folder):
            scope = self._hiding(scope, outer) if outer in self._shares else scope
        return scope

    def _why_if_not_named(self, path: bytes, status: os.stat_result) -> Why | None:
        """What a share around the file has said of it or, with none, what sharing its folder would."""
        parent, _, name = path.rpartition(b"/")
        outer = [self.left_out[folder] for folder in rules.ancestors(path) if folder in self.left_out]
        if not self.folders[parent].shared:
            if outer:
                return outer[-1]
            try:
                if parent not in self._beside_named:
                    scope = self._hiding(self._above(parent), parent)
                    self._beside_named[parent] = scope.with_ignore_file(parent).with_attributes_file(parent)
            except LeftOut as left_out:
                return left_out.why
            self._sort(Folder(parent), {name: status}, self._beside_named[parent])
        return self.left_out.get(path)

    def _lead_to(self, path: bytes) -> Folder:
        if path not in self.folders:
            parent, _, name = path.rpartition(b"/")
            self._lead_to(parent).folders.add(name)
            self.folders[path] = Folder(path)
        return self.folders[path]

    def _hiding(self, scope: rules.Scope, folder: bytes) -> rules.Scope:
        if not self._spec.hide:
            return scope
        patterns = Patterns(folder, map(os.fsencode, self._spec.hide), any_case=self._any_case)
        return scope.changed(hide=(*scope.hide, patterns))

    def _walk(self, share: bytes, found: Identity, scope: rules.Scope) -> None:
        waiting = self._visit(share, found, scope)
        # Counting goes on some way past the limit, so that the refusal can name the largest folders.
        while waiting and self.files <= 2 * limits.VIEW_FILES:
            path, found, scope = waiting.pop()
            try:
                if path.count(b"/") > DEEPEST:
                    raise LeftOut(Why.TOO_DEEP)
                if not scope.ignored and scope.matches_ignore(path, True):
                    scope = scope.changed(ignored=True)
                waiting += self._visit(path, found, scope)
            except LeftOut as left_out:
                self.left_out[path] = left_out.why

    def _visit(self, path: bytes, found: Identity, scope: rules.Scope) -> list[tuple[bytes, Identity, rules.Scope]]:
        """Adds one folder, and returns those in it."""
        listing = _list(path, found)
        if git.is_git_folder(listing.keys()):
            raise LeftOut(Why.VERSION_CONTROL)
        scope = self._hiding(scope, path) if path in self._shares else scope
        names = {name.lower() for name in listing if name[:1] == b"."}  # git finds `.GitIgnore` on some disks
        if (b".git" in names or path in self._home.work_trees) and path != scope.repositories[0].top:
            for repository in self._home.repositories_at(path):
                scope = scope.in_repository(repository)
        if b".gitignore" in names:
            scope = scope.with_ignore_file(path)
        if b".gitattributes" in names:
            scope = scope.with_attributes_file(path)
        folder = self._lead_to(path)
        folder.shared, folder.identity = True, found
        below = self._sort(folder, listing, scope)
        self.files += len(folder.files) + len(folder.links)
        return [(path + b"/" + name, identity(listing[name]), scope) for name in below]

    def _sort(self, folder: Folder, listing: dict[bytes, os.stat_result], scope: rules.Scope) -> list[bytes]:
        """Puts each name in the folder or leaves it out, but for the folders to enter, which it returns."""
        path, record = folder.path, folder.record
        record.rules, record.indexes = scope.digest, [each.index for each in scope.repositories]
        old = self._old.folders.get(path)
        remembered = old.verdicts if old and old.rules == scope.digest else {}
        tracked = old.tracked if old and (old.rules, old.indexes) == (record.rules, record.indexes) else {}
        refused = self._refused_names(path, listing, remembered)
        verdicts, below = record.verdicts, []
        for name, status in listing.items():
            kind = stat.S_IFMT(status.st_mode)
            key = name + b"/" if kind == stat.S_IFDIR else name
            try:
                if name in refused:
                    why: Why | None = refused[name]
                elif self._private.holds(path, name, status):
                    why = Why.PRIVATE
                elif key in remembered:
                    why = verdicts[key] = remembered[key]
                else:
                    why = verdicts[key] = scope.why(path + b"/" + name, kind == stat.S_IFDIR)
                if why is Why.IGNORED:
                    if name not in tracked:
                        tracked[name] = any(each.tracks(path + b"/" + name) for each in scope.repositories)
                    record.tracked[name] = tracked[name]
                    why = None if tracked[name] else why
            except LeftOut as left_out:
                why = left_out.why
            if why:
                self.left_out[path + b"/" + name] = why
            elif kind == stat.S_IFDIR:
                below.append(name)
            elif kind == stat.S_IFLNK:
                folder.links.add(name)
            elif kind != stat.S_IFREG:
                self.left_out[path + b"/" + name] = Why.SPECIAL
            elif status.st_size > limits.VIEW_FILE_BYTES:
                self.left_out[path + b"/" + name] = Why.TOO_BIG
            else:
                folder.files[name] = stamp(status)
        return below

    def _refused_names(
        self, path: bytes, listing: dict[bytes, os.stat_result], remembered: dict[bytes, Why | None]
    ) -> dict[bytes, Why]:
        """The names that cannot be in the view, whatever they name. None of them is recorded."""
        refused = {name: Why.TOO_DEEP for name in listing if len(path) + len(name) >= self._longest}
        if self._any_case:
            firsts: dict[str, bytes] = {}
            for name in sorted(listing):
                if firsts.setdefault(unicodedata.normalize("NFD", os.fsdecode(name)).casefold(), name) != name:
                    refused[name] = Why.SAME_NAME
        if self._spec.redact:
            suspects = [name for name in listing if name not in remembered and name + b"/" not in remembered]
            if self._spec.has_known_in(b"/".join(listing)):
                suspects = list(listing)
            refused |= dict.fromkeys(secret_names(suspects, self._spec.known), Why.SECRET_NAME)
        return refused


def secret_names(names: Collection[bytes], known: frozenset[str]) -> dict[bytes, bytes]:
    """Those that hold a secret, each with its redacted form. Nearly always, one search of them all clears them."""
    if not names or not redact_bytes(b"\n\n".join(names), known)[1]:
        return {}
    return {name: redacted for name in names if (redacted := redact_bytes(name, known)[0]) != name}


@contextmanager
def opened(path: bytes, found: Identity | None) -> Iterator[int]:
    """A folder, if it is still the one that was found: a link may since have replaced it, or a folder above it."""
    descriptor = os.open(path or b"/", os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        if identity(os.fstat(descriptor)) != found:
            raise LeftOut(Why.CHANGING)
        yield descriptor
    finally:
        os.close(descriptor)


def _list(path: bytes, found: Identity) -> dict[bytes, os.stat_result]:
    listing = {}
    try:
        with opened(path, found) as descriptor, os.scandir(descriptor) as entries:
            for entry in entries:
                try:
                    listing[entry.name.encode(_ENCODING, "surrogateescape")] = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
    except OSError:
        raise LeftOut(Why.UNREADABLE) from None
    return listing


def real_path(path: bytes) -> bytes | None:
    """With no link in it, and spelt as the disk spells it. None if it leads nowhere."""
    try:
        real = os.path.realpath(path, strict=True)
        spelt = b""
        for name in real.split(b"/")[1:]:
            if name != name.swapcase() and os.path.lexists(spelt + b"/" + name.swapcase()):
                names = os.listdir(spelt or b"/")
                if name not in names:
                    name = next((other for other in names if other.lower() == name.lower()), name)
            spelt += b"/" + name
    except (OSError, ValueError, RecursionError):
        return None
    return spelt
