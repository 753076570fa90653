"""`duma connect`: what to paste into each agent's settings.

Every agent gets the bridge. Claude Code never retries an HTTP server that was down when it started.
"""

import json
import shlex
from textwrap import indent
from typing import Final

from duma.executable import own_command
from duma.settings import address

# Claude Code ends a hook after 10 minutes unless told otherwise, and a question may wait over a weekend.
_HOOK_SECONDS: Final = 7 * 24 * 60 * 60


def instructions(port: int) -> str:
    bridge, hook = ([*own_command(), name, "--port", str(port)] for name in ("stdio", "hook"))
    servers = _json({"mcpServers": {"duma": {"command": bridge[0], "args": bridge[1:]}}})
    wake = {"type": "command", "command": shlex.join(hook), "asyncRewake": True, "timeout": _HOOK_SECONDS}
    claude_settings = {
        # Otherwise an agent that is woken with nobody watching would stop at a permission prompt.
        "permissions": {"allow": ["mcp__duma"]},
        "hooks": {"PostToolUse": [{"matcher": "mcp__duma__ask_question", "hooks": [wake]}]},
    }
    sections = {
        "Claude Code: run": f"claude mcp add --scope user duma -- {shlex.join(bridge)}",
        "and merge into ~/.claude/settings.json, so that an answer wakes an idle agent": _json(claude_settings),
        "Codex: run": f"codex mcp add duma -- {shlex.join(bridge)}",
        # Codex leaves out of its first turn an optional server that takes a second to start, as the bridge can.
        "and add under [mcp_servers.duma] in ~/.codex/config.toml, so that it waits for the tools": "required = true",
        "Cursor: merge into ~/.cursor/mcp.json": servers,
        "Claude Desktop: merge into claude_desktop_config.json": servers,
    }
    closing = (
        "If Claude Code says that duma already exists, first run `claude mcp remove --scope user duma`.\n"
        f"Set up this way, an agent may start before Duma. Other clients can also use {address(port)}/mcp"
    )
    return "\n\n".join([*(f"{heading}\n\n{indent(text, '    ')}" for heading, text in sections.items()), closing])


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
