"""Claude Code: https://code.claude.com/docs"""

import json
from typing import Final

from parley_cli.agents import logins
from parley_cli.agents.agent import Agent, AgentLogin, Run, Starter, Versions
from parley_cli.agents.routes import ANTHROPIC

_TOKEN_VARIABLE: Final = "CLAUDE_CODE_OAUTH_TOKEN"

_STARTER: Final = Starter(
    command="claude -p --tools Read,Grep,Glob --strict-mcp-config --no-session-persistence --restricted "
    '--add-dir "${@:-.}"',
    caveat="It can read and search files under `cwd`, but not edit them or run commands.",
    env="""\
# Without this, @path in a question pulls that file in.
CLAUDE_CODE_DISABLE_ATTACHMENTS = "1"
CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = "1"
# Under launchd, claude has been reported to hang with other shells.
SHELL = "/bin/sh"
""",
)


def _prepare(run: Run) -> None:
    if run.login and not run.has_key(ANTHROPIC):
        run.use_key(ANTHROPIC, _TOKEN_VARIABLE, logins.text(run.login))
    run.variables["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"  # it has no way out
    run.files["claude/settings.json"] = json.dumps({"permissions": {"additionalDirectories": run.folders}})


AGENT: Final = Agent(
    "claude",
    _STARTER,
    state={"CLAUDE_CONFIG_DIR": "claude", "CLAUDE_CODE_TMPDIR": "tmp"},
    everyday_logins=(".claude/.credentials.json", "$CLAUDE_CONFIG_DIR/.credentials.json"),
    prepare=_prepare,
    login=AgentLogin(("setup-token",), "It ends by printing a token. Copy that.", key_variable="ANTHROPIC_API_KEY"),
    own_keys=(_TOKEN_VARIABLE,),
    versions=Versions("--restricted", (2, 1, 248), None, "claude update"),
    macos_settings=("/Library/Application Support/ClaudeCode",),
)
