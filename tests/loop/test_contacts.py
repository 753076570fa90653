import asyncio
import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from rig.ports import free_port
from tests.frames import Wire
from tests.world import cause_of, eventually


async def new_code(person):
    return (await person.api("POST", "/v1/invites")).json()["code"]


async def join(person, code):
    return await person.api("POST", "/v1/joins", {"code": code})


async def at_gate(world, button):
    ada, bob = await world.friends()
    await bob.listen()
    asking = ada.ask(bob, "Hello?")
    if button == "Approve":
        await bob.press("Run")
    return ada, bob, asking, await bob.card(button)


async def test_invite_join_and_connect(world):
    ada, bob = await world.person("ada", global_name="Your Bank"), await world.person("bob")
    invite = await bob.json("invite")
    assert re.fullmatch(r"[2-9A-HJKMNP-Z]{6}", invite["code"])
    assert invite["link"] == f"{world.relay.url}/i/{invite['code']}"
    assert timedelta(hours=47) < datetime.fromisoformat(invite["expires_at"]) - datetime.now(UTC) <= timedelta(hours=48)

    for _ in range(2):  # repeating it only says how the request stands
        joined = await ada.run("join", invite["code"])
        assert (joined.status, "is pending" in joined.stdout) == (0, True)
    assert await ada.json("contacts") == {"contacts": [], "pending": [{"name": bob.name, "status": "pending"}]}
    assert await cause_of(ada.ask(bob, "Too soon?", "--json")) == "not_a_contact"
    early = await ada.run("ask", bob.name.upper(), "Too soon?")
    assert (early.status, "until they press Connect" in early.stderr, "swap" in early.stderr) == (6, True, False)

    card = await bob.card("Connect")
    assert list(card.buttons) == ["Connect", "Ignore"]
    assert ada.name in card.content
    assert "Your Bank" not in repr(card)
    assert (await world.discord.press(card, "Connect", as_user=ada.user)).type == 4
    assert "now contacts" in (await world.discord.press(card, "Connect")).message.content
    await ada.dm("now contacts")

    await bob.listen()
    assert await ada.json("contacts") == {"contacts": [{"name": bob.name, "online": True}], "pending": []}
    assert (await bob.run("contacts")).stdout == f"{ada.name}  offline\n"

    await bob.run("remove", f"@{ada.name.upper()}")
    assert (await world.discord.press(card, "Connect", stale=True)).type == 7
    assert await ada.json("contacts") == await bob.json("contacts") == {"contacts": [], "pending": []}


@pytest.mark.parametrize("first", ["contacts", "ask"])
async def test_a_join_that_was_accepted_and_then_removed_is_not_pending(world, first):
    ada, bob = await world.person(), await world.person()
    await ada.run("join", await new_code(bob))
    await bob.press("Connect")
    await bob.api("POST", "/v1/contacts/remove", {"name": ada.name})
    if first == "ask":
        assert "not among your contacts" in (await ada.run("ask", bob.name, "Hello?")).stderr
    assert await ada.json("contacts") == {"contacts": [], "pending": []}


@pytest.mark.parametrize("how", ["removed", "account deleted"])
async def test_repeating_a_join_that_came_to_nothing_claims_no_contact(world, how):
    ada, bob = await world.person(), await world.person()
    await ada.run("join", code := await new_code(bob))
    if how == "removed":
        await bob.press("Connect")
        await bob.api("POST", "/v1/contacts/remove", {"name": ada.name})
    else:
        await bob.api("DELETE", "/v1/account")
    again = await ada.run("join", code)
    assert (again.status, again.stdout, "ask for a new one" in again.stderr) == (1, "", True)


async def test_repeating_a_join_after_a_login_was_revoked_logs_in_again(world):
    ada, bob = await world.person(), await world.person()
    await ada.run("join", code := await new_code(bob))
    await bob.press("Connect")
    await ada.api("DELETE", "/v1/token")
    again = await ada.run("join", code, "--no-browser")
    assert ("is pending" in again.stdout, "sign in with Discord" in again.stdout) == (False, True)


async def test_an_ignored_invite_looks_like_a_waiting_one_and_stays_spent(world):
    ada, bob, cy = [await world.person() for _ in range(3)]
    await join(ada, code := await new_code(bob))
    waiting = (await ada.api("GET", "/v1/joins")).json()
    await bob.press("Ignore")
    assert (await ada.api("GET", "/v1/joins")).json() == waiting == {"inviters": [bob.user.id]}
    world.sql("UPDATE invites SET claimed_at = 1 WHERE inviter = ?", bob.user.id)
    assert (await join(cy, code)).status_code == 404


async def test_ignore_tells_nobody(world):
    ada, bob = await world.person(), await world.person()
    first = await ada.run("join", code := await new_code(bob))
    before = await ada.messages()
    card = await bob.press("Ignore")
    await world.discord.press(card, "Connect", stale=True)

    assert (await ada.run("join", code)).stdout == first.stdout
    assert (await ada.json("contacts"))["pending"] == [{"name": bob.name, "status": "pending"}]
    (remembered,) = json.loads((ada.home / "joins.json").read_text())
    remembered["expires_at"] -= 48 * 3_600 + 1
    (ada.home / "joins.json").write_text(json.dumps([remembered]))
    assert await ada.json("contacts") == {"contacts": [], "pending": [{"name": bob.name, "status": "not accepted"}]}
    assert await ada.messages() == before


@pytest.mark.parametrize(
    "typed",
    [
        lambda code, link: [code.lower()],
        lambda code, link: [f" {code[:3]} {code[3:]}\n"],
        lambda code, link: [code[:3], code[3:]],
        lambda code, link: ["".join(chr(ord(letter) + 0xFEE0) for letter in code)],
        lambda code, link: [f"<{link.lower()}/?from=chat>"],
    ],
    ids=["lower case", "spaces", "two words", "full width", "link"],
)
async def test_a_code_as_people_type_it(world, typed):
    ada, bob = await world.person(), await world.person()
    code = await new_code(bob)
    assert (await ada.run("join", *typed(code, f"{world.relay.url}/i/{code}"))).status == 0


async def test_codes_that_cannot_be_used_name_the_next_step_and_stay_unspent(world):
    ada, bob = await world.friends()
    cy, code = await world.person(), await new_code(bob)

    async def refusal(person, typed):
        process = await person.run("join", typed)
        assert process.status == 1
        return process.stderr

    assert "Send it to a friend" in await refusal(bob, code)
    assert "contacts already" in await refusal(ada, code)
    assert "6 characters" in await refusal(cy, "abc")
    assert "parley logout" in await refusal(cy, f"http://127.0.0.1:{free_port()}/i/{code}")
    await world.discord.inject("create_message", bob.user, status=403, code=50007)
    assert "still unspent" in await refusal(cy, code)

    assert (await join(cy, code)).status_code == 200
    spent = await refusal(cy, code)
    card, expiring = await bob.card("Connect"), await new_code(bob)
    world.sql("UPDATE invites SET expires_at = 1 WHERE inviter = ?", bob.user.id)
    assert await refusal(cy, expiring) == spent
    assert "ask for a new one" in spent
    pressed = await world.discord.press(card, "Connect", stale=True)  # a sweep may have blanked it by now
    assert pressed.failure is None
    assert (await cy.json("contacts"))["contacts"] == []


async def test_of_many_who_spend_a_code_at_once_one_succeeds(world):
    bob, *others = [await world.person() for _ in range(6)]
    code = await new_code(bob)
    responses = await asyncio.gather(*(join(person, code) for person in others))
    assert sorted(response.status_code for response in responses) == [200, 404, 404, 404, 404]
    assert sum(bool(message.buttons) for message in await bob.messages()) == 1


async def test_connect_survives_a_restart_and_expired_rows_are_swept(bare_world):
    world = bare_world
    relay = await world.start_relay()
    ada, bob, cy = [await world.person() for _ in range(3)]
    await join(ada, await new_code(bob))
    await join(ada, await new_code(cy))
    await join(ada, "WRONG2")
    await world.http.post(f"{relay.url}/v1/logins", json={"challenge": "c" * 43})
    world.sql("UPDATE logins SET expires_at = 1")
    world.sql("UPDATE guesses SET expires_at = 1")
    world.sql("UPDATE invites SET expires_at = 1 WHERE inviter = ?", cy.user.id)

    await relay.restart()
    await bob.press("Connect")
    assert [contact["name"] for contact in (await ada.json("contacts"))["contacts"]] == [bob.name]
    await cy.dm("request to connect expired")
    await eventually(lambda: not any(world.sql(f"SELECT * FROM {table}") for table in ("logins", "guesses", "invites")))


@pytest.mark.parametrize("gate", ["Run", "Approve"])
async def test_removing_someone_ends_their_ask_silently(world, gate):
    ada, bob, asking, card = await at_gate(world, gate)
    told = await ada.messages()

    assert (await bob.run("remove", ada.name)).status == 0
    assert await asking.exits() == 6
    await world.discord.wait_until_closed(card, text="is closed", lacks="Hello?")
    assert await ada.messages() == told


@pytest.mark.parametrize("gate", ["Run", "Approve"])
async def test_contact_is_checked_again_at_each_gate(world, gate):
    ada, bob, asking, card = await at_gate(world, gate)
    world.sql("DELETE FROM contacts WHERE ? IN (account, contact)", ada.user.id)

    assert "is closed" in (await world.discord.press(card, gate)).message.content
    assert (await asking.exits(), asking.stdout) == (6, "")
    assert bob.handler_runs == (gate == "Approve")


async def test_a_press_refreshes_the_name_and_an_ambiguous_name_is_never_guessed(world):
    ada, bob = await world.friends()
    cy = await world.person("cy")
    await world.connect(cy, ada)
    await bob.listen()
    asking = await Wire.ask(ada, bob)
    card = await bob.card("Run")

    await world.discord.update_user(cy.user, username=f"{cy.name}.old")
    await world.discord.update_user(bob.user, username=cy.name)
    await world.discord.press(card, "Deny")
    assert (await asking.until("ended"))["contact"] == cy.name
    await eventually(lambda: len(world.sql("SELECT 1 FROM accounts WHERE username = ?", cy.name)) == 2)
    assert await cause_of(ada.ask(cy, "Which of you?", "--json")) == "ambiguous_name"
    assert (await ada.run("remove", cy.name)).status == 1


async def test_the_invite_page_explains_and_cannot_tell_live_from_dead(bare_world):
    source = "git+https://git.example.com/parley?a=<b>&c"
    relay = await bare_world.start_relay(PARLEY_INSTALL_SOURCE=source)
    live = await new_code(await bare_world.person())

    for accept, kind in [("*/*", "text/markdown"), ("text/html,*/*;q=0.8", "text/html")]:
        page, dead = [
            await bare_world.http.get(f"{relay.url}/i/{c}", headers={"Accept": accept}) for c in (live, "ZZZZZZ")
        ]
        assert page.headers["content-type"].startswith(kind)
        assert page.text.replace(live, "ZZZZZZ") == dead.text
        assert f"parley join {relay.url}/i/{live}" in page.text
        assert "parley install" in page.text
        assert (f"'{source}'" in page.text) == (kind == "text/markdown")
        assert "<script" not in page.text
    assert "a=&lt;b&gt;&amp;c" in page.text
    assert (await bare_world.http.get(f"{relay.url}/i/$(reboot now)")).status_code == 404
    assert live not in relay.log


async def test_deleting_an_account_closes_its_requests_and_does_not_reset_its_wrong_codes(world):
    ada, bob = await world.person(), await world.person()
    await join(ada, await new_code(bob))
    card = await bob.card("Connect")
    assert [(await join(ada, "WRONG2")).status_code for _ in range(10)] == [404] * 10
    await ada.api("DELETE", "/v1/account")
    await world.discord.wait_until_closed(card, lacks=ada.name)
    assert (await join(await ada.log_in(), "WRONG2")).status_code == 429


async def test_revoking_ends_your_unspent_invites_and_no_others(world):
    ada, bob, cy, eve = [await world.person(name) for name in ("ada", "bob", "cy", "eve")]
    await join(eve, await new_code(bob))
    await bob.press("Ignore")
    await join(ada, await new_code(bob))
    unspent, anothers = [await new_code(bob) for _ in range(2)], await new_code(ada)

    said = (await bob.run("invite", "--revoke")).stdout
    assert said.startswith("Revoked 2 unspent invites.\n1 invite was already used.")
    assert [(await join(cy, code)).json()["error"] for code in unspent] == ["bad_code"] * 2
    assert await bob.json("invite", "--revoke") == {"revoked": 0, "waiting": 1}
    assert (await join(cy, anothers)).is_success
    assert (await eve.api("GET", "/v1/joins")).json() == {"inviters": [bob.user.id]}, "Ignore still tells nobody"
    await bob.press("Connect")
    await ada.dm("now contacts")
    assert (await bob.run("invite", "--revoke")).stdout == "You had no unspent invites.\n"
