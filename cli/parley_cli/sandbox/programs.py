"""Finds a handler's programs as the shell would, and what each needs in order to run. Nothing else comes with them."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Final

from parley_cli.base import shell_words
from parley_cli.base.errors import Failure
from parley_cli.base.queries import output_of
from parley_cli.sandbox import system

_MANAGER_SECONDS: Final = 10
_SHIM_BYTES: Final = 16_384


class Unrunnable(Failure):
    """A program is missing, or cannot be brought into the sandbox."""


class Programs:
    """Gathers the paths that some programs need. `search_path` is the PATH that will find them in the sandbox."""

    def __init__(self, variables: Mapping[str, str], folder: Path) -> None:
        self.paths: list[Path] = []
        self.files: list[Path] = []  # those of the paths that are run
        self.typed_in_full: list[Path] = []  # those of the files that a command names from the root
        self.search_path = variables.get("PATH", os.defpath)
        self._variables = {**variables, "HOME": str(Path.home())}
        self._folder = folder

    def add_command(self, line: str) -> None:
        """Raises Unrunnable if its first program is missing. A later word may be no program: the shell judges it."""
        is_first = True
        for words in shell_words.commands(line):
            name = self.expand(words[0])
            is_plain = not re.search(r"[$<>*{]", name) and f"{name}()" not in line.replace(" ", "")
            if not self.add(name) and is_first and is_plain:
                where = "is not a program that you can run" if "/" in name else "is not on the PATH"
                raise Unrunnable(
                    f"`{name}` {where}, so the sandbox cannot start it. Install it, or correct the command."
                )
            is_first = is_first and shell_words.is_wrapper(words)
            script = shell_words.script_of(words)
            if script and os.path.isfile(file := self._folder / self.expand(script)):  # noqa: PTH113 - never raises
                self.add_file(file)
            self.typed_in_full += [Path(word) for word in (words[0], script) if word and word.startswith("/")]

    def add_whole(self, path: Path) -> None:
        """A folder or a file that the owner has named."""
        if path.is_file():
            self.add_file(path)
        self.paths.append(path)

    def add(self, name: str) -> bool:
        """Whether there is such a program."""
        if found := self.find(name):
            self.add_file(self._behind_shim(found))
        return bool(found)

    def find(self, name: str) -> Path | None:
        found = shutil.which(str(self._folder / name) if "/" in name else name, path=self.search_path)
        return Path(found).absolute() if found else None

    def add_file(self, file: Path) -> None:
        if file in self.files:
            return
        self.files.append(file)
        real = file.resolve()
        interpreter = _interpreter(real)
        self.paths += [file, *_installation(real, interpreter)]
        for environment in (file.parent.parent, real.parent.parent):
            if os.path.exists(environment / "pyvenv.cfg"):  # noqa: PTH110 - never raises
                self.paths += [environment / part for part in ("pyvenv.cfg", "bin", "lib", "lib64")]
                self.add_file(environment / "bin/python")
        for words in shell_words.commands(interpreter):
            self.add(words[0])
        if interpreter.strip().endswith("sh"):
            self._add_what_it_becomes(real)

    def expand(self, word: str) -> str:
        return os.path.expanduser(Template(word).safe_substitute(self._variables))  # noqa: PTH111

    def _add_what_it_becomes(self, script: Path) -> None:
        """Without this, a wrapper would find no Node in the sandbox, or quietly find the system's."""
        with suppress(OSError), script.open(errors="replace") as opened:
            for line in re.findall(r"(?m)^\s*exec .*", opened.read(_SHIM_BYTES)):
                for words in shell_words.commands(line):
                    for word in (words[0], shell_words.script_of(words) or ""):
                        self._add_beside(script, word)
                    if "$" not in words[0]:
                        self.add(words[0])

    def _add_beside(self, script: Path, word: str) -> None:
        """pnpm and Yarn name a package's file, and their own Node, from the wrapper's folder. Nothing else counts."""
        if found := re.fullmatch(r"\$basedir\w*/(node|.*\bnode_modules/.*)", word):
            file = Path(os.path.normpath(script.parent / found[1]))
            if os.path.isfile(file):  # noqa: PTH113 - never raises
                self.add_file(file)

    def _behind_shim(self, file: Path) -> Path:
        """A version manager's shim needs the whole manager, so the program that it would pick is used directly."""
        root = file.parent.parent
        manager = root.name.lstrip(".")
        if file.parent.name != "shims" and manager != "volta":
            return file
        if program := shutil.which(manager, path=f"{root}/bin:{self.search_path}"):
            variables = {**os.environ, **self._variables, f"{manager.upper()}_ROOT": str(root)}
            if said := output_of([program, "which", file.name], _MANAGER_SECONDS, env=variables, cwd=Path.home()):
                picked = Path(said.strip())
                self.search_path = self.search_path.replace(str(file.parent), f"{picked.parent}:{file.parent}", 1)
                return picked
        return file


def _interpreter(file: Path) -> str:
    """What follows `#!` in a script."""
    with suppress(OSError), file.open("rb") as opened:
        if opened.read(2) == b"#!":
            return os.fsdecode(opened.readline(1_024))
    return ""


def _installation(program: Path, interpreter: str) -> Iterator[Path]:
    """The folders that were installed with a program, judged by where it is."""
    for folder in reversed(program.parents):
        if folder.name in ("Cellar", "Caskroom"):
            yield from system.homebrew(folder.parent)
            return
        if folder.suffix in (".app", ".framework"):
            yield folder
            return
        if folder.match("global/*/.pnpm") or folder.match("store/v[0-9]*/links"):  # pnpm links packages to one another
            yield folder
            return
        if folder.name == "node_modules":
            yield _node_package(program, folder)
            return

    in_bin, prefix = program.parent.name == "bin", program.parent.parent
    applications = Path.home().resolve() / ".local/share"
    if program.parent.is_relative_to(applications) and program.parent != applications:
        yield program.parent
        if in_bin and prefix != applications:
            yield from (prefix / part for part in ("lib", "libexec", "share"))
    if in_bin and "python" in (interpreter or program.name):
        yield from prefix.glob("lib*/python[0-9]*")
        yield prefix / "lib/python/site-packages"  # where `pip install --user` puts them on macOS
    if in_bin and not interpreter and prefix not in (applications.parent, applications.parent.parent):
        with suppress(OSError):
            if any(re.search(r"\.(so|dylib)\b", name) for name in os.listdir(prefix / "lib")):  # noqa: PTH208
                yield from (prefix / "lib", prefix / "ssl/cacert.pem", prefix / "ssl/cert.pem")


def _node_package(program: Path, modules: Path) -> Path:
    """A global package holds its own dependencies. Anywhere else, they lie beside it."""
    if modules.parent.name != "lib":
        return modules
    parts = program.relative_to(modules).parts
    return modules.joinpath(*parts[: 2 if parts[0].startswith("@") else 1])
