"""Turns the config into the view's spec, the gateway's routes and the sandbox's spec."""

import asyncio
import threading
from collections.abc import Callable
from pathlib import Path

from parley_cli import agents, view
from parley_cli.agents import logins
from parley_cli.agents.access import Access, arrange
from parley_cli.agents.agent import Place
from parley_cli.base import home
from parley_cli.base.errors import Failure
from parley_cli.base.hosts import Host
from parley_cli.config import Config
from parley_cli.drafting import own_secrets, prompt, shares
from parley_cli.sandbox.resources import Usage
from parley_cli.sandbox.spec import Spec
from parley_cli.view import View
from parley_shared import limits


def _view_folder() -> Path:
    return home.folder() / "view"


def remove_view() -> None:
    view.remove(_view_folder())


def refresh_view(config: Config, progress: Callable[[int, int], None]) -> View:
    """Brings the view up to date. Raises Failure."""
    shares.check(config)
    spec = view.Spec(
        folder=_view_folder(),
        shares=tuple(config.shared_paths),
        hide=config.hide,
        private=tuple(shares.private(config.shared_paths)),
        known=frozenset(own_secrets.collect(config)),
        redact=config.redact,
        excerpts=prompt.has_excerpts(config),
    )
    return view.refresh(spec, progress)


async def fresh_view(config: Config) -> View:
    """The same, in a thread that stops soon after this is cancelled."""
    abandoned = threading.Event()

    def stop_if_abandoned(done: int, total: int) -> None:
        if abandoned.is_set():
            raise Failure("The view is no longer wanted.")

    try:
        return await asyncio.to_thread(refresh_view, config, stop_if_abandoned)
    finally:
        abandoned.set()


def listed_hosts(config: Config) -> list[Host]:
    return list(map(Host.parse, config.hosts or ()))


def access(config: Config, place: Place | None = None) -> Access:
    """With no place, only its routes, hosts and `env` mean anything. Raises Unservable."""
    agent = agents.run_by(config.command)
    login = agent.login_file if agent and logins.text(agent.login_file) else None
    return arrange(config.command, config.env, listed_hosts(config), login, place or Place())


def sandbox_spec(config: Config, shown: View, access: Access, command: str | None = None) -> Spec:
    """For the handler, or for another `command` in its place."""
    agent = agents.run_by(config.command)
    return Spec(
        commands=(command or access.command, access.command),
        helpers=agent.helpers if agent else (),
        programs=tuple(config.program_paths),
        views=shown.copies,
        aliases=(*config.shared_paths, *shown.home_links),
        private=tuple(shares.private()),
        cwd=config.folder,
        macos_settings=tuple(map(Path, agent.macos_settings if agent else ())),
        macos_preferences=agent.macos_preferences if agent else (),
        hosts=access.hosts,
        closed=tuple(host for host in listed_hosts(config) if host not in access.hosts),
        env=access.env,
        limits=Usage(config.memory, limits.HANDLER_PROCESSES, limits.HANDLER_SCRATCH),
        variables=access.variables,
        folders=access.folders,
        files=access.files,
    )
