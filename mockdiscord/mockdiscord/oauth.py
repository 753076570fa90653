"""OAuth2: the consent step, codes and tokens."""

import base64
import hashlib
import re
import secrets
import time
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from mockdiscord.errors import ControlError, OAuthError
from mockdiscord.model import Application, Json

SCOPES = frozenset({"identify", "email", "guilds", "guilds.join", "applications.commands", "bot"})
CODE_LIFETIME = 600
TOKEN_LIFETIME = 604_800
VERIFIER = re.compile(r"[\w.~-]{43,128}", re.ASCII)


class ConsentRequest(NamedTuple):
    """An authorize URL that Discord would show a consent screen for."""

    scopes: tuple[str, ...]
    user_install: bool
    redirect_uri: str | None  # None for a plain "add this bot" link.
    state: str | None
    challenge: str | None

    @classmethod
    def parse(cls, query: str, app: Application) -> "ConsentRequest":
        given = dict(parse_qsl(query))
        scopes = tuple(given.get("scope", "").split())
        kind = given.get("integration_type", "0") if "applications.commands" in scopes else "0"
        installs = "applications.commands" in scopes or "bot" in scopes
        only_adds_bot = "bot" in scopes and "response_type" not in given and not app.bot_require_code_grant
        if given.get("client_id") != app.id:
            raise ControlError("Unknown application: client_id is not this app's id")
        if not scopes or not SCOPES.issuperset(scopes):
            raise ControlError("Invalid scope")
        if installs and kind not in map(str, app.integration_types):
            raise ControlError(f"This app does not support integration_type {kind}")
        if installs and not app.bot_public:
            raise ControlError("This app is private, so only its owner can add it")
        if given.get("prompt", "consent") not in ("consent", "none"):
            raise ControlError("prompt must be consent or none")
        if "code_challenge" in given and given.get("code_challenge_method") != "S256":
            raise ControlError("code_challenge_method must be S256")
        if only_adds_bot:
            return cls(scopes, False, None, None, None)
        if given.get("response_type") != "code":
            raise ControlError("response_type must be code")
        if given.get("redirect_uri") not in app.redirect_uris:
            raise ControlError("Invalid OAuth2 redirect_uri: it is not registered for this app")
        return cls(scopes, kind == "1", given["redirect_uri"], given.get("state"), given.get("code_challenge"))

    def redirect(self, **outcome: str) -> str:
        if self.redirect_uri is None:
            return "/"
        if self.state is not None:
            outcome["state"] = self.state
        return self.redirect_uri + ("&" if "?" in self.redirect_uri else "?") + urlencode(outcome)


class Grant(NamedTuple):
    """What a code or a token stands for."""

    user_id: str
    expires_at: float
    scopes: tuple[str, ...] = ()  # Only an access token has any.
    request: ConsentRequest | None = None  # Only a code has one.


class Grants:
    """Issues, checks and revokes OAuth codes and tokens."""

    def __init__(self) -> None:
        self._by_secret: dict[str, Grant] = {}

    def find(self, secret: str) -> Grant | None:
        grant = self._by_secret.get(secret)
        return grant if grant and time.time() < grant.expires_at else None

    def issue_code(self, user_id: str, request: ConsentRequest) -> str:
        return self._issue(Grant(user_id, time.time() + CODE_LIFETIME, request=request))

    def exchange_code(self, form: dict[str, str]) -> Json:
        grant = self.find(form.get("code", ""))
        if not (grant and grant.request):
            raise OAuthError("invalid_grant", 'Invalid "code" in request.', is_violation=False)
        del self._by_secret[form["code"]]
        if form.get("redirect_uri") != grant.request.redirect_uri:
            raise OAuthError("invalid_grant", 'Invalid "redirect_uri" in request.')
        if grant.request.challenge and grant.request.challenge != _challenge(form.get("code_verifier", "")):
            raise OAuthError("invalid_grant", 'Invalid "code_verifier" in request.')
        refresh_token = self._issue(Grant(grant.user_id, time.time() + TOKEN_LIFETIME))  # It can only be revoked.
        return self._access(grant.user_id, grant.request.scopes) | {"refresh_token": refresh_token}

    def for_owner(self, owner_id: str, form: dict[str, str]) -> Json:
        scopes = tuple(form.get("scope", "").split())
        if not scopes or not SCOPES.issuperset(scopes):
            raise OAuthError("invalid_scope", "The requested scope is invalid, unknown, or malformed.")
        return self._access(owner_id, scopes)

    def revoke_all(self, user_id: str) -> None:
        self._by_secret = {secret: grant for secret, grant in self._by_secret.items() if grant.user_id != user_id}

    def _access(self, user_id: str, scopes: tuple[str, ...]) -> Json:
        token = self._issue(Grant(user_id, time.time() + TOKEN_LIFETIME, scopes))
        return {"token_type": "Bearer", "access_token": token, "expires_in": TOKEN_LIFETIME, "scope": " ".join(scopes)}

    def _issue(self, grant: Grant) -> str:
        secret = secrets.token_urlsafe(22)
        self._by_secret[secret] = grant
        return secret


def _challenge(verifier: str) -> str | None:
    if not VERIFIER.fullmatch(verifier):
        return None
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
