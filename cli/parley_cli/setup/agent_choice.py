"""Choosing the agent for a new config, and changing it in one that is there."""

import shutil
from typing import Final

import tomlkit

from parley_cli import agents, config
from parley_cli.agents import Agent
from parley_cli.base import terminal
from parley_cli.base.errors import Failure
from parley_cli.setup import config_edit, starter

_NAMES: Final = ", ".join(agent.name for agent in agents.KNOWN)


def named(name: str) -> Agent:
    """Raises Failure unless Parley knows it, and it is installed."""
    agent = next((agent for agent in agents.KNOWN if agent.name == name.strip().lower()), None)
    if agent is None:
        raise Failure(f'Parley has no starter for "{name}". Name one of {_NAMES}, or set `command` in {config.path()}')
    if not shutil.which(agent.name):
        raise Failure(f"`{agent.name}` is not on your PATH. Install it, or name another agent.")
    return agent


def pick() -> Agent:
    """The first that is installed. With several, a terminal is asked. Raises Failure if there is none."""
    if not (installed := [agent for agent in agents.KNOWN if shutil.which(agent.name)]):
        raise Failure(
            f"There is no {config.path()}, and no agent CLI on your PATH to write one for ({_NAMES}).\n"
            f"Install one, or create that file with lines such as:\n{config.CONFINED_EXAMPLE}"
        )
    first, *others = installed
    while others and terminal.is_interactive():
        names = ", ".join(agent.name for agent in installed)
        if not (typed := terminal.ask(f"You have {names}. Which should answer? [{first.name}] ")):
            break
        try:
            return named(typed)
        except Failure as failure:
            terminal.note(str(failure))
    return first


def change_to(agent: Agent, edit: config_edit.Edit) -> str:
    """Swaps one starter's lines for the other's, and gives the news. Keys stay, as does an own command for `agent`."""
    command, env = edit.settings.command, edit.settings.env
    old, new = agents.run_by(command), agent.fit(agent.starter)
    is_own = not old or command != old.starter.command
    if new.command == command or (is_own and old == agent):
        return ""
    going = {name: None for name, value in (old.starter.variables if old else {}).items() if env.get(name) == value}
    coming = {name: value for name, value in new.variables.items() if name in going or name not in env}
    edit.set("command", tomlkit.string(f"\n{new.command}", literal=True, multiline=True))
    edit.set("env", going | coming, outdated=starter.comments_of(old.starter) if old and old != agent else ())
    news = f"Changed your agent to {agent.name}. {new.news}{new.advice}".strip()
    return f"{news}\nYour `command` was:\n{command}" if is_own else news
