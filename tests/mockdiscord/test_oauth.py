import base64
import hashlib
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from mockdiscord.errors import ControlError


@pytest.fixture
def link(base_url, credentials, app):
    usual = {
        "response_type": "code",
        "client_id": credentials.id,
        "scope": "identify applications.commands",
        "integration_type": 1,
        "redirect_uri": app.callback,
        "state": "a b&c",
    }
    return lambda **changes: f"{base_url}/oauth2/authorize?{urlencode(usual | changes)}"


@pytest.fixture
def post(bot, credentials):
    return lambda path, **form: bot.post(path, data=form, auth=(credentials.id, credentials.client_secret))


@pytest.fixture
def exchange(post, app):
    def exchange(location, **changes):
        form = {"grant_type": "authorization_code", "code": query(location)["code"]}
        return post("/oauth2/token", **form | {"redirect_uri": app.callback} | changes)

    return exchange


def query(url):
    return dict(parse_qsl(urlsplit(url).query))


def whoami(bot, tokens):
    return bot.get("/users/@me", headers={"Authorization": f"Bearer {tokens['access_token']}"})


async def test_a_code_works_once_and_names_the_person(discord, bot, person, link, exchange):
    cy = await person(global_name="Cy")
    location = await discord.authorize(link(), cy)
    profile = (await whoami(bot, (await exchange(location)).json())).json()
    again = await exchange(location)
    assert query(location)["state"] == "a b&c"
    assert (profile["id"], profile["username"], profile["global_name"]) == (cy.id, cy.username, "Cy")
    assert (again.status_code, again.json()["error"]) == (400, "invalid_grant")


@pytest.mark.parametrize(
    ("changes", "status"), [({}, 200), ({"scope": "identify"}, 403), ({"integration_type": 0}, 403)]
)
async def test_only_a_user_install_opens_the_way_for_dms(discord, bot, person, link, changes, status):
    cy = await person()
    await discord.authorize(link(**changes), cy)
    assert (await bot.say(cy, "Welcome")).status_code == status


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
async def test_revoking_ends_every_token_and_the_install(discord, bot, person, link, exchange, post, kind):
    cy = await person()
    first, second = [(await exchange(await discord.authorize(link(), cy))).json() for _ in range(2)]
    await post("/oauth2/token/revoke", token=first[kind])
    assert (await whoami(bot, second)).status_code == 401
    assert (await bot.say(cy, "Hello?")).json()["code"] == 50278


async def test_a_code_and_a_token_cannot_stand_in_for_each_other(discord, bot, ada, link, exchange):
    location = await discord.authorize(link(), ada)
    assert (await whoami(bot, {"access_token": query(location)["code"]})).status_code == 401
    tokens = (await exchange(location)).json()
    assert (await exchange(location, code=tokens["access_token"])).json()["error"] == "invalid_grant"
    assert (await whoami(bot, {"access_token": tokens["refresh_token"]})).status_code == 401
    assert (await whoami(bot, tokens)).status_code == 200


async def test_cancelling_gives_no_code(discord, link):
    outcome = query(await discord.cancel_authorization(link()))
    assert (outcome["error"], outcome["state"], "code" in outcome) == ("access_denied", "a b&c", False)


@pytest.mark.parametrize(
    ("changes", "portal", "problem"),
    [
        ({"redirect_uri": "http://127.0.0.1/other"}, {}, "not registered"),
        ({"client_id": "1"}, {}, "Unknown application"),
        ({"scope": "identify dm_channels.messages.write"}, {}, "Invalid scope"),
        ({"response_type": "token"}, {}, "must be code"),
        ({"code_challenge": "x", "code_challenge_method": "plain"}, {}, "S256"),
        ({}, {"integration_types": [0]}, "integration_type 1"),
        ({}, {"bot_public": False}, "private"),
    ],
)
async def test_a_bad_link_is_refused(discord, ada, link, changes, portal, problem):
    await discord.configure(**portal)
    with pytest.raises(ControlError, match=problem):
        await discord.authorize(link(**changes), ada)


async def test_the_exchange_repeats_the_redirect_and_proves_pkce(discord, ada, link, exchange):
    verifier = "v" * 43
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    url = link(code_challenge=challenge, code_challenge_method="S256")
    attempts = [
        {},
        {"code_verifier": "w" * 43},
        {"code_verifier": verifier, "redirect_uri": "http://127.0.0.1/other"},
        {"code_verifier": verifier},
    ]
    responses = [await exchange(await discord.authorize(url, ada), **changes) for changes in attempts]
    assert [response.status_code for response in responses] == [400, 400, 400, 200]


async def test_the_token_route_takes_only_a_form_with_the_right_secret(base_url, bot, credentials):
    url = f"{base_url}/api/oauth2/token"
    form = {"grant_type": "client_credentials", "scope": "identify", "client_id": credentials.id}
    right = form | {"client_secret": credentials.client_secret}
    assert (await whoami(bot, (await bot.post(url, data=right)).json())).json()["username"] == "app.owner"
    assert (await bot.post(url, json=right)).json()["error"] == "invalid_request"
    assert (await bot.post(url, data=form | {"client_secret": "no"})).json()["error"] == "invalid_client"
