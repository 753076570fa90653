"""Routes: how a handler reaches a model through the gateway, and the providers whose keys make one."""

import re
from collections.abc import Mapping
from typing import Final, NamedTuple
from urllib.parse import urlsplit

from parley_cli.agents.logins import Renewable, Unservable
from parley_cli.base.hosts import Host

BEARER: Final = "authorization"


class Route(NamedTuple):
    """One provider, as the gateway serves it. This holds the real key, so it stays outside the sandbox."""

    name: str  # the first part of its path at the gateway
    api: str  # one of gateway/apis
    upstream: str
    key: str | Renewable  # empty for a server that needs none
    key_header: str = BEARER
    headers: Mapping[str, str] = {}  # sent with every request, as they choose the account
    projects: tuple[str, ...] = ()  # the owner's cloud projects
    by_own_name: bool = False  # the handler connects to the upstream's address, and the gateway answers in its place

    @property
    def secure(self) -> bool:
        return self.upstream.startswith("https")

    @property
    def host(self) -> Host:
        return Host.parse(urlsplit(self.upstream).netloc, 443 if self.secure else 80)

    @property
    def demands_placeholder(self) -> bool:
        """A local model's client sends no key, and the gateway adds none that a stranger could gain by."""
        return bool(self.key) or self.api != "ollama"

    def __repr__(self) -> str:
        return f"<route to {self.host}>"


class Provider(NamedTuple):
    """A provider whose key can be given under [env], by the variables that its own libraries read."""

    api: str
    keys: Mapping[str, str]  # each variable, and the header that carries it. The first that is set wins
    base_variable: str
    upstream: str
    hosts: tuple[str, ...]  # all that lead to it, or to its logins
    header_variables: Mapping[str, str] = {}  # each with its header, or with none if it holds lines of them

    @property
    def usual_key(self) -> str:
        return f"{self.api.upper()}_API_KEY"

    def key_variable(self, env: Mapping[str, str]) -> str | None:
        return next((name for name in self.keys if env.get(name, "").strip()), None)

    def route(self, env: Mapping[str, str], variable: str) -> Route:
        """With the key in `variable`, if there is one. A base URL under [env] is the upstream."""
        upstream = base_url(self.base_variable, env.get(self.base_variable, "").strip() or self.upstream)
        if self.api == "anthropic":
            upstream = upstream.removesuffix("/v1")  # some clients want it, and others add it
        key = header_value(variable, env.get(variable, ""))
        return Route(self.api, self.api, upstream, key, self.keys[variable], self._headers(env))

    def _headers(self, env: Mapping[str, str]) -> dict[str, str]:
        headers = {}
        for variable, header in self.header_variables.items():
            for line in filter(str.strip, env.get(variable, "").splitlines()):
                name, _, value = (header, "", line) if header else line.strip().partition(":")
                if not re.fullmatch(r"[\w-]+", name, re.ASCII):
                    raise Unservable(f"{variable} under [env] must hold lines such as `Name: value`.")
                headers[name.lower()] = header_value(variable, value)
        return headers


ANTHROPIC: Final = Provider(
    "anthropic",
    {"ANTHROPIC_AUTH_TOKEN": BEARER, "ANTHROPIC_API_KEY": "x-api-key", "CLAUDE_CODE_OAUTH_TOKEN": BEARER},
    "ANTHROPIC_BASE_URL",
    "https://api.anthropic.com",
    hosts=("api.anthropic.com", "platform.claude.com", "console.anthropic.com", "claude.ai"),
    header_variables={"ANTHROPIC_CUSTOM_HEADERS": ""},
)
OPENAI: Final = Provider(
    "openai",
    {"OPENAI_API_KEY": BEARER, "CODEX_API_KEY": BEARER},
    "OPENAI_BASE_URL",
    "https://api.openai.com/v1",
    hosts=("api.openai.com", "chatgpt.com", "auth.openai.com"),
    header_variables={"OPENAI_ORG_ID": "openai-organization", "OPENAI_PROJECT_ID": "openai-project"},
)
GEMINI: Final = Provider(
    "gemini",
    dict.fromkeys(("GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"), "x-goog-api-key"),
    "GOOGLE_GEMINI_BASE_URL",
    "https://generativelanguage.googleapis.com",
    hosts=("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"),
)
PROVIDERS: Final = (ANTHROPIC, OPENAI, GEMINI)
KEY_VARIABLES: Final = tuple(name for provider in PROVIDERS for name in provider.keys)


def chatgpt(login: Renewable, account: str, *, by_own_name: bool) -> tuple[Route, Route]:
    """The routes of a ChatGPT login: to the model, and to where the login is refreshed."""
    headers = {"chatgpt-account-id": header_value("The login", account)} if account else {}
    return (
        Route("chatgpt", "chatgpt", "https://chatgpt.com/backend-api", login, BEARER, headers, (), by_own_name),
        Route("login", "oauth", "https://auth.openai.com", login, by_own_name=by_own_name),
    )


def base_url(variable: str, text: str) -> str:
    try:
        url = urlsplit(text)
        Host.parse(url.netloc)
        if url.scheme in ("http", "https") and re.fullmatch(r"[!-~]*", url.path) and not (url.query or url.fragment):
            return f"{url.scheme}://{url.netloc}{url.path.rstrip('/')}"
    except ValueError:
        pass
    raise Unservable(f"{variable} under [env] must be an address such as https://HOST/PATH, with no login or query.")


def header_value(source: str, text: str) -> str:
    if not re.fullmatch(r"[ -~]*", text.strip()):
        raise Unservable(f"{source} holds a line break or a character that is not ASCII. Copy it again.")
    return text.strip()
