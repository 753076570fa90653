"""Ollama, which runs a model on the owner's own machine: https://docs.ollama.com"""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Final

from parley_cli.agents import routes
from parley_cli.agents.agent import Agent, Run, Starter
from parley_cli.agents.routes import Route
from parley_cli.base import environment
from parley_cli.base.hosts import Host
from parley_cli.base.queries import output_of

PORT: Final = 11_434
_MODEL: Final = "llama3.2"

_STARTER: Final = Starter(
    command=f"ollama run {_MODEL} --hidethinking --nowordwrap",
    advice="`command` must name a model from `ollama list`: a question cannot download one.",
    caveat="It has no tools, but gives a model that can see any image whose path is in the question.",
)


def _fit(starter: Starter) -> Starter:
    """With the server that this shell uses, and a model that is there."""
    server, command = os.environ.get("OLLAMA_HOST", "").strip(), starter.command
    env = f'OLLAMA_HOST = "{server}"\n' if re.fullmatch(r"[\w.:/\[\]-]+", server, re.ASCII) else ""
    listing = output_of(["ollama", "list"], environment.timing().request)
    chatting = re.findall(r"\n(?!\S*embed)(\w[\w.:/-]*) ", listing, re.ASCII)
    if chatting and f"{_MODEL}:latest" not in chatting:
        command = command.replace(_MODEL, chatting[0])  # the newest
    return starter._replace(command=command, env=env, news=f"It runs `{command}`. ")


def route(env: Mapping[str, str]) -> Route:
    """To the server that OLLAMA_HOST names, in which the scheme, the address and the port are all optional."""
    given = env.get("OLLAMA_HOST", "").strip().rstrip("/")
    if "://" not in given:
        name, colon, port = given.rpartition(":") if ":" in given.rpartition("]")[2] else (given, "", "")
        given = f"http://{name or '127.0.0.1'}:{port if colon else PORT}"
    upstream = routes.base_url("OLLAMA_HOST", given.replace("//0.0.0.0", "//127.0.0.1"))
    return Route("ollama", "ollama", upstream, key="")


def use(run: Run) -> None:
    """Its client sends no key, so the placeholder is in the path."""
    run.variables["OLLAMA_HOST"] = run.add(route(run.env)._replace(name=run.placeholder))


def use_if_listed(run: Run, hosts: Sequence[Host]) -> None:
    """For any command: if `hosts` lists the server, the gateway also answers at the server's own address."""
    for host in hosts:
        own = route(run.env)
        is_own = (host.address, host.port) == (own.host.address, own.host.port)
        if is_own:
            use(run)
        speaks_plain_http = not own.secure if is_own else host.port == PORT
        if speaks_plain_http:
            run.add(Route(str(host), "ollama", f"http://{host}", key="", by_own_name=True))


AGENT: Final = Agent(
    "ollama", _STARTER, state={}, everyday_logins=(".ollama/id_ed25519",), prepare=use, fit=_fit, has_tools=False
)
