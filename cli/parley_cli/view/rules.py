"""Which names are left out, and why. `RULES` is the list: the first rule to give a reason decides.

These depend only on a path and the patterns above it, so their verdicts are kept between refreshes. What depends on
the file itself (that it is private, its kind, its size, its content) is judged each time that it is met or read.
"""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import Final

from parley_cli.view import git, secret_files
from parley_cli.view.model import LeftOut, Why
from parley_cli.view.patterns import OwnPatterns, Patterns, lines_of, matches


@dataclass(frozen=True)
class Scope:
    """The patterns that hold in one folder. In each tuple the nearest comes first."""

    repositories: tuple[git.Repository, ...] = ()  # several can share a work tree, as vcsh's do
    hide: tuple[Patterns, ...] = ()  # one list for each share that the folder is in
    ignore: tuple[Patterns, ...] = ()
    attributes: tuple[Patterns, ...] = ()
    also_encrypted: tuple[Patterns, ...] = ()  # lists that nothing overrides
    macros: tuple[bytes, ...] = ()
    ignored: bool = False  # the folder itself is, and is entered only for what is tracked in it
    digest: bytes = b""  # of all the above

    def why(self, path: bytes, is_folder: bool) -> Why | None:
        for rule in RULES:
            if why := rule(self, path, is_folder):
                return why
        return None

    def in_repository(self, repository: git.Repository) -> "Scope":
        """At a repository's top. The rules of those above end only at a `.git`, since git notices nothing else."""
        outer = Scope() if repository.has_dot_git else self
        top, any_case, macros = repository.top, repository.any_case, set(outer.macros)
        attributes = git.encryption_patterns(repository.attributes, macros)
        git.encryption_patterns(git.read(top + b"/.gitattributes", follow=False), macros)
        overriding = git.encryption_patterns(repository.overriding_attributes, macros)
        return self.changed(
            repositories=(repository, *outer.repositories),
            ignore=_listed(top, repository.excludes, any_case, OwnPatterns) + outer.ignore,
            attributes=_listed(top, attributes, any_case, OwnPatterns) + outer.attributes,
            also_encrypted=self.also_encrypted + _listed(top, overriding, any_case),
            macros=tuple(sorted(macros)),
            ignored=outer.ignored,
        )

    def with_ignore_file(self, folder: bytes) -> "Scope":
        lines = lines_of(git.read(folder + b"/.gitignore", follow=False))
        return self.changed(ignore=_listed(folder, lines, self.any_case) + self.ignore)

    def with_attributes_file(self, folder: bytes) -> "Scope":
        lines = git.encryption_patterns(git.read(folder + b"/.gitattributes", follow=False), set(self.macros))
        return self.changed(attributes=_listed(folder, lines, self.any_case) + self.attributes)

    @property
    def any_case(self) -> bool:
        return any(each.any_case for each in self.repositories)

    def matches_ignore(self, path: bytes, is_folder: bool) -> bool:
        return self.ignored or matches(self.ignore, path, is_folder)

    def changed(self, **changes: object) -> "Scope":
        digest = hashlib.blake2b(self.digest + repr(changes).encode(), digest_size=16).digest()
        return replace(self, digest=digest, **changes)  # type: ignore[arg-type]


def _secret_file(scope: Scope, path: bytes, is_folder: bool) -> Why | None:
    return secret_files.why(path, is_folder)


def _hidden(scope: Scope, path: bytes, is_folder: bool) -> Why | None:
    for patterns in scope.hide:
        if patterns.verdict(path, is_folder) or any(patterns.verdict(other, False) for other in _originals(path)):
            return Why.HIDDEN
    return None


def _encrypted(scope: Scope, path: bytes, is_folder: bool) -> Why | None:
    if not is_folder and (scope.attributes or scope.also_encrypted):
        for each in (path, *_originals(path)):
            if matches(scope.attributes, each, False) or any(one.verdict(each, False) for one in scope.also_encrypted):
                return Why.ENCRYPTED
    return None


def _ignored(scope: Scope, path: bytes, is_folder: bool) -> Why | None:
    """By the patterns alone. It comes last, since the survey overrules it for what is tracked."""
    # Git would list `zshrc.local~` as untracked, but it holds what `zshrc.local` does.
    paths = [path] if is_folder else [path, *_originals(path)]
    return Why.IGNORED if any(scope.matches_ignore(each, is_folder) for each in paths) else None


RULES: Final[list[Callable[[Scope, bytes, bool], Why | None]]] = [_secret_file, _hidden, _encrypted, _ignored]


def above(path: bytes, home: git.Home, scratch: bytes) -> Scope:
    """Git's rules as they stand on reaching a shared folder, before its own files are read."""
    folders = ancestors(path)
    asked: list[git.Repository] = []
    deciding: dict[bytes, list[git.Repository]] = {}
    for top in (path, *reversed(folders)):
        asked += (here := home.repositories_at(top))
        deciding[top] = [each for each in here if top == path or each.tracks(path)]
        if any(each.has_dot_git for each in deciding[top]):
            break
    if not any(deciding.values()):
        deciding[path] = [git.Repository(path, None, scratch)]
    scope = Scope()
    for folder, child in pairwise([*folders, path]):
        scope = reduce(Scope.in_repository, deciding.get(folder, ()), scope)
        if scope.repositories:
            scope = scope.with_ignore_file(folder)
            scope = scope.changed(ignored=scope.matches_ignore(child, True))
    scope = reduce(Scope.in_repository, deciding[path], scope)
    for each in reversed(asked):  # A file that is not yet tracked is no less meant to be encrypted.
        encrypting = Scope().in_repository(each)
        for folder in folders:
            if len(folder) >= len(each.top):
                encrypting = encrypting.with_attributes_file(folder)
        scope = scope.changed(
            attributes=encrypting.attributes + scope.attributes,
            also_encrypted=encrypting.also_encrypted + scope.also_encrypted,
            macros=encrypting.macros + scope.macros,
        )
    if (path + b"/").startswith(home.top + b"/") and (listed := home.encrypted).lines:
        scope = scope.changed(also_encrypted=(*scope.also_encrypted, listed))
    return scope


def check_share(path: bytes) -> None:
    """Only a file can be named outright. A folder of secrets or history, or one inside it, is still left out."""
    for folder in (*ancestors(path)[1:], path):
        if why := secret_files.why(folder, True):
            raise LeftOut(why)
        if git.is_git_folder(
            {name for name in (b"HEAD", b"objects", b"refs") if os.path.lexists(folder + b"/" + name)}
        ):
            raise LeftOut(Why.VERSION_CONTROL)


def ancestors(path: bytes) -> list[bytes]:
    """From the top down. The root is the empty path, so that a slash and a name can be added to any of them."""
    names = path.split(b"/")
    return [b"/".join(names[:count]) for count in range(1, len(names))]


def _originals(path: bytes) -> list[bytes]:
    folder, _, name = path.rpartition(b"/")
    return [folder + b"/" + original for original in secret_files.originals(name)[1:]]


def _listed(base: bytes, lines: list[bytes], any_case: bool, kind: type[Patterns] = Patterns) -> tuple[Patterns, ...]:
    return (kind(base, lines, any_case=any_case),) if lines else ()
