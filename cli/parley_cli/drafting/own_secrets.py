"""Collects the secrets that Parley can find on this machine, so that `redact` catches them whatever their shape."""

import os
from collections.abc import Iterator
from contextlib import suppress

from parley_cli import agents
from parley_cli.agents import logins
from parley_cli.agents.routes import KEY_VARIABLES
from parley_cli.base.errors import Failure
from parley_cli.config import Config
from parley_cli.redaction import known_secrets
from parley_cli.relay import credentials


def collect(settings: Config) -> set[str]:
    """Parley's token, the secrets under [env], and the agent's logins."""
    known = set(known_secrets.of_variables(settings.env))
    with suppress(Failure):
        known.add(credentials.require().token)
    if agent := agents.run_by(settings.command):
        for content in [logins.text(agent.login_file)] if settings.sandbox else _everyday_logins(agent):
            known.update(known_secrets.of_login(content))
    return known


def _everyday_logins(agent: agents.Agent) -> Iterator[str]:
    """An agent that is not confined uses the owner's own login, from a file or a variable."""
    yield from (os.environ.get(name, "") for name in KEY_VARIABLES)
    for file in agent.everyday_login_files():
        with suppress(OSError):
            yield file.read_text(errors="replace")
