"""One file for each agent that Parley knows: its command, state, login, route, versions and final reply."""

from pathlib import PurePath
from typing import Final

from parley_cli.agents import claude, codex, gemini, llm, ollama, opencode
from parley_cli.agents.agent import Agent
from parley_cli.base import shell_words

__all__ = ["KNOWN", "Agent", "run_by"]

# In order of preference. gemini follows those whose login anyone can use.
KNOWN: Final = (claude.AGENT, codex.AGENT, opencode.AGENT, gemini.AGENT, llm.AGENT, ollama.AGENT)


def run_by(command: str) -> Agent | None:
    names = [PurePath(words[0]).name for words in shell_words.commands(command)]
    return next((agent for name in names for agent in KNOWN if agent.name == name), None)
