"""All that the sandbox is told about one run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from parley_cli.base.hosts import Host
from parley_cli.sandbox.resources import Usage


class Spec(Struct, frozen=True, kw_only=True):
    """What one run may read, reach and use."""

    commands: tuple[str, ...]  # for /bin/sh. The first is run, and the programs of all are brought in
    helpers: tuple[str, ...]  # further programs, brought in if they are on the PATH
    programs: tuple[Path, ...]  # shown whole
    views: Mapping[Path, Path]  # each share's real path, and the copy that is shown in its place
    aliases: tuple[Path, ...]  # links that lead to a share, and must lead there inside too
    private: tuple[Path, ...]  # real folders and files, which no program may bring with it
    cwd: Path
    macos_settings: tuple[Path, ...]  # the system's, and readable even where there are none, so that they look absent
    macos_preferences: tuple[str, ...]  # domains that it may read
    hosts: tuple[Host, ...]  # reached directly
    closed: tuple[Host, ...]  # listed by its owner, but only the gateway may reach them
    env: Mapping[str, str]  # its owner's
    limits: Usage
    variables: Mapping[str, str]  # further ones, which may name what the launcher makes in its scratch home:
    folders: Sequence[str]
    files: Mapping[str, str]  # path -> content
