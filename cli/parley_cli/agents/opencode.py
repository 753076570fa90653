"""opencode: https://opencode.ai/docs"""

import json
from pathlib import Path
from typing import Final

from parley_cli.agents import logins, routes
from parley_cli.agents.agent import Agent, AgentLogin, Run, Starter, Versions
from parley_cli.agents.logins import Json, Renewable, Tokens
from parley_cli.agents.replies import Event, Events
from parley_cli.agents.routes import ANTHROPIC, GEMINI, OPENAI

_LOGIN_FILE: Final = "data/opencode/auth.json"
# By its name for each, with what its base URL must end in.
_PROVIDERS: Final = {"anthropic": (ANTHROPIC, "/v1"), "openai": (OPENAI, ""), "google": (GEMINI, "/v1beta")}

# An agent of our own, as the owner's rules for the default one would override OPENCODE_PERMISSION.
_STARTER: Final = Starter(
    command="opencode run --pure --agent parley --title parley",
    advice="To choose a model, add --model PROVIDER/MODEL.",
    caveat="With a Gemini key and no model chosen, it may pick an image model. It cannot edit files, run commands or "
    "use the web. It can read `cwd`, and whatever a link there leads to.",
    env="""\
# Keep these two. Without them, opencode edits files and runs commands.
OPENCODE_PERMISSION = '{"*": "deny", "edit": "deny", "bash": "deny", "webfetch": "deny"}'
OPENCODE_CONFIG_CONTENT = '''
{"share": "disabled", "agent": {"parley": {"permission": {
  "*": "deny", "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny"}, "grep": "allow", "glob": "allow"
}}}}'''
# Keeps questions off the disk.
OPENCODE_DB = ":memory:"
# A shared folder's own opencode.json could start programs.
OPENCODE_DISABLE_PROJECT_CONFIG = "1"
OPENCODE_DISABLE_AUTOUPDATE = "1"
# Without this, it may read all of a git repository that holds `cwd`, and some people's home is one.
GIT_DIR = "/dev/null"
""",
)


def _prepare(run: Run) -> None:
    run.variables["OPENCODE_DISABLE_MODELS_FETCH"] = "1"  # it has no way out
    if run.login:
        _use_login(run, run.login)
    providers = {
        name: {"options": {"baseURL": url + ending, "apiKey": run.placeholder}}
        for name, (provider, ending) in _PROVIDERS.items()
        if (url := run.url(provider))
    }
    # It has no option for further folders. The last rule that matches wins, so `*` is given its place first.
    shares = {"external_directory": {f"{folder}/*": "allow" for folder in run.folders}}
    settings: Json = {
        "provider": providers,
        "permission": shares,
        "agent": {"parley": {"permission": {"*": "deny", **shares}}},
    }
    if "google" in providers and "openai" not in providers:  # its own choice would be one of Google's image models
        settings["model"] = "google/gemini-flash-latest"
    run.files["config/opencode/opencode.json"] = json.dumps(settings)
    # Unless its library for plugins seems to be installed, it asks npm for that, and every ask logs a refused host.
    installed = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    run.files |= {"config/opencode/package-lock.json": json.dumps(installed), "config/opencode/node_modules/.keep": ""}


def _use_login(run: Run, file: Path) -> None:
    """The file has an entry for each provider. Those that the gateway cannot serve are left out."""
    stored = logins.parsed(file)
    for name, (provider, _) in _PROVIDERS.items():
        entry = None if run.has_key(provider) else stored.get(name)
        match entry:
            case {"type": "api", "key": str(key)}:
                run.use_key(provider, provider.usual_key, key)
            case {"type": "oauth", **details} if provider is OPENAI:
                _use_chatgpt(run, file, str(details.get("accountId") or ""))
    has_another_key = any(name.endswith(("_KEY", "_TOKEN")) for name in run.env)
    if not (run.routes or has_another_key):
        raise logins.Unservable(
            "Parley can use opencode's login only for a key from Anthropic, OpenAI or Google, or for ChatGPT. For "
            "another provider, put its key under [env] and its host in `hosts`."
        )


def _use_chatgpt(run: Run, file: Path, account: str) -> None:
    login = Renewable(file, _read, _update)
    for route in routes.chatgpt(login, account, by_own_name=True):
        run.add(route)
    tokens, stand_ins = login.tokens(), {"openai": {"type": "oauth", "accountId": logins.STAND_IN_ACCOUNT}}
    _update(stand_ins, Tokens(logins.stand_in(tokens.access, run.placeholder), run.placeholder, tokens.expires))
    run.files[_LOGIN_FILE] = json.dumps(stand_ins)


def _read(stored: Json) -> Tokens:
    return Tokens(stored["openai"]["access"], stored["openai"]["refresh"], stored["openai"]["expires"] / 1_000)


def _update(stored: Json, new: Tokens) -> None:
    stored["openai"] |= {"access": new.access, "refresh": new.refresh, "expires": int(new.expires * 1_000)}


def _event(line: Json) -> Event:
    match line["type"]:
        case "text":
            return Event(line["part"]["text"] + "\n")
        case "step_start":  # each is one answer from the model
            return Event(restarts=True)
        case "error":
            return Event(error=json.dumps(line.get("error")))
    return Event()


AGENT: Final = Agent(
    "opencode",
    _STARTER,
    state={f"XDG_{kind.upper()}_HOME": kind for kind in ("config", "data", "state", "cache")},
    everyday_logins=(".local/share/opencode/auth.json", "$XDG_DATA_HOME/opencode/auth.json"),
    prepare=_prepare,
    login=AgentLogin(
        ("auth", "login"),
        "Choose Anthropic, OpenAI or Google.",
        key_variable="ANTHROPIC_API_KEY",
        file=_LOGIN_FILE,
        any_provider=True,
    ),
    # Version 2, which Homebrew installs, has neither --pure nor OPENCODE_PERMISSION, and needs a server of its own.
    versions=Versions("--pure", (1,), (2,), "npm install -g opencode-ai@1"),
    events=Events(("--format", "json"), rivals=("--format",), read=_event),
    helpers=("rg",),
)
