"""OpenAI's Codex CLI: https://github.com/openai/codex"""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Final

from parley_cli.agents import logins, routes
from parley_cli.agents.agent import Agent, AgentLogin, Run, Starter, Versions
from parley_cli.agents.logins import Json, Renewable, Tokens
from parley_cli.agents.routes import OPENAI

_KEY_VARIABLE: Final = "CODEX_API_KEY"
_LOGIN_FILE: Final = "codex/auth.json"
_NO_SANDBOX: Final = "--dangerously-bypass-approvals-and-sandbox"

# Its `read-only` mode can read every file, so this defines narrower permissions. They must cover its own program,
# which it runs again to confine a command. Its own sandbox cannot start inside Parley's on macOS, as root, or where
# nested user namespaces are forbidden. Every command would then fail, and it would reply all the same.
_STARTER: Final = Starter(
    command="""\
program=$(readlink -f "$(command -v codex)") permissions=cwd
if [ "$PARLEY_CONFINED" ]; then
  # Full access is still held by Parley's sandbox. It is used only where codex cannot add its own.
  codex sandbox -P :read-only true </dev/null >&2 && permissions=:read-only || permissions=:danger-full-access
fi
codex exec --skip-git-repo-check --ephemeral --ignore-rules --ignore-user-config -c approval_policy=never \\
  --disable apps --disable plugins -c web_search=disabled -c analytics.enabled=false \\
  -c "permissions.cwd.filesystem={':minimal'='read', ':workspace_roots'='read', '${program%/bin/codex.js}'='read'}" \\
  -c default_permissions=$permissions""",
    advice="Your own settings for codex are not loaded. To choose a model, add --model.",
    caveat="Its commands can read `cwd` and the system's files, but cannot write or use the network.",
)


def _prepare(run: Run) -> None:
    run.variables["PARLEY_CONFINED"] = "1"  # the starter's command reads this
    if "--skip-git-repo-check" not in run.words:  # the view has no .git
        run.options.append("--skip-git-repo-check")
    chooses_for_itself = any(word.startswith("default_permissions=$") for word in run.words)
    if not (run.can_nest or chooses_for_itself or {_NO_SANDBOX, "--yolo"} & set(run.words)):
        run.options.append(_NO_SANDBOX)  # Parley's still holds it

    stored = logins.parsed(run.login) if run.login and not run.has_key(OPENAI) else {}
    if run.login and stored.get("tokens"):
        settings = _use_chatgpt(run, run.login)
    else:
        if key := run.env.get(_KEY_VARIABLE, "").strip() or stored.get("OPENAI_API_KEY"):
            run.use_key(OPENAI, _KEY_VARIABLE, str(key))
        elif stored:
            raise logins.Unservable(f"Parley cannot use this kind of codex login. {logins.LOG_IN_AGAIN}")
        if not (url := run.url(OPENAI)):
            return
        run.variables[_KEY_VARIABLE] = run.placeholder
        settings = [f"model_providers.parley.base_url={url}", f"model_providers.parley.env_key={_KEY_VARIABLE}"]
    # With its built-in provider it would try a WebSocket, and compress its requests. The gateway would refuse the rest.
    settings += ["model_provider=parley", "model_providers.parley.name=parley", "web_search=disabled"]
    settings += ["analytics.enabled=false"]
    settings += [f"features.{name}=false" for name in ("apps", "plugins", "image_generation")]
    run.options += [word for setting in settings for word in ("-c", setting)]


def _use_chatgpt(run: Run, file: Path) -> list[str]:
    login = Renewable(file, _read, _update)
    tokens, stored = login.tokens(), logins.parsed(file)
    account = stored["tokens"].get("account_id") or logins.account_of(tokens.identity).get("chatgpt_account_id", "")
    model, refresh = map(run.add, routes.chatgpt(login, str(account), by_own_name=False))
    stand_ins = {
        "id_token": logins.stand_in(tokens.identity, run.placeholder),
        "access_token": logins.stand_in(tokens.access, run.placeholder),
        "refresh_token": run.placeholder,
        "account_id": logins.STAND_IN_ACCOUNT,
    }
    run.files[_LOGIN_FILE] = json.dumps({"tokens": stand_ins, "last_refresh": stored.get("last_refresh") or _now()})
    run.variables["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = f"{refresh}/oauth/token"
    provider = [f"base_url={model}/codex", "requires_openai_auth=true"]
    return [f"chatgpt_base_url={model}", *(f"model_providers.parley.{setting}" for setting in provider)]


def _read(stored: Json) -> Tokens:
    tokens = stored["tokens"]
    expires = logins.claims(tokens["access_token"]).get("exp", 2**32)
    return Tokens(tokens["access_token"], tokens["refresh_token"], expires, tokens["id_token"])


def _update(stored: Json, new: Tokens) -> None:
    stored["tokens"] |= {"access_token": new.access, "refresh_token": new.refresh, "id_token": new.identity}
    stored["last_refresh"] = _now()


def _now() -> str:
    return datetime.now(UTC).isoformat()


AGENT: Final = Agent(
    "codex",
    _STARTER,
    state={"CODEX_HOME": "codex"},
    everyday_logins=(".codex/auth.json", "$CODEX_HOME/auth.json"),
    prepare=_prepare,
    login=AgentLogin(("login",), "Sign in with your browser.", key_variable=_KEY_VARIABLE, file=_LOGIN_FILE),
    own_keys=(_KEY_VARIABLE,),
    versions=Versions("--ignore-user-config", (0, 122), None, "npm install -g @openai/codex"),
    macos_settings=("/etc/codex",),
    macos_preferences=("com.openai.codex",),
)
