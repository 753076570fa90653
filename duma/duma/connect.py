"""`duma connect`: what to paste into each agent's settings."""

import json
from textwrap import indent

from duma.executable import own_command
from duma.settings import address


def instructions(port: int) -> str:
    url = f"{address(port)}/mcp"
    command, *arguments = *own_command(), "stdio", "--port", str(port)
    bridge = {"command": command, "args": arguments}
    sections = {
        "Claude Code: run": f"claude mcp add --transport http --scope user duma {url}",
        "Codex: run": f"codex mcp add duma --url {url}",
        "Cursor: merge into ~/.cursor/mcp.json": _servers({"url": url}),
        "Claude Desktop: merge into claude_desktop_config.json": _servers(bridge),
    }
    return "\n\n".join(f"{heading}\n\n{indent(text, '    ')}" for heading, text in sections.items())


def _servers(entry: object) -> str:
    return json.dumps({"mcpServers": {"duma": entry}}, indent=2, ensure_ascii=False)
