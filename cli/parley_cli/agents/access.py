"""Splits what an owner configured into what the gateway holds, and what the handler may have."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Final, NamedTuple

from parley_cli import agents
from parley_cli.agents import ollama, options
from parley_cli.agents.agent import STATE, Place, Run
from parley_cli.agents.logins import Unservable
from parley_cli.agents.routes import KEY_VARIABLES, PROVIDERS, Route
from parley_cli.base.hosts import Host

_SHORTEST_KEY: Final = 12  # a shorter one, such as a local server's `ollama`, is no secret
_KEY_ASSIGNMENT: Final = re.compile(rf"""\b({"|".join(KEY_VARIABLES)})=["']?[\w.-]{{{_SHORTEST_KEY}}}""")
_WITHHELD: Final = {name for provider in PROVIDERS for name in (*provider.keys, *provider.header_variables)}
_PROVIDERS_HOSTS: Final = {name for provider in PROVIDERS for name in provider.hosts}


class Access(NamedTuple):
    """`routes` holds the real keys, and is for the gateway alone. The rest is for the handler."""

    routes: tuple[Route, ...]
    hosts: tuple[Host, ...]  # those of `hosts` that it reaches without the gateway
    command: str
    env: dict[str, str]  # the owner's [env], without the keys
    variables: dict[str, str]  # further ones, which point it at the gateway and at its state
    folders: list[str]
    files: dict[str, str]  # path -> content

    def trust(self, certificate: str, home: Path) -> None:
        """The gateway's, with which it answers in a provider's name."""
        self.variables["NODE_EXTRA_CA_CERTS"] = file = str(home / STATE / "gateway.pem")
        self.files[file] = certificate


def arrange(command: str, env: Mapping[str, str], hosts: Sequence[Host], login: Path | None, place: Place) -> Access:
    """`login` is the file of the agent's own. Raises Unservable."""
    _refuse_key_in(command, env)
    agent, state = agents.run_by(command), place.home / STATE
    others_keys = {name for other in agents.KNOWN if agent and other is not agent for name in other.own_keys}
    own_env = {name: value for name, value in env.items() if name not in others_keys}
    run = Run(**vars(place), words=options.words_of(agent.name, command) if agent else (), env=own_env, login=login)
    run.use_keys_from_env()
    moved = agent.state_variables(state) if agent else {}
    if agent:
        agent.prepare(run)
        if run.options:
            command = options.added(agent.name, command, run.options) or command
    ollama.use_if_listed(run, hosts)
    return Access(
        tuple(run.routes),
        _unserved(hosts, run.routes),
        command,
        _without_keys(env, place.placeholder),
        {**moved, **run.variables},
        list(moved.values()),
        {str(state / name): text for name, text in run.files.items()},
    )


def _unserved(hosts: Iterable[Host], routes: Iterable[Route]) -> tuple[Host, ...]:
    """A provider can be reached only through the gateway, whatever `hosts` says."""
    served = {(route.host.address, route.host.port) for route in routes}
    return tuple(
        host for host in hosts if host.name not in _PROVIDERS_HOSTS and (host.address, host.port) not in served
    )


def _refuse_key_in(command: str, env: Mapping[str, str]) -> None:
    """The handler can read its own command."""
    if _KEY_ASSIGNMENT.search(command) or any(key in command for key in _keys(env)):
        raise Unservable(
            "`command` holds a model's key, which your agent could be talked into giving away. Take it out of "
            "`command`, and keep it and any base URL under [env]."
        )


def _without_keys(env: Mapping[str, str], placeholder: str) -> dict[str, str]:
    """A key is also taken out of any other variable that repeats it, such as one that holds an agent's settings."""
    kept = {name: value for name, value in env.items() if name not in _WITHHELD}
    for key in _keys(env):
        kept = {name: value.replace(key, placeholder) for name, value in kept.items()}
    return kept


def _keys(env: Mapping[str, str]) -> list[str]:
    return [key for name in KEY_VARIABLES if len(key := env.get(name, "").strip()) >= _SHORTEST_KEY]
