"""The real agents' own login commands and refreshes, against scripted providers."""

import json
import re
import time

import httpx
import pytest

from parley_cli import agents, config
from parley_cli.drafting.obstacles import HandlerFailed
from parley_shared.outcomes import Obstacle
from rig.model import REPLY, Answer
from rig.tokens import web_token
from tests.cli.agents.computer import EVERYDAY_LOGINS, KEY, marks
from tests.cli.agents.drivers import WITH_TOOLS
from tests.terminal import sandbox_login

pytestmark = pytest.mark.offline


@pytest.fixture
def kept(computer, model):
    """The folder of Parley's login. Afterwards, it holds one private file, and no everyday login has been touched."""
    computer.write_starter(key=False)
    before = [computer.path(name).read_text() for name in EVERYDAY_LOGINS]
    folder = agents.run_by(config.load().command).login_file.parent
    yield folder
    assert [file.stat().st_mode & 0o777 for file in folder.iterdir()] == [0o600]
    assert [computer.path(name).read_text() for name in EVERYDAY_LOGINS] == before
    assert marks("DECOY", repr(model.requests)) == set()


def secrets_in_login():
    login = agents.run_by(config.load().command).login_file.read_text()
    return set(re.findall(rf"{KEY}|sk-ant-[\w-]+|eyJ[\w.-]+|\w+-(?:access|refresh)[\w-]*", login))


async def credential_of_a_draft(computer, model):
    """The header with which the model was asked. The agent's shell looks for it, and for the rest of the login."""
    has_tools = computer.driver in WITH_TOOLS
    if has_tools:
        computer.edit(command=computer.driver.unrestricted, env={})
        model.script = [computer.search_for_credentials()]
    before = secrets_in_login()
    assert await computer.draft("Which editor?") == REPLY
    assert not has_tools or "PARLEY_HANDLER=1" in model.results[0]
    secrets = before | secrets_in_login()
    said = "".join(request.body for request in model.requests if "Which editor?" in request.body)
    assert secrets and [secret for secret in secrets if secret in said] == []
    headers = [request for request in model.requests if "Which editor?" in request.body][-1].headers
    return headers.get("x-api-key") or headers["authorization"].removeprefix("Bearer ")


@pytest.mark.parametrize("agent", ["llm"])
async def test_llm_is_given_a_key(computer, model, kept):
    with sandbox_login() as terminal:
        terminal.shows("Enter key")
        terminal.type(f"{KEY}\r")
        assert terminal.exits() == 0
    assert await credential_of_a_draft(computer, model) == KEY


@pytest.mark.parametrize("agent", ["opencode"])
async def test_opencode_is_given_a_key(computer, model, kept):
    with sandbox_login() as terminal:
        terminal.shows("Select provider")
        terminal.type("anthropic")
        terminal.shows(r"\(\d+ match")
        terminal.type("\r")
        terminal.shows("Enter your API key")
        terminal.type(f"{KEY}\r")
        assert terminal.exits() == 0
    assert await credential_of_a_draft(computer, model) == KEY


@pytest.mark.parametrize("agent", ["claude"])
async def test_claude_prints_a_token_to_paste(computer, model, kept):
    token = "sk-ant-oat01-" + "made-up_" * 11
    model.routes["/v1/oauth/token"] = lambda _: {"access_token": token, "expires_in": 10**7, "scope": "user:inference"}
    with sandbox_login() as terminal:
        terminal.shows(r"Paste\s+code")
        terminal.type("made-up-code#made-up-state")
        terminal.shows(r"\*{5}")
        terminal.type("\r")
        printed = terminal.shows(r"(sk-ant-oat[\w-]+)\s")[1]
        terminal.shows("press Enter twice")
        terminal.type(f"{printed}\r\r")
        assert terminal.exits() == 0
    assert await credential_of_a_draft(computer, model) == token


@pytest.mark.parametrize("agent", ["codex"])
async def test_codex_signs_in_and_its_refresh_is_kept(computer, model, kept):
    expired, fresh = web_token(exp=1), web_token(exp=int(time.time()) + 86_400)
    refreshes = []

    def issue(request):
        if "refresh_token" not in request.body:
            return {"id_token": expired, "access_token": expired, "refresh_token": "first-refresh-token"}
        refreshes.append(request.body)
        return {"id_token": fresh, "access_token": fresh, "refresh_token": "second-refresh-token"}

    account = {
        "id": "made-up",
        "workspace_backend_origin": "https://chatgpt.com",
        "account_routing_override": "NO_CONSTRAINT",
    }
    model.routes |= {"/oauth/token": issue, "/backend-api/wham/accounts/check": lambda _: {"accounts": [account]}}
    with sandbox_login() as terminal:
        port, state = terminal.shows(r"(?s)localhost:(\d+).*state=([\w-]+)[^\w-]").groups()
        callback = f"http://127.0.0.1:{port}/auth/callback?code=made-up&state={state}"
        httpx.get(callback, follow_redirects=True, trust_env=False)
        assert terminal.exits() == 0
    assert "first-refresh-token" in (kept / "auth.json").read_text()

    assert [await credential_of_a_draft(computer, model) for _ in range(2)] == [fresh, fresh]
    assert len(refreshes) == 1, "a refresh token works once, so the second question must find the new login"
    assert "second-refresh-token" in (kept / "auth.json").read_text()


def plant(file, login):
    file.parent.mkdir(parents=True)
    file.touch(0o600)
    file.write_text(login if isinstance(login, str) else json.dumps(login))


@pytest.mark.parametrize("agent", ["opencode"])
async def test_opencodes_refresh_is_kept(computer, model, kept):
    plant(
        kept / "auth.json",
        {"openai": {"type": "oauth", "access": "first-access", "refresh": "first-refresh", "expires": 1}},
    )
    fresh = {
        "id_token": web_token(),
        "access_token": web_token(),
        "refresh_token": "second-refresh",
        "expires_in": 3_600,
    }
    model.routes["/oauth/token"] = lambda _: fresh
    assert await credential_of_a_draft(computer, model) == fresh["access_token"]
    assert json.loads((kept / "auth.json").read_text())["openai"]["refresh"] == "second-refresh"


@pytest.mark.parametrize("agent", ["gemini"])
async def test_gemini_refreshes_and_its_login_stays_usable(computer, model, kept):
    plant(
        kept / "oauth_creds.json",
        {"access_token": "first-access", "refresh_token": "lasting-refresh", "expiry_date": 1},
    )
    account = {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "made-up"}
    model.routes |= {
        "/token": lambda _: {"access_token": "second-access", "expires_in": 3_600},
        "/tokeninfo": lambda _: {"expires_in": 3_600, "scope": "made-up"},
        "/v1internal:loadCodeAssist": lambda _: account,
    }
    assert await credential_of_a_draft(computer, model) == "second-access"
    saved = json.loads((kept / "oauth_creds.json").read_text())
    assert (saved["access_token"], saved["refresh_token"]) == ("second-access", "lasting-refresh")


@pytest.mark.parametrize("agent", ["claude", "codex"])
async def test_a_login_that_has_expired_fails_the_draft_at_once(agent, computer, model, kept):
    if agent == "claude":
        plant(kept / "token", "sk-ant-oat01-made-up")
    else:
        tokens = dict.fromkeys(["id_token", "access_token"], web_token(exp=2**31)) | {"refresh_token": "spent"}
        plant(kept / "auth.json", {"tokens": tokens})
    paths = ["/v1/messages", "/backend-api/codex/responses", "/oauth/token"]
    model.routes |= dict.fromkeys(paths, lambda _: Answer(401))
    with pytest.raises(HandlerFailed, match="parley sandbox --login") as failed:
        await computer.draft("Which editor?")
    assert failed.value.obstacle == Obstacle.LOGIN_REFUSED
    assert len([request for request in model.requests if request.path.startswith(tuple(paths))]) <= 4
