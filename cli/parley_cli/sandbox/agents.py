"""What each agent that Parley knows needs inside the sandbox."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Final, NamedTuple

from parley_cli.sandbox import shell_words

STATE: Final = ".parley-agent"  # under the scratch home, where no share can be in the way


class Agent(NamedTuple):
    name: str
    state: Mapping[str, str]  # variables that move its state, each to a folder under STATE
    login_files: tuple[str, ...]  # under STATE
    everyday_logins: tuple[str, ...]  # under the owner's home. Their folders are kept out of every share
    helpers: tuple[str, ...] = ()  # programs that it looks for on PATH


KNOWN: Final = (
    Agent("claude", {"CLAUDE_CONFIG_DIR": "claude", "CLAUDE_CODE_TMPDIR": "tmp"}, (), (".claude/.credentials.json",)),
    Agent("codex", {"CODEX_HOME": "codex"}, ("codex/auth.json",), (".codex/auth.json",)),
    Agent(
        "gemini",
        {"GEMINI_CLI_HOME": "gemini"},
        ("gemini/.gemini/oauth_creds.json",),
        (".gemini/oauth_creds.json", ".gemini/.env"),
    ),
    Agent(
        "opencode",
        {f"XDG_{kind.upper()}_HOME": kind for kind in ("config", "data", "state", "cache")},
        ("data/opencode/auth.json",),
        (".local/share/opencode/auth.json",),
        helpers=("rg",),
    ),
    Agent(
        "llm",
        {"LLM_USER_PATH": "llm"},
        ("llm/keys.json",),
        (".config/io.datasette.llm/keys.json", "Library/Application Support/io.datasette.llm/keys.json"),
    ),
    Agent("ollama", {}, (), (".ollama/id_ed25519",)),
)


def run_by(command: str) -> Agent | None:
    names = [PurePath(words[0]).name for words in shell_words.commands(command)]
    return next((agent for name in names for agent in KNOWN if agent.name == name), None)
