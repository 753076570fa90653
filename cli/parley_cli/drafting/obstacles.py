"""Names what stands in a handler's way, so that its owner gets the remedy and not only "it failed"."""

import errno
import os
import re
import shutil
from pathlib import Path
from typing import Final

from parley_cli import agents, config, view
from parley_cli.agents import logins
from parley_cli.agents.routes import PROVIDERS
from parley_cli.base import home, paths
from parley_cli.config import BadConfig, Config
from parley_cli.drafting import agent_program, confinement, shares
from parley_cli.gateway import Trouble
from parley_cli.redaction import known_secrets
from parley_cli.sandbox.programs import Unrunnable
from parley_shared.outcomes import DraftFailure, Obstacle

_BY_ERROR: Final[dict[type[Exception], Obstacle]] = {
    BadConfig: Obstacle.BAD_CONFIG,
    logins.Unservable: Obstacle.NO_LOGIN,
    Unrunnable: Obstacle.NO_PROGRAM,
    view.TooLarge: Obstacle.VIEW_TOO_LARGE,
    view.CannotWrite: Obstacle.DISK,
}
_DISK_ERRORS: Final = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.ENOENT)  # tempfile gives the last
# How a shell, `env` and Node say that a program, or a part of one, is not there.
_NOT_FOUND: Final = re.compile(
    r"(?:exec|\d+|sh): (?P<name>[^:\n]+): (?:command )?not found|env: ['‘]?(?P<wanted>[^:'’\n]+)['’]?: No such file"
    r"|Cannot find module '(?P<module>/[^'\n]+)'"
)


class HandlerFailed(Exception):
    """The handler gave no draft. The message may quote its output, so it goes to the local log only."""

    def __init__(self, failure: DraftFailure, message: str, obstacle: Obstacle | None = None) -> None:
        super().__init__(message)
        self.failure = failure
        self.obstacle = obstacle


def of(error: Exception) -> Obstacle | None:
    if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
        return Obstacle.DISK
    return _BY_ERROR.get(type(error))


def at_gateway(settings: Config, trouble: Trouble) -> tuple[Obstacle, str]:
    match trouble:
        case Trouble.BUDGET:
            words = f"It went past its budget of {settings.max_requests} model calls. `max_requests` changes that."
            return Obstacle.BUDGET, words
        case Trouble.DENIED:
            words = "Its provider refused its key or login. Run `parley sandbox --key`, or `parley sandbox --login`."
            return Obstacle.LOGIN_REFUSED, words
        case Trouble.UNREACHABLE:
            return Obstacle.NO_MODEL, "Its model could not be reached. Check the network, and any base URL under [env]."


def lacks_login(settings: Config) -> bool:
    """Whether a confined agent that needs a model has no route to one, nor a key of its own for another provider."""
    agent = agents.run_by(settings.command)
    if not settings.sandbox or agent is None or agent.login is None:
        return False
    try:
        access = confinement.access(settings)
    except logins.Unservable:
        return True
    routes = access.routes
    if settings.command == agent.starter.command and not (agent.login.any_provider or logins.text(agent.login_file)):
        # A key that an earlier agent left behind is of no use to this one.
        own = {provider.api for provider in PROVIDERS if agent.login.key_variable in provider.keys}
        routes = tuple(route for route in routes if route.api in own)
    return not (routes or known_secrets.of_variables(access.env))


def lacks_share(settings: Config) -> bool:
    """`share = []` is the owner's own choice, so nothing is lacking."""
    return settings.sandbox and settings.share != () and all(map(shares.absence, settings.shared_paths))


def foreseen(settings: Config) -> Obstacle | None:
    """What can be told without running anything."""
    if agent_program.known_version_problem(settings):
        return Obstacle.AGENT_VERSION
    return Obstacle.NO_LOGIN if lacks_login(settings) else Obstacle.NO_SHARE if lacks_share(settings) else None


def behind_failure(settings: Config, errors: str) -> tuple[Obstacle, str] | None:
    """The likely obstacle and its remedy, given a failed handler's error text."""
    for found in _NOT_FOUND.finditer(errors) if settings.sandbox else ():
        if (path := _outside(settings, found)) and not paths.is_inside(path, paths.identities(settings.shared_paths)):
            line = config.line("programs", [*settings.programs, home.abbreviated(path)])
            return Obstacle.NO_PROGRAM, f"If your agent needs that, put this at the top of {config.path()}:\n{line}"
    if problem := agent_program.check_version(settings, afresh=True):
        return Obstacle.AGENT_VERSION, problem
    return None


def _outside(settings: Config, found: re.Match[str]) -> Path | None:
    """What the handler could not find, if it is there for its owner."""
    if module := found["module"]:
        packages, marker, _ = module.partition("/node_modules/")
        path = packages + marker if marker else os.path.dirname(module)  # noqa: PTH120
    else:
        path = shutil.which(found["name"] or found["wanted"], path=settings.env.get("PATH")) or ""
    return Path(path) if path.startswith("/") and not shares.objection(Path(path)) else None
