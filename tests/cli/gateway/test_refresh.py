"""A login is refreshed by the agent's own request, and the real tokens stay outside."""

import asyncio
import json
import threading
import time
from urllib.parse import parse_qsl

import pytest

from parley_cli.agents import access, logins
from parley_cli.agents.agent import Place
from parley_cli.gateway import Trouble
from rig.model import Answer
from rig.tokens import web_token
from tests.cli.gateway.harness import PATIENCE, PLACEHOLDER, serving

OLD, NEW = web_token(exp=1), web_token(exp=int(time.time()) + 86_400)
REFRESH = {"grant_type": "refresh_token", "client_id": "the-agents-own", "refresh_token": PLACEHOLDER}
TOKEN, RESPONSES = "/login/oauth/token", "/chatgpt/codex/responses"
HELLO = {"model": "a-model", "input": []}


@pytest.fixture
def file(tmp_path):
    (file := tmp_path / "logins/codex/auth.json").parent.mkdir(parents=True)
    tokens = {"id_token": OLD, "access_token": OLD, "refresh_token": "first-refresh-token", "account_id": "the-owners"}
    file.write_text(json.dumps({"auth_mode": "chatgpt", "tokens": tokens}))
    return file


@pytest.fixture
def routes(file, provider):
    provider.routes["/oauth/token"] = issue
    arranged = access.arrange("codex exec", {}, (), file, Place(placeholder=PLACEHOLDER))
    return tuple(route._replace(upstream=provider.url) for route in arranged.routes)


def issue(request):
    return {"access_token": NEW, "refresh_token": "second-refresh-token", "api_key": "a-further-credential"}


def stored(file):
    return json.loads(file.read_text())["tokens"]


@pytest.mark.parametrize("encoding", ["json", "data"])
async def test_tokens_are_exchanged_on_the_way_out_and_back(routes, provider, file, encoding):
    async with serving(routes) as served:
        reply = (await served.post(TOKEN, **{encoding: REFRESH})).json()
        headers = {"x-api-key": "", "authorization": f"Bearer {reply['access_token']}", "chatgpt-account-id": "theirs"}
        assert (await served.post(RESPONSES, json=HELLO, headers=headers)).status_code == 200

    refresh, call = provider.requests
    sent = json.loads(refresh.body) if encoding == "json" else dict(parse_qsl(refresh.body))
    assert sent == {**REFRESH, "refresh_token": "first-refresh-token"}
    assert (call.headers["authorization"], call.headers["chatgpt-account-id"]) == (f"Bearer {NEW}", "the-owners")
    assert {value[-len(PLACEHOLDER) :] for value in reply.values() if isinstance(value, str)} == {PLACEHOLDER, "Bearer"}
    assert logins.claims(reply["access_token"])["exp"] == logins.claims(NEW)["exp"]
    assert "email" not in logins.claims(reply["id_token"])
    assert stored(file) == {
        "id_token": OLD,
        "access_token": NEW,
        "refresh_token": "second-refresh-token",
        "account_id": "the-owners",
    }
    assert (file.stat().st_mode & 0o777, json.loads(file.read_text())["auth_mode"]) == (0o600, "chatgpt")


async def test_two_asks_at_once_spend_the_refresh_token_once(routes, provider):
    async with serving(routes) as first, serving(routes) as second:
        replies = await asyncio.gather(*(each.post(TOKEN, json=REFRESH) for each in (first, second)))
    assert [logins.claims(each.json()["access_token"])["exp"] for each in replies] == [logins.claims(NEW)["exp"]] * 2
    assert len(provider.requests) == 1


async def test_a_refresh_is_saved_though_the_ask_ends_meanwhile(routes, provider, file):
    arrived, ended = threading.Event(), threading.Event()

    def slowly(request):
        arrived.set()
        assert ended.wait(PATIENCE)
        return issue(request)

    provider.routes["/oauth/token"] = slowly
    async with serving(routes) as served:
        asking = asyncio.create_task(served.post(TOKEN, json=REFRESH))
        asking.add_done_callback(lambda _: ended.set())  # the gateway hangs up on the agent as the ask ends
        assert await asyncio.to_thread(arrived.wait, PATIENCE)
    assert asking.exception()
    assert stored(file)["refresh_token"] == "second-refresh-token"


@pytest.mark.parametrize(
    "change",
    [{"refresh_token": "theirs"}, {"grant_type": "authorization_code"}, {"grant_type": None}, {"scope": "admin"}],
)
async def test_only_a_refresh_of_the_owners_login_is_passed_on(routes, provider, change):
    async with serving(routes) as served:
        assert (await served.post(TOKEN, json=REFRESH | change)).is_client_error
    assert provider.requests == []


@pytest.mark.parametrize(("code", "trouble"), [(400, Trouble.DENIED), (503, None), (200, None)])
async def test_a_refresh_that_fails_leaves_the_login_as_it_was(routes, provider, file, code, trouble):
    before = file.read_text()
    provider.routes["/oauth/token"] = lambda request: Answer(code, [request.body.encode()])
    async with serving(routes) as served:
        response = await served.post(TOKEN, json=REFRESH)
    assert response.is_error
    assert "first-refresh-token" not in response.text
    assert (file.read_text(), served.ledger.trouble) == (before, trouble)
    assert served.ledger.stopped.is_set() == bool(trouble)


async def test_a_login_that_fails_its_check_is_named_as_the_trouble(routes, provider):
    provider.routes["/tokeninfo"] = lambda _: Answer(400, [b'{"error": "invalid_token"}'])  # as Google answers
    async with serving(routes) as served:
        await served.post("/login/tokeninfo")
    assert served.ledger.trouble is Trouble.DENIED


async def test_a_refused_login_gets_one_chance_to_be_refreshed(routes, provider):
    provider.routes["/codex/responses"] = lambda _: Answer(401)
    async with serving(routes) as served:
        await served.post(RESPONSES, json=HELLO)
        assert (served.ledger.trouble, served.ledger.stopped.is_set()) == (Trouble.DENIED, False)
        await served.post(TOKEN, json=REFRESH)
        await served.post(RESPONSES, json=HELLO)
        assert served.ledger.stopped.is_set()
