"""How an agent is described. Each has a file beside this one, and a line in `KNOWN`."""

import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, NamedTuple

from parley_cli.agents.replies import Events
from parley_cli.agents.routes import PROVIDERS, Provider, Route
from parley_cli.base import home

STATE: Final = ".parley-agent"  # under the scratch home, where no share can be in the way


class Starter(NamedTuple):
    """An agent's part of a starter config: its most restricted form that can still answer.

    It must hold up by itself, as its owner may turn the sandbox off. In the sandbox, "$@" lists the shared folders.
    """

    command: str
    caveat: str  # what its own restrictions leave open without the sandbox
    env: str = ""  # its lines under [env]
    advice: str = ""  # what its owner may have to change
    news: str = ""  # what `fit` has chosen

    @property
    def variables(self) -> dict[str, str]:
        return tomllib.loads(self.env)


class Versions(NamedTuple):
    """The versions that understand the starter's command."""

    option: str  # one of the starter's. A command without it is the owner's own, and is not checked
    oldest: tuple[int, ...]
    too_new: tuple[int, ...] | None  # the first that is known not to work
    install: str  # a command that installs one that does

    def problem(self, name: str, found: tuple[int, ...]) -> str | None:
        if found < self.oldest:
            fault = f"too old for `command`, which needs {_dotted(self.oldest)} or later"
        elif self.too_new and found >= self.too_new:
            fault = f"too new for `command`, which needs a version before {_dotted(self.too_new)}"
        else:
            return None
        return f"{name} {_dotted(found)} is {fault}. Run `{self.install}`, and see that it comes first on your PATH."


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


class AgentLogin(NamedTuple):
    """How to run an agent's own login command, and where that leaves the login."""

    arguments: tuple[str, ...]
    advice: str  # said before it runs
    key_variable: str  # an API key in this variable under [env] makes the login unnecessary
    file: str = ""  # where it saves the login, under STATE. With none, it prints a token
    variables: Mapping[str, str] = {}  # set while it logs in
    any_provider: bool = False  # another provider's key would do as well


@dataclass(kw_only=True)
class Place:
    """Where one confined run takes place. The defaults do for a preview, as its routes are the same anywhere."""

    home: Path = Path("/")
    folders: Sequence[str] = ()  # that hold the shares
    gateway: str = "http://127.0.0.1"  # its address, as the handler sees it
    placeholder: str = ""
    can_nest: bool = True  # whether the agent can start a sandbox of its own inside Parley's


@dataclass(kw_only=True)
class Run(Place):
    """One confined run of a command. An agent's `prepare` reads the first fields, and fills in the rest."""

    words: Sequence[str]  # the agent's own part of the command
    env: Mapping[str, str]  # the owner's [env], real keys included
    login: Path | None  # the file of the agent's login, if it has one

    routes: list[Route] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # under STATE
    options: list[str] = field(default_factory=list)  # to add to the agent's command

    def add(self, route: Route) -> str:
        """Gives the route's base URL. It replaces another of the same name."""
        self.routes = [*(each for each in self.routes if each.name != route.name), route]
        return f"{self.gateway}/{route.name}"

    def use_key(self, provider: Provider, variable: str, key: str | None = None) -> None:
        """Routes the provider by the key that [env] has in `variable`, or by one from a login."""
        route = provider.route(self.env if key is None else {**self.env, variable: key}, variable)
        given = self.env.get(provider.base_variable, "").strip().rstrip("/")
        version = "/v1" if given == f"{route.upstream}/v1" else ""  # the owner's client wants it
        for name in provider.keys:
            self.variables.pop(name, None)
        self.variables |= {variable: self.placeholder, provider.base_variable: self.add(route) + version}

    def use_keys_from_env(self) -> None:
        for provider in PROVIDERS:
            variable = provider.key_variable(self.env)
            if variable or self.env.get(provider.base_variable, "").strip():
                self.use_key(provider, variable or provider.usual_key)
                if len(set(provider.keys.values())) == 1:  # the others are only other names for it
                    self.variables |= dict.fromkeys(provider.keys & self.env.keys(), self.placeholder)

    def has_key(self, provider: Provider) -> bool:
        """A key under [env] comes before a login."""
        return provider.key_variable(self.env) is not None

    def url(self, provider: Provider) -> str | None:
        routed = any(route.name == provider.api for route in self.routes)
        return f"{self.gateway}/{provider.api}" if routed else None


class Agent(NamedTuple):
    """All that Parley knows about one agent CLI, which is recognised by its program's name."""

    name: str
    starter: Starter
    state: Mapping[str, str]  # variables that move its state, each to a folder under STATE
    everyday_logins: tuple[str, ...]  # under home, or where a variable moves them. Their folders are never shared
    prepare: Callable[[Run], None]  # points it at the gateway and at the shares. Raises Unservable
    fit: Callable[[Starter], Starter] = lambda starter: starter  # to this machine
    login: AgentLogin | None = None
    versions: Versions | None = None
    events: Events | None = None  # for one that otherwise prints its remarks between tool calls
    own_keys: tuple[str, ...] = ()  # variables for a key or login that no other agent may be served with
    has_tools: bool = True  # with none, it cannot look at the shares
    helpers: tuple[str, ...] = ()  # programs that it looks for on PATH
    macos_settings: tuple[str, ...] = ()  # where an organisation keeps settings that it must read as it starts
    macos_preferences: tuple[str, ...] = ()  # the same, as domains of the system's preferences

    @property
    def login_file(self) -> Path:
        """Where its login for Parley alone is kept. Only the gateway uses it: no handler can see this folder."""
        name = Path(self.login.file).name if self.login and self.login.file else "token"
        return home.folder().resolve() / "logins" / self.name / name

    def state_variables(self, folder: Path) -> dict[str, str]:
        return {name: str(folder / place) for name, place in self.state.items()}

    def everyday_login_files(self) -> list[Path]:
        """Where the owner's everyday login may be. The files need not exist."""
        return [Path.home() / os.path.expandvars(file) for file in self.everyday_logins]
