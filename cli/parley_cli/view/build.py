"""One refresh of the view, from start to end."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from parley_cli.redaction import redact_bytes
from parley_cli.view import links, reading, records, saved, secret_files, size
from parley_cli.view.excerpts import index, search
from parley_cli.view.mirror import Mirror, locked
from parley_cli.view.model import Entry, LeftOut, Spec, TooLarge, View, Why
from parley_cli.view.private import Private
from parley_cli.view.records import FileRecord
from parley_cli.view.survey import Folder, Survey, real_path, secret_names
from parley_shared import limits


def refresh(spec: Spec, progress: Callable[[int, int], None]) -> View:
    with locked(spec.folder, lambda: progress(0, 0)):
        return _Refresh(spec).run(progress)


class _Refresh:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._mirror = mirror = Mirror(spec.folder)
        self._private = Private(spec.private, mirror.folder)
        self._saved = mirror.records()
        self._old = records.decode(self._saved, redact=spec.redact)
        self._known = self._old.digest_of(spec.known)
        self._survey = Survey(spec, self._private, self._old, mirror.root, mirror.staging, mirror.ignores_case)
        self._led_to: list[bytes] = []  # by the links that are left out

    def run(self, progress: Callable[[int, int], None]) -> View:
        reals = {named: real_path(os.fsencode(named)) for named in self._spec.shares}
        shares = {real for real in reals.values() if real and real != b"/"}
        old_index = saved.decode(self._mirror.take_index(), index.Index) or {}
        self._mirror.prepare_for(redact=self._spec.redact)
        self._survey.add(shares)
        try:
            size.check(self._survey, shares, self._old, self._private)
        except TooLarge:
            self._mirror.keep_only(shares)
            self._save()
            raise
        # All deletions come first, so that they are done even if the copying is abandoned.
        stale = [each for folder in self._survey.folders.values() for each in self._tidy(folder)]
        try:
            for done, (folder, name, old) in enumerate(stale):
                progress(done, len(stale))
                self._copy(folder, name, old)
            if stale:
                progress(len(stale), len(stale))
        finally:
            self._save()
        self._link()
        words = self._index(old_index, shares, progress) if self._spec.excerpts else {}

        served = {named: _path(real) for named, real in reals.items() if real and self._is_shown(real)}
        return View(
            root=_path(self._mirror.root),
            shares=list(dict.fromkeys(served.values())),
            missing=[named for named in reals if named not in served],
            only_named=dict(self._only_named()),
            home_links={
                link: target
                for link, target in links.from_home(self._is_shown).items()
                if self._redacted(os.fsencode(link)) == link
            },
            entries=self._entries,
            suggestions=lambda: [
                folder
                for folder in links.suggestions(self._led_to, shares, self._private)
                if self._redacted(os.fsencode(folder)) == folder
            ],
            excerpts=lambda question: search.search(words, self._mirror.root, question, limits.EXCERPT_BYTES),
        )

    def _tidy(self, folder: Folder) -> Iterator[tuple[Folder, bytes, FileRecord | None]]:
        """Yields the files to read, each with its record if nothing has changed but the known values."""
        copies = self._mirror.tidy(folder)
        olds = self._old.folders[folder.path].files if folder.path in self._old.folders else {}
        for name, found in folder.files.items():
            old = olds.get(name)
            if not old or old.source != found or old.copy != copies.get(name) or old.named != self._named(folder, name):
                yield folder, name, None
                continue
            folder.record.files[name] = old
            if old.known != self._known and not old.why:
                yield folder, name, old

    def _copy(self, folder: Folder, name: bytes, old: FileRecord | None) -> None:
        path, named = folder.path + b"/" + name, self._named(folder, name)
        try:
            largest = limits.VIEW_BYTES if named else limits.VIEW_FILE_BYTES
            content, executable, source = reading.read(folder, name, self._private, largest=largest)
        except LeftOut as left_out:
            self._survey.left_out[path] = left_out.why
            folder.record.files.pop(name, None)
            self._mirror.delete(path)
            return
        is_text = reading.is_text(content)
        verdict = (Why.SECRETS if secret_files.is_secret(name, content) else None) if is_text else Why.NOT_TEXT
        why, overruled = (None, verdict) if named else (verdict, None)
        copy, redactions = None, 0
        if why:
            self._mirror.delete(path)
        elif old and old.source == source and not old.redactions and not self._spec.has_known_in(content):
            copy = old.copy
        else:
            if is_text and self._spec.redact:
                content, redactions = redact_bytes(content, self._spec.known)
            copy = self._mirror.write(path, content, executable=executable)
        folder.record.files[name] = FileRecord(source, copy, why, redactions, self._known, named, overruled)

    def _link(self) -> None:
        for folder in self._survey.folders.values():
            for name in folder.links:
                path = folder.path + b"/" + name
                target = real_path(path)
                if target and self._is_shown(target):
                    self._mirror.link(path, target)
                else:
                    self._survey.left_out[path] = Why.LEADS_OUT
                    self._mirror.delete(path)
                    self._led_to += [target] if target else []

    def _index(self, old: index.Index, shares: set[bytes], progress: Callable[[int, int], None]) -> index.Index:
        copies = {
            path + b"/" + name: file.copy
            for path, folder in self._survey.folders.items()
            for name, file in folder.record.files.items()
            if file.copy
        }
        words = index.update(old, self._mirror.root, shares, copies, progress)
        self._mirror.save_index(saved.encode(words))
        return words

    def _save(self) -> None:
        folders = {path: folder.record for path, folder in self._survey.folders.items()}
        content = saved.encode(records.Records(self._old.version, self._old.salt, folders))
        if content != self._saved:
            self._mirror.save_records(content)

    def _named(self, folder: Folder, name: bytes) -> bool:
        return bool(self._survey.named) and folder.path + b"/" + name in self._survey.named

    def _only_named(self) -> Iterator[tuple[Path, list[Why]]]:
        for path, by_name in self._survey.named.items():
            parent, _, name = path.rpartition(b"/")
            record = self._survey.folders[parent].record.files.get(name)
            if record and (reasons := [why for why in dict.fromkeys((by_name, record.overruled)) if why]):
                yield self._redacted(path), reasons

    def _is_shown(self, real: bytes) -> bool:
        folders = self._survey.folders
        if real in folders:
            return folders[real].shared
        parent, _, name = real.rpartition(b"/")
        record = folders[parent].record.files.get(name) if parent in folders else None
        return record is not None and record.why is None

    def _redacted(self, path: bytes) -> Path:
        """Name by name, as the survey judged them."""
        return _path(b"/".join(redact_bytes(name, self._spec.known)[0] for name in path.split(b"/")))

    def _entries(self) -> Iterator[Entry]:
        found: dict[bytes, tuple[Why | None, int]] = {}
        for path, folder in self._survey.folders.items():
            found |= {path + b"/" + name: (None, 0) for name in folder.links}
            found |= {path + b"/" + name: (file.why, file.redactions) for name, file in folder.record.files.items()}
        found |= {path: (why, 0) for path, why in self._survey.left_out.items()}
        secrets = secret_names({name for path in found for name in path.split(b"/")}, self._spec.known)
        entries = [
            Entry(_path(b"/".join(secrets.get(name, name) for name in path.split(b"/"))), why is None, why, redactions)
            for path, (why, redactions) in found.items()
        ]
        return iter(sorted(entries, key=lambda entry: (entry.path.parts, entry.why or "")))


def _path(path: bytes) -> Path:
    return Path(os.fsdecode(path))
