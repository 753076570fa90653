import asyncio
import json
import os
import re
import stat
import sys
from urllib.parse import parse_qs, urlsplit

import pytest

from parley_shared.api import challenge_for
from rig.ports import free_port
from tests.world import Person, cause_of, eventually

# Stands in for a browser: signs in at the mock, then follows every redirect.
BROWSER = """
import asyncio, os, sys, httpx
from mockdiscord.client import MockDiscord

async def main(mock, user, url):
    async with MockDiscord(mock) as discord:
        back = await (discord.cancel_authorization(url) if user == "cancel" else discord.authorize(url, user))
    httpx.get(back, follow_redirects=True, trust_env=False, timeout=60).raise_for_status()

asyncio.run(main(os.environ["MOCK"], *sys.argv[1:]))
"""


def browser(person, user=None):
    script = person.world.folder / "browser.py"
    script.write_text(BROWSER)
    return {"BROWSER": f"{sys.executable} {script} {user or person.name} %s", "MOCK": person.world.mock.url}


async def code_from_last_page(person, login):
    await login.says("Code from the last page")
    (link,) = re.findall(r"http\S+authorize\S+", login.stdout)
    page = await person.world.http.get(await person.world.discord.authorize(link, person.user))
    assert "Never share this code" in page.text
    return re.search(r'id="code">([^<]+)', page.text)[1]


async def begin(world, verifier="v" * 43):
    body = {"challenge": challenge_for(verifier), "port": 1}
    return (await world.http.post(f"{world.relay.url}/v1/logins", json=body)).json()["url"]


async def test_login_in_a_browser(world):
    ada = await world.stranger("ada_", global_name="Parley Admin")
    login = await ada.run("login", "--relay", world.relay.url, **browser(ada))

    assert login.status == 0
    for said in (world.relay.url, "enforces both gates", f"Logged in as {ada.name}.", "notifications"):
        assert said in login.stdout
    welcome = await ada.dm("Welcome to Parley")
    assert "notifications" in welcome.content
    assert "Parley Admin" not in welcome.content + login.output

    assert [path.name for path in ada.home.iterdir()] == ["credentials.json"]
    assert stat.S_IMODE((ada.home / "credentials.json").stat().st_mode) == 0o600
    saved = json.loads((ada.home / "credentials.json").read_text())
    assert saved["relay"] == world.relay.url
    assert not any(saved["token"].encode() in path.read_bytes() for path in world.relay.folder.iterdir())
    assert "oauth2_revoke" not in await world.discord.counts()


@pytest.mark.parametrize("options", [["--no-browser"], []], ids=["asked for", "none opens"])
async def test_login_by_typing_the_code(world, options):
    ada = await world.stranger()
    login = ada.start("login", *options, PARLEY_RELAY=world.relay.url)
    login.type(f" {(await code_from_last_page(ada, login)).lower()} \n")
    assert await login.exits() == 0
    assert await ada.json("contacts") == {"contacts": [], "pending": []}


async def test_a_code_works_later_but_only_once_and_only_where_the_login_began(world):
    ada, eve = await world.stranger(), await world.stranger()
    logins = [await person.run("login", "--no-browser", "--relay", world.relay.url) for person in (ada, eve)]
    assert "parley login --code CODE" in logins[0].stderr
    code = await code_from_last_page(ada, logins[0])

    assert (await eve.run("login", "--code", code)).status == 1
    unfinished = (ada.home / "login.json").read_bytes()
    assert (await ada.run("login", "--code", code)).status == 0
    (ada.home / "login.json").write_bytes(unfinished)
    again = await ada.run("login", "--code", code)
    assert (again.status, "run `parley login` again" in again.stderr) == (1, True)


async def test_a_forwarded_link_sends_the_code_only_to_the_signers_own_machine(world):
    victim, link = await world.stranger(), await begin(world)
    query = parse_qs(urlsplit(link).query)
    assert (query["scope"], query["integration_type"]) == (["identify applications.commands"], ["1"])

    callback = await world.discord.authorize(link, victim.user)
    assert (await world.http.get(callback)).headers["location"].startswith("http://127.0.0.1:1/callback?code=")
    assert world.sql("SELECT * FROM accounts WHERE id = ?", victim.user.id) == []
    assert (await world.http.get(callback)).status_code == 400


async def test_an_old_login_link_is_refused(world):
    ada, link = await world.stranger(), await begin(world, "old" * 15)
    world.sql("UPDATE logins SET expires_at = expires_at - 601 WHERE challenge = ?", challenge_for("old" * 15))
    page = await world.http.get(await world.discord.authorize(link, ada.user))
    assert (page.status_code, "parley login" in page.text) == (400, True)


async def test_cancelling_on_discord(world):
    ada = await world.stranger()
    login = await ada.run("login", "--relay", world.relay.url, **browser(ada, "cancel"))
    assert (login.status, "cancelled" in login.stderr) == (1, True)


async def test_a_refused_welcome_dm_still_logs_in_and_says_what_to_change(bare_world):
    relay = await bare_world.start_relay(PARLEY_DISCORD_INSTALL="server")
    assert parse_qs(urlsplit(await begin(bare_world)).query)["scope"] == ["identify"]
    ada = await bare_world.stranger()
    login = await ada.run("login", "--relay", relay.url, **browser(ada))
    assert login.status == 0
    assert "allow Direct Messages" in login.stdout
    assert [record.status for record in await bare_world.discord.records(ada.user, operation="create_message")] == [403]


async def test_plain_http_is_for_loopback_only(world):
    login = await (await world.stranger()).run("login", "--relay", "http://relay.invalid")
    assert (login.status, "use https" in login.stderr) == (1, True)


async def test_logout_ends_this_machine_and_its_responder_but_no_other(world):
    laptop = await world.person()
    desktop = await Person(world, laptop.user).log_in()
    responder = await laptop.listen()

    assert (await desktop.run("logout")).status == 0
    assert (await laptop.api("GET", "/v1/account")).json()["online"]
    assert (await laptop.run("logout")).status == 0
    assert await responder.exits() == 1
    assert (await laptop.api("GET", "/v1/account")).status_code == 401
    assert not (laptop.home / "credentials.json").exists()

    laptop.use_relay(world.relay.url)
    assert await cause_of(laptop.start("ask", "bob", "Hello?", "--json")) == "not_logged_in"


async def test_logging_in_again_retires_the_old_token_and_the_responder_carries_on(world):
    ada = await world.person()
    responder = await ada.listen()
    assert (await ada.run("login", **browser(ada))).status == 0
    assert (await ada.api("GET", "/v1/account")).status_code == 401
    await responder.says("Online as", 2)


async def test_logout_keeps_a_token_that_it_could_not_revoke_unless_forced(world):
    ada = await world.person()
    ada.use_relay(f"http://127.0.0.1:{free_port()}")
    assert "--force" in (await ada.run("logout")).stderr
    assert (ada.home / "credentials.json").exists()
    assert (await ada.run("logout", "--force")).status == 0
    assert not (ada.home / "credentials.json").exists()


async def test_deleting_an_account_asks_first_then_leaves_nothing(world):
    ada, bob = await world.friends()
    await bob.listen()
    await bob.run("invite")
    asking = ada.ask(bob, "Hello?")
    await bob.card("Run")

    assert (await bob.run("logout", "--delete-account", stdin="n\n")).status == 1
    assert (await bob.run("logout", "--delete-account", stdin="y\n")).status == 0
    assert await asking.exits() == 6
    assert await bob.responder.exits() == 1
    await bob.has_no_trace_of("Hello?")
    tables = [name for (name,) in world.sql("SELECT name FROM sqlite_master WHERE type = 'table'")]
    await eventually(
        lambda: not any(bob.user.id in row for table in tables for row in world.sql(f"SELECT * FROM {table}"))
    )


@pytest.mark.parametrize("damage", [b"", b'{"relay": "http://127.0.0.1:1", "tok', b"\xff\x00", b"[]"])
async def test_damaged_credentials_are_reported_and_never_replaced(world, damage):
    ada = await world.stranger()
    (ada.home / "credentials.json").write_bytes(damage)
    for arguments in (["login", "--relay", world.relay.url], ["contacts"], ["ask", "bob", "Hi"], ["logout"]):
        process = await ada.run(*arguments, **browser(ada))
        assert (process.status, "credentials.json is damaged" in process.stderr) == (1, True)
    assert (ada.home / "credentials.json").read_bytes() == damage


async def test_a_link_logs_a_newcomer_in_and_joins(world):
    bob, ada = await world.person(), await world.stranger()
    joined = await ada.run("join", (await bob.json("invite"))["link"], **browser(ada))
    assert joined.status == 0
    assert "`parley install --share PATH`" in joined.stdout.splitlines()[-1]
    assert ada.name in (await bob.card("Connect")).content


async def test_an_error_from_discord_is_not_worded_as_the_person_cancelling(world):
    (state,) = parse_qs(urlsplit(await begin(world)).query)["state"]
    back = await world.http.get(world.relay.callback_url, params={"state": state, "error": "invalid_scope"})
    assert back.headers["location"].endswith("?error=discord_failed")


@pytest.mark.parametrize("chosen", ["", "false", "lynx"], ids=["unset", "failing", "the text browser"])
async def test_over_ssh_a_text_browser_is_never_started(world, chosen):
    ada = await world.stranger()
    (ada.home / "lynx").write_text('#!/bin/sh\ntouch "$HOME/started"\n')
    (ada.home / "lynx").chmod(0o700)
    ssh = {"SSH_CONNECTION": "192.0.2.1 1 192.0.2.2 22", "DISPLAY": "", "WAYLAND_DISPLAY": "", "TERM": "xterm"}
    path = f"{ada.home}:{os.environ['PATH']}"
    login = ada.start("login", "--relay", world.relay.url, BROWSER=chosen, PATH=path, **ssh)
    login.type(await code_from_last_page(ada, login))
    assert await login.exits() == 0
    assert not (ada.home / "started").exists()


async def test_a_join_is_completed_by_a_later_login_with_the_code(world):
    bob, ada = await world.person(), await world.stranger()
    link = (await bob.json("invite"))["link"]
    begun = await ada.run("join", link, "--no-browser")
    finished = await ada.run("login", "--code", await code_from_last_page(ada, begun))
    assert (begun.status, finished.status) == (1, 0)
    assert f"Your request to {bob.name} is pending" in finished.stdout
    assert finished.stdout.splitlines()[-1].startswith("Next: `parley install --share PATH`")
    assert ada.name in (await bob.card("Connect")).content
    assert (await ada.run("join", link)).status == 0, "a script may still join again, as it once had to"
    assert (await ada.json("contacts"))["pending"] == [{"name": bob.name, "status": "pending"}]

    await bob.press("Connect")
    await ada.dm("are now contacts")
    again = await ada.run("join", link)
    assert (again.status, f"{bob.name} is now a contact" in again.stdout) == (0, True)


async def test_a_dead_invite_leaves_the_newcomer_logged_in_and_says_so(world):
    ada = await world.stranger()
    joining = await ada.run("join", f"{world.relay.url}/i/222222", **browser(ada))
    assert (joining.status, "You are logged in, but" in joining.stderr) == (1, True)
    assert (await ada.run("contacts")).status == 0


async def test_however_often_authorize_is_clicked_a_link_gives_one_login_to_one_person(world):
    ada, eve, verifier = await world.stranger(), await world.stranger(), "clicks" * 8
    link = await begin(world, verifier)

    async def click(person):
        back = await world.http.get(await world.discord.authorize(link, person.user))
        return parse_qs(urlsplit(back.headers.get("location", "")).query).get("code", [None])[0]

    async def exchange(code):
        reply = await world.http.post(f"{world.relay.url}/v1/token", json={"code": code, "verifier": verifier})
        return reply.is_success

    codes = [*await asyncio.gather(click(ada), click(ada), click(ada))]
    assert await click(eve) is None
    world.sql("UPDATE logins SET expires_at = expires_at - 11 WHERE challenge = ?", challenge_for(verifier))
    assert await click(ada) is None, "too late for a double click"
    assert sum([await exchange(code) for code in codes if code]) == 1

    link = await begin(world, verifier)
    assert await exchange(await click(ada))
    assert await click(ada) is None


async def test_a_guest_is_told_so_and_what_to_do(bare_world):
    relay = await bare_world.start_relay(PARLEY_SIGNUP="invite")
    ada = await bare_world.stranger()
    login = await ada.run("login", "--relay", relay.url, **browser(ada))
    assert login.status == 0
    for said in ("you are a guest", "`parley join LINK`", f"`parley-relay admit {ada.name}`"):
        assert said in login.stdout
    assert "`parley invite`" not in login.stdout
