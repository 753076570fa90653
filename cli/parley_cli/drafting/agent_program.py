"""The agent's own program, outside the sandbox: where it is, and whether its version understands its starter."""

import os
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from parley_cli import agents
from parley_cli.agents import Agent, options
from parley_cli.agents.agent import Versions
from parley_cli.base.queries import output_of
from parley_cli.config import Config
from parley_cli.sandbox.programs import Programs

_VERSION_SECONDS: Final = 20


class _Installed(NamedTuple):
    """An agent's file. An upgrade changes it, unless it is a version manager's shim."""

    path: Path
    changed: int


_problems: dict[_Installed, str | None] = {}


def find(config: Config, agent: Agent, variables: Mapping[str, str]) -> Path | None:
    programs = Programs(dict(variables), config.folder)
    return programs.find(programs.expand(options.words_of(agent.name, config.command)[0]))


def state_in(folder: Path, agent: Agent) -> dict[str, str]:
    """Variables that keep the agent away from its everyday state."""
    moved = {**agent.state_variables(folder), "TMPDIR": str(folder / "tmp")}
    for place in moved.values():
        Path(place).mkdir(exist_ok=True)
    return moved


def check_version(config: Config, *, afresh: bool) -> str | None:
    """What is wrong with it, if anything. Asking takes seconds, so a good answer stands until the file changes."""
    if not (subject := _subject(config)):
        return None
    agent, versions, installed = subject
    if afresh or installed not in _problems or _problems[installed]:
        found = _version(installed.path, agent, config)
        _problems[installed] = versions.problem(agent.name, found) if found else None
    return _problems[installed]


def known_version_problem(config: Config) -> str | None:
    """What the last check found, if the agent has not changed since. Runs nothing."""
    return _problems.get(subject[2]) if (subject := _subject(config)) else None


def _subject(config: Config) -> tuple[Agent, Versions, _Installed] | None:
    agent = agents.run_by(config.command)
    if agent and agent.versions and agent.versions.option in options.words_of(agent.name, config.command):
        with suppress(OSError):
            if path := find(config, agent, {**os.environ, **config.env}):
                return agent, agent.versions, _Installed(path, path.stat().st_ctime_ns)
    return None


def _version(program: Path, agent: Agent, config: Config) -> tuple[int, ...] | None:
    """None if it does not say: then a draft will show what is wrong."""
    with suppress(OSError), tempfile.TemporaryDirectory(prefix="parley-") as folder:
        variables = {**os.environ, **config.env, **state_in(Path(folder), agent)}
        said = output_of([program, "--version"], _VERSION_SECONDS, env=variables, cwd=folder)
        if found := re.search(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", said):
            return tuple(map(int, found.groups()))
    return None
