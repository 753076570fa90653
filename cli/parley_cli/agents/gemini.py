"""Google's Gemini CLI: https://github.com/google-gemini/gemini-cli"""

import json
from pathlib import Path
from typing import Final

from parley_cli.agents import logins
from parley_cli.agents.agent import Agent, AgentLogin, Run, Starter, Versions
from parley_cli.agents.logins import Json, Renewable, Tokens
from parley_cli.agents.replies import Event, Events
from parley_cli.agents.routes import GEMINI, Route

_LOGIN_FILE: Final = "gemini/.gemini/oauth_creds.json"
# The second keeps it away from the keychain, where the everyday login may be.
_LOGIN_VARIABLES: Final = {"GOOGLE_GENAI_USE_GCA": "true", "GEMINI_FORCE_FILE_STORAGE": "true"}

# It takes a policy only from a file, and runs without one if that is missing. So the command writes it each time.
_STARTER: Final = Starter(
    command="""\
policy=$(mktemp -d "${TMPDIR:-/tmp}/parley.XXXXXX") || exit
trap 'rm -r "$policy"' EXIT
printf %s "${GEMINI_POLICY:?}" > "$policy/parley.toml" || exit
gemini --skip-trust --approval-mode default --policy "$policy" --extensions none --allowed-mcp-server-names none""",
    advice="Use an API key: signing in with Google has ended for personal accounts.",
    caveat="It can read and search files under `cwd`, but not edit them, run commands or use the web. It keeps each "
    "question in ~/.gemini/tmp.",
    env="""\
# Keep this. Without it, the model can go by way of plan mode to approve every tool for itself.
GEMINI_POLICY = '''
[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = ["read_file", "read_many_files", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 999
'''
""",
)


def _prepare(run: Run) -> None:
    run.variables["GEMINI_CLI_TRUST_WORKSPACE"] = "true"  # or it will not start
    run.variables["GEMINI_CLI_NO_RELAUNCH"] = "true"  # or it loads itself twice, to get a heap of half the machine
    # Its option for further folders would split a path at a comma.
    settings: Json = {"context": {"includeDirectories": run.folders}, "privacy": {"usageStatisticsEnabled": False}}
    if run.env.get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
        if run.has_key(GEMINI):
            raise logins.Unservable("Parley's gateway does not serve Vertex AI. Use GEMINI_API_KEY under [env] alone.")
    elif run.login and not run.has_key(GEMINI):
        _use_google(run, run.login)
        settings["security"] = {"auth": {"selectedType": "oauth-personal"}}
    elif run.url(GEMINI):
        run.variables["GEMINI_API_KEY"] = run.placeholder
        settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
    run.files["gemini/.gemini/settings.json"] = json.dumps(settings)


def _use_google(run: Run, file: Path) -> None:
    login = Renewable(file, _read, _update)
    projects = tuple(filter(None, map(run.env.get, ("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID"))))
    model = Route("code-assist", "code-assist", "https://cloudcode-pa.googleapis.com", login, projects=projects)
    run.add(model._replace(by_own_name=True))
    run.add(Route("login", "oauth", "https://oauth2.googleapis.com", login, by_own_name=True))
    stand_ins: Json = {}
    _update(stand_ins, Tokens(run.placeholder, run.placeholder, login.tokens().expires))
    run.files[_LOGIN_FILE] = json.dumps(stand_ins)
    run.variables |= _LOGIN_VARIABLES


def _read(stored: Json) -> Tokens:
    return Tokens(stored.get("access_token", ""), stored["refresh_token"], stored.get("expiry_date", 1) / 1_000)


def _update(stored: Json, new: Tokens) -> None:
    stored |= {"access_token": new.access, "refresh_token": new.refresh, "expiry_date": int(new.expires * 1_000)}


def _event(line: Json) -> Event:
    match line["type"]:
        case "message" if line["role"] == "assistant":
            return Event(line["content"])
        case "tool_use":
            return Event(restarts=True)
        case "error" | "result":
            return Event(error=str(line.get("error", line).get("message", "")))
    return Event()


AGENT: Final = Agent(
    "gemini",
    _STARTER,
    state={"GEMINI_CLI_HOME": "gemini"},
    everyday_logins=tuple(
        f"{folder}/{name}"
        for folder in (".gemini", "$GEMINI_CLI_HOME/.gemini")
        for name in ("oauth_creds.json", ".env", "gemini-credentials.json")
    ),
    prepare=_prepare,
    login=AgentLogin(
        ("--skip-trust",),
        "Only a company account can sign in, and it needs GOOGLE_CLOUD_PROJECT under [env]. Choose to sign in with "
        "Google, and then type /quit.",
        key_variable="GEMINI_API_KEY",
        file=_LOGIN_FILE,
        variables=_LOGIN_VARIABLES,
    ),
    versions=Versions("--skip-trust", (0, 39, 1), None, "npm install -g @google/gemini-cli"),
    events=Events(("--output-format", "stream-json"), rivals=("-o", "--output-format"), read=_event),
    helpers=("rg",),
)
