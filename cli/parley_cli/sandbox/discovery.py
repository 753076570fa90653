"""Looks at this machine to find what one run of a handler needs."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Final

from msgspec import Struct

from parley_cli.base import home, paths
from parley_cli.sandbox import machine, policy, system
from parley_cli.sandbox.programs import Programs, Unrunnable
from parley_cli.sandbox.spec import Spec

_MOST_LINKS: Final = 40  # the kernel's own limit on symbolic links in one path


class Discovered(Struct, frozen=True):
    """The real paths that a handler may read on this machine, grouped by the reason, and those that it may not."""

    programs: list[Path]  # with the launcher's Python, and the certificates that variables name
    system: list[Path]
    hidden: list[Path]  # folders, to be covered if they lie inside one of the above
    links: dict[Path, str]
    variables: dict[str, str]
    folder: Path | None  # where it starts; None for its scratch home


def python() -> Path:
    """What runs the launcher: our own interpreter, without our virtual environment."""
    return paths.real(Path(getattr(sys, "_base_executable", sys.executable)))


def discover(spec: Spec) -> Discovered:
    """Raises Unrunnable if a program is missing, or would uncover what must stay covered."""
    folder = _starting_folder(paths.real(spec.cwd), spec.views)
    variables = {**policy.inherited(os.environ), **spec.env}
    if machine.ON_MACOS and spec.hosts:  # the system's own checker of certificates is closed
        variables.setdefault("SSL_CERT_FILE", system.MACOS_ROOTS)
    programs = Programs(variables, folder or Path.home())
    for line in dict.fromkeys(spec.commands):
        programs.add_command(line)
    programs.add_file(python())
    _check_those_in_shares(programs, spec.views)
    for helper in spec.helpers:
        programs.add(helper)
    for path in spec.programs:
        programs.add_whole(path)
    certificates = [
        Path(each) for name in policy.CERTIFICATE_VARIABLES for each in variables.get(name, "").split(":") if each
    ]

    links: dict[Path, str] = {}
    _follow([*spec.aliases, Path.home()], links)
    needed = _follow([*programs.paths, *filter(Path.is_absolute, certificates)], links)
    shared = paths.identities(spec.views)
    needed = [path for path in needed if not paths.holds_home(path) and not paths.is_inside(path, shared)]
    hidden = _covered_in(needed, [*spec.private, *spec.views])

    variables["PATH"] = programs.search_path
    for name in variables.keys() & {"PATH", *policy.CERTIFICATE_VARIABLES}:
        variables[name] = ":".join(each and _as_seen(each, spec.views) for each in variables[name].split(":"))
    settings = map(paths.real, spec.macos_settings if machine.ON_MACOS else ())
    return Discovered(needed, [*_follow(system.paths(), links), *settings], hidden, links, variables, folder)


def seen_at(path: Path, views: Mapping[Path, Path]) -> Path:
    """Where a handler finds a real path. Only Linux can put a share's copy in the share's own place."""
    return (machine.ON_MACOS and _copy_of(path, views)) or path


def shared_folders(views: Mapping[Path, Path]) -> list[str]:
    """Where a handler finds each shared folder, and the folder of each shared file."""
    seen = (seen_at(share, views) if copy.is_dir() else seen_at(share, views).parent for share, copy in views.items())
    return list(dict.fromkeys(map(str, seen)))


def _as_seen(typed: str, views: Mapping[Path, Path]) -> str:
    return str((machine.ON_MACOS and typed.startswith("/") and _copy_of(paths.real(Path(typed)), views)) or typed)


def _copy_of(path: Path, views: Mapping[Path, Path]) -> Path | None:
    return next((views[above] / path.relative_to(above) for above in (path, *path.parents) if above in views), None)


def _starting_folder(cwd: Path, views: Mapping[Path, Path]) -> Path | None:
    return next((path for path in (cwd, *views) if (copy := _copy_of(path, views)) and copy.is_dir()), None)


def _check_those_in_shares(programs: Programs, views: Mapping[Path, Path]) -> None:
    """A program inside a share runs from the view, so it must be there."""
    for file in programs.files:
        for path in (paths.real(file.parent) / file.name, paths.real(file)):
            if (copy := _copy_of(path, views)) and not os.path.lexists(copy):
                raise Unrunnable(
                    f"{home.abbreviated(file)} is in a share, whose view leaves it out, so the sandbox cannot run it. "
                    "`parley sandbox --files` says why. Install it outside what you share."
                )
    for file in programs.typed_in_full if machine.ON_MACOS else ():
        if _copy_of(paths.real(file), views):
            raise Unrunnable(
                f"On macOS a share is not at its own path in the sandbox, so {file} would not be found. "
                "In `command`, write that path from ~, or from the folder in which your agent starts."
            )


def _covered_in(programs: list[Path], secret: list[Path]) -> list[Path]:
    """The folders to cover, also as each program spells them: letter case or a mount can change a name.

    A cover over a single file would come off when an editor replaced that file, so such a program is refused.
    """
    holders = {identity: program for program in programs for identity in paths.identities([program])}
    covered = []
    for path in filter(os.path.exists, secret):
        inside = [
            holders[identity] / path.relative_to(above)
            for above in (path, *path.parents)
            for identity in paths.identities([above]) & holders.keys()
        ]
        if path.is_dir():
            covered += [path, *inside]
        elif inside and not any(map(inside[0].is_relative_to, covered)):
            raise Unrunnable(
                f"Your agent's programs would bring {home.abbreviated(path)} with them, which it must not read. "
                "Move that file, or name narrower paths under `programs`."
            )
    return list(dict.fromkeys(covered))


def _follow(wanted: Iterable[Path], links: dict[Path, str]) -> list[Path]:
    """The real places of those paths that exist. Adds each link that is passed on the way to `links`."""
    found = []
    for path in wanted:
        if not os.path.exists(path):  # noqa: PTH110 - never raises
            continue
        here, ahead, passed = "/", list(reversed(path.parts)), 0
        while ahead:
            step = os.path.normpath(os.path.join(here, ahead.pop()))  # noqa: PTH118 - several times quicker
            if os.path.islink(step) and (passed := passed + 1) <= _MOST_LINKS:  # noqa: PTH114
                links[Path(step)] = target = os.readlink(step)  # noqa: PTH115
                ahead += reversed(Path(target).parts)
            else:
                here = step
        found.append(Path("/" + here.lstrip("/")))
    return list(dict.fromkeys(found))
