"""Choosing what to share: from flags, from answers at a terminal, or from what the config already mentions."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from parley_cli import config
from parley_cli.base import home, paths, terminal
from parley_cli.base.errors import Failure
from parley_cli.config import Config
from parley_cli.drafting import shares
from parley_cli.setup import config_edit, starter, view_report
from parley_cli.view import View

_OFTEN_SHARED: Final = ("dotfiles", ".dotfiles", ".local/share/chezmoi", ".config/nvim", ".emacs.d", "notes")
# A context that names one of these is warning the agent off it.
_NEVER_OFFERED: Final = frozenset({".ssh", ".gnupg", ".aws", ".password-store"})
_START: Final = r"(?:~|\$HOME|\$\{HOME\})?/"
_MENTION: Final = re.compile(rf"""(["'`])({_START}.+?)\1|(?<![\w/:.])({_START}(?:\\ |[^\s"'`,;()<>*])+)""")


def checked(typed: str) -> Path:
    """A path from a flag or a prompt. Raises Failure if it cannot be shared."""
    if not typed:
        raise Failure("Cannot share an empty path. Name a folder or a file.")
    path = located(typed)
    if objection := shares.objection(path):
        raise Failure(f"Cannot share {path}, which {objection}")
    if not str(path).isprintable() or str(path) != str(path).strip():
        raise Failure(f"Cannot share {str(path)!r}, as its name is not plain text. Share a link to it instead.")
    return path


def located(typed: str) -> Path:
    """As a shell would read it, so from the current folder."""
    return Path(os.path.abspath(os.path.expanduser(config.with_tilde(typed))))  # noqa: PTH100, PTH111 - drops `..`


def add(wanted: Sequence[Path]) -> View:
    """A view that would be too large, or would lack one of them, leaves the config as it was."""
    with config_edit.editing() as edit:
        add_to(edit, wanted)
        shown = view_report.build(edit.settings)
        check_served(shown, wanted)
    return shown


def add_to(edit: config_edit.Edit, wanted: Sequence[Path]) -> None:
    shared = set(map(paths.real, edit.settings.shared_paths))
    if new := {paths.real(path): home.abbreviated(path) for path in wanted if paths.real(path) not in shared}:
        edit.set("share", [*(edit.settings.share or ()), *new.values()])


def check_served(shown: View, wanted: Sequence[Path]) -> None:
    """Raises Failure for one of those shares that the view leaves out whole."""
    if lost := [path for path in wanted if path in shown.missing]:
        why = view_report.reasons(shown).get(paths.real(lost[0]), "missing")
        raise Failure(
            f"Your agent would see nothing of {home.abbreviated(lost[0])} ({why}). "
            "Share other folders or files in its place: for a bare repository, those that it tracks."
        )


def remove(unwanted: Sequence[Path]) -> Config:
    """A share may be named in any way that leads to it, and need not exist any more."""
    with config_edit.editing() as edit:
        places = {typed: paths.real(config.located(typed)) for typed in edit.settings.share or ()}
        going = set(map(paths.real, unwanted))
        for path in unwanted:
            staying = (place for place in places.values() if place not in going)
            if outer := next(filter(paths.real(path).is_relative_to, staying), None):
                pattern = re.sub(r"[][\\*?]", r"\\\g<0>", f"/{paths.real(path).relative_to(outer)}")
                line = config.line("hide", [*edit.settings.hide, pattern])
                raise Failure(
                    f"{home.abbreviated(path)} is inside {home.abbreviated(outer)}, which would still show it. "
                    f"Remove that share too, or put this at the top of {config.path()}:\n{line}"
                )
            if paths.real(path) not in places.values():
                raise Failure(f"{home.abbreviated(path)} is not shared. `parley share` lists what is.")
        edit.set("share", [typed for typed, place in places.items() if place not in going])
    return edit.settings


def confined_config() -> Config:
    settings = starter.existing_config()
    if not settings.sandbox:
        raise Failure(
            f"{config.path()} says `sandbox = false`, so your agent can read all that you can. "
            "`parley install --share PATH` confines it to what you choose."
        )
    return settings


def listing(settings: Config) -> str:
    lines = (home.abbreviated(path) + ("  (missing)" if shares.absence(path) else "") for path in settings.shared_paths)
    return "\n".join(lines) or advice(settings)


def ask_what() -> list[Path]:
    terminal.note("Your agent will be able to read only what you share. Name one folder or file on each line.")
    suggested = [f"~/{name}" for name in _OFTEN_SHARED if os.path.isdir(Path.home() / name)]  # noqa: PTH112
    if suggested:
        terminal.note(f"You have {', '.join(suggested)}.")
    wanted: list[Path] = []
    while typed := terminal.ask(f"Share (Enter {'if that is all' if wanted else 'for nothing'}): "):
        try:
            wanted.append(checked(typed if os.path.lexists(located(typed)) else _unquoted(typed)))
        except Failure as failure:
            terminal.note(str(failure))
    return wanted


def ask_about_mentioned(settings: Config) -> list[Path]:
    """At a terminal, and with nothing shared, offers each path that the config mentions."""
    if not (terminal.is_interactive() and (found := _mentioned(settings))):
        return []
    terminal.note("Your agent can read only what you share, and config.toml mentions paths that are not shared.")
    return [path for path in found if terminal.ask(f"Share {home.abbreviated(path)}? [y/N] ").lower() in ("y", "yes")]


def advice(settings: Config) -> str:
    """For a confined config that shares nothing: the line that would change that."""
    listed = list(map(home.abbreviated, _mentioned(settings)))
    command = view_report.command_to_share(listed or ["~/dotfiles"])
    words = f"Nothing is shared yet. To share {'what your config mentions' if listed else 'a folder'}, run:\n{command}"
    if settings.share is None:
        words += f"\nOr put this line at the top of {config.path()}:\n{config.line('share', listed or ['~/dotfiles'])}"
    return words


def _mentioned(settings: Config) -> list[Path]:
    if settings.share or not settings.sandbox:
        return []
    typed = (each[2] or each[3].replace("\\ ", " ").rstrip(".:!?") for each in _MENTION.finditer(settings.context))
    found = dict.fromkeys([*map(config.located, map(config.with_tilde, typed)), settings.folder])
    fit = [path for path in found if not shares.objection(path) and not _NEVER_OFFERED & set(path.parts)]
    return [path for path in fit if not set(path.parents) & set(fit)]


def _unquoted(typed: str) -> str:
    """A terminal quotes or escapes the path of a folder that is dragged onto it."""
    return typed[1:-1] if typed[0] == typed[-1] and typed[0] in "'\"" else typed.replace("\\", "")
