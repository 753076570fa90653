"""What git has to say about a folder: its settings, its rule files and what it tracks.

A shared repository is not trusted. Git sees its settings only to print them, which runs nothing. Its index is listed
from inside an empty repository of our own, where there is no hook, monitor, filter or remote to start.
"""

import errno
import os
import re
import shutil
import stat
import subprocess
import tempfile
from bisect import bisect_left
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Final

from parley_cli.view.model import LeftOut, Why
from parley_cli.view.patterns import Patterns, composed, lines_of
from parley_cli.view.records import Stamp, stamp

PATIENCE = 5.0  # seconds. Git waits for ever on a setting that includes a pipe

_RULE_FILE_BYTES: Final = 2_000_000
_SETTINGS: Final = r"^(core\.(excludesfile|attributesfile|ignorecase|worktree)|extensions\.objectformat)$"
_OWNERS_VARIABLES: Final = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
_GUARDED: Final = (b"Desktop", b"Documents", b"Downloads")  # on macOS, a look inside one opens a dialog
_ATTRIBUTE_LINE: Final = re.compile(rb'\s*(?:"((?:\\.|[^"\\])*)"|(\S+))(.*)', re.DOTALL)
_ENCRYPTING: Final = re.compile(rb"filter=(?:\S*(?:crypt|secret|sops|strongbox)\S*|age)")


class Repository:
    """With no `folder`, it stands for having no repository: the owner's own settings count, and nothing is tracked."""

    def __init__(self, top: bytes, folder: bytes | None, scratch: bytes) -> None:
        self.top = top
        self.has_dot_git = folder is not None and folder == folder_of(top)
        self._folder = folder
        self._scratch = scratch
        self._settings = _settings(folder)
        self.any_case = self._settings.get(b"core.ignorecase", b"no").lower() in (b"", b"true", b"yes", b"on", b"1")
        self.excludes = lines_of(self._owners_file(b"core.excludesfile", b"ignore"))
        self.attributes = self._owners_file(b"core.attributesfile", b"attributes")
        self.overriding_attributes = b""
        self.index: Stamp | None = None
        if folder:
            common = os.path.join(folder, read(folder + b"/commondir", follow=True).strip())
            self.excludes += lines_of(read(common + b"/info/exclude", follow=True))
            self.overriding_attributes = read(common + b"/info/attributes", follow=True)
            try:
                self.index = stamp(os.stat(folder + b"/index"))
            except FileNotFoundError:
                pass
            except OSError:
                raise LeftOut(Why.NO_RULES) from None

    def __repr__(self) -> str:
        return repr(self.top)

    def tracks(self, path: bytes) -> bool:
        """Whether it tracks that path, or anything below it."""
        if (tracked := self._tracked) is None:
            raise LeftOut(Why.NO_RULES)
        relative = composed(path[len(self.top) :] + b"/").lstrip(b"/")
        index = bisect_left(tracked, relative)
        return index < len(tracked) and tracked[index].startswith(relative)

    @cached_property
    def _tracked(self) -> list[bytes] | None:
        """Sorted, each with a slash at its end. None if the index cannot be read."""
        if not self._folder or not self.index:
            return []
        with tempfile.TemporaryDirectory(dir=os.fsdecode(self._scratch)) as name:
            empty = Path(name)
            (empty / "objects").mkdir()
            (empty / "refs").mkdir()
            (empty / "HEAD").write_text("ref: refs/heads/main\n")
            hashes = "sha256" if self._settings.get(b"extensions.objectformat") == b"sha256" else "sha1"
            (empty / "config").write_text(
                f"[core]\nrepositoryformatversion = 1\nfsmonitor =\n[extensions]\nobjectformat = {hashes}\n"
            )
            try:
                for part in Path(os.fsdecode(self._folder)).iterdir():
                    if part.name == "index" or part.name.startswith("sharedindex."):
                        if not part.is_file():
                            return None
                        (empty / part.name).symlink_to(part)
                alone = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": name}
                done = _run(["ls-files", "-z"], alone)
            except (LeftOut, PermissionError, FileNotFoundError):
                return None
        return None if done.returncode else sorted(composed(path) + b"/" for path in done.stdout.split(b"\0")[:-1])

    def _owners_file(self, setting: bytes, default: bytes) -> bytes:
        path = self._settings.get(setting, _xdg("XDG_CONFIG_HOME", ".config") + b"/git/" + default)
        return read(os.path.join(self.top, os.path.expanduser(path)), follow=True) if path else b""


class Home:
    """The repositories that git would not find from their work trees: yadm's, vcsh's, and those such as `~/.cfg`."""

    def __init__(self, scratch: bytes) -> None:
        self.top = os.path.realpath(os.fsencode(Path.home()))
        self._scratch = scratch
        data, config = _xdg("XDG_DATA_HOME", ".local/share"), _xdg("XDG_CONFIG_HOME", ".config")
        self._yadms = [data + b"/yadm", config + b"/yadm", self.top + b"/.yadm"]
        self._places = [self.top, data, config, config + b"/vcsh/repo.d"]
        self._opened: dict[bytes, list[Repository]] = {}

    def repositories_at(self, top: bytes) -> list[Repository]:
        """All whose work tree starts there. Any that has a `.git` there comes first."""
        if top not in self._opened:
            folders = filter(None, [folder_of(top), *self.work_trees.get(top, ())])
            self._opened[top] = [Repository(top, folder, self._scratch) for folder in dict.fromkeys(folders)]
        return self._opened[top]

    @cached_property
    def work_trees(self) -> dict[bytes, list[bytes]]:
        """Each with its git folders. A bare repository records none, and is taken to be for home."""
        found: dict[bytes, list[bytes]] = {}
        yadms = [folder for yadm in self._yadms if os.path.isdir(folder := yadm + b"/repo.git")]
        for folder in (*yadms[:1], *self._with_an_index()):
            if top := _work_tree(folder) or (None if folder.endswith(b"/.git") else self.top):
                found.setdefault(top, []).append(folder)
        return found

    def _with_an_index(self) -> Iterator[bytes]:
        """Only a repository that has been given a work tree has one."""
        for place in self._places:
            with suppress(OSError):
                for name in sorted(set(os.listdir(place)) - {b".git", *_GUARDED}):
                    for folder in (place + b"/" + name, place + b"/" + name + b"/.git"):
                        if all(os.path.exists(folder + part) for part in (b"/index", b"/HEAD", b"/objects")):
                            yield folder

    @cached_property
    def encrypted(self) -> Patterns:
        """yadm's list holds globs from the top. A folder stands for all that is in it, and `!` wins wherever it is."""
        lines = [line.strip() for yadm in self._yadms for line in lines_of(read(yadm + b"/encrypt", follow=True))]
        return Patterns(
            self.top,
            [
                (b"!/" if line.startswith(b"!") else b"/")
                + line.removeprefix(b"!").removeprefix(b"./").strip(b"/")
                + end
                for line in sorted(lines, key=lambda line: line.startswith(b"!"))
                for end in (b"", b"/**")
            ],
            any_case=False,
        )


def folder_of(top: bytes) -> bytes | None:
    """The git folder that `top/.git` is or names. None if there is nothing there."""
    folder = top + b"/.git"
    try:
        if not os.path.isdir(folder):
            if not os.path.lexists(folder):
                return None
            folder = os.path.join(top, read(folder, follow=True).removeprefix(b"gitdir: ").rstrip(b"\r\n"))
        elif not os.listdir(folder):
            return None
    except OSError:
        raise LeftOut(Why.NO_RULES) from None
    if not os.path.isfile(folder + b"/HEAD"):
        raise LeftOut(Why.NO_RULES)
    return folder


def is_git_folder(names: Container[bytes]) -> bool:
    """By what is in it, since a bare repository can have any name."""
    return b"HEAD" in names and (b"commondir" in names or (b"objects" in names and b"refs" in names))


def encryption_patterns(attributes: bytes, macros: set[bytes]) -> list[bytes]:
    """The lines of an attributes file that set or unset an encrypting filter, as patterns. Adds to `macros`."""
    patterns = []
    for line in lines_of(attributes):
        if not (match := _ATTRIBUTE_LINE.match(line)) or (match[2] or b"").startswith((b"#", b"!")):
            continue
        glob = match[2] or match[1].decode("unicode_escape", "replace").encode("latin-1", "replace")
        filters = [word for word in match[3].split() if word in macros or re.match(rb"[-!]?filter(=|$)", word)]
        if not filters:
            continue
        encrypts = filters[-1] in macros or _ENCRYPTING.fullmatch(filters[-1])
        if not glob.startswith(b"[attr]"):
            patterns.append(glob if encrypts else b"!" + glob)
        elif encrypts:
            macros.add(glob.removeprefix(b"[attr]"))
    return patterns


def read(path: bytes, *, follow: bool) -> bytes:
    """A file of rules, or nothing where git would find none. Git follows no link to one inside a work tree."""
    if path == os.fsencode(os.devnull):
        return b""
    try:
        mode = os.stat(path, follow_symlinks=follow).st_mode
        if stat.S_ISDIR(mode) or stat.S_ISLNK(mode):
            return b""
        if stat.S_ISREG(mode):
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                content = file.read(_RULE_FILE_BYTES + 1) or b""
            if len(content) <= _RULE_FILE_BYTES:
                return content
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR):
            return b""
    except ValueError:  # a NUL in a path that another file gave
        pass
    raise LeftOut(Why.NO_RULES)


def _work_tree(folder: bytes) -> bytes | None:
    """The one that `core.worktree` names. Most repositories name none, so git is not asked about those."""
    with suppress(LeftOut):  # settings that cannot be read are reported when the repository is opened
        if b"worktree" in read(folder + b"/config", follow=True).lower():
            named = _settings(folder).get(b"core.worktree")
            return os.path.realpath(os.path.join(folder, named)) if named else None
    return None


def _settings(folder: bytes | None) -> dict[bytes, bytes]:
    variables = {name: os.environ[name] for name in _OWNERS_VARIABLES if name in os.environ}
    if not folder:
        files = [os.fsencode(Path.home() / ".gitconfig"), _xdg("XDG_CONFIG_HOME", ".config") + b"/git/config"]
        # On a Mac without developer tools, running `git` opens a dialog. Someone with no settings is spared that.
        if not _program() or not ("GIT_CONFIG_GLOBAL" in variables or any(map(os.path.exists, files))):
            return {}
    variables["GIT_DIR"] = os.fsdecode(folder or os.devnull)
    done = _run(["config", "-z", "--get-regexp", _SETTINGS], variables)
    if done.returncode > 1 or done.stderr:
        raise LeftOut(Why.NO_RULES)
    return {key: value for key, _, value in (item.partition(b"\n") for item in done.stdout.split(b"\0"))}


def _run(arguments: list[str], variables: dict[str, str]) -> subprocess.CompletedProcess[bytes]:
    if not (program := _program()):
        raise LeftOut(Why.NO_GIT)
    try:
        return subprocess.run(
            [program, *arguments],
            env={"PATH": _search_path(), **variables},
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE,
        )
    except (OSError, subprocess.TimeoutExpired):
        raise LeftOut(Why.NO_RULES) from None


def _program() -> str | None:
    return shutil.which("git", path=_search_path())


def _search_path() -> str:
    """A relative folder on PATH could be inside a share."""
    return os.pathsep.join(folder for folder in os.get_exec_path() if folder.startswith("/"))


def _xdg(variable: str, default: str) -> bytes:
    return os.fsencode(os.environ.get(variable) or Path.home() / default)
