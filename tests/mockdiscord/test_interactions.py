import httpx
import pytest
from aiohttp import web

from mockdiscord.errors import ControlError
from tests.mockdiscord.standin import NEVER, App, button, modal, row, text_input

CLOSE = {"type": 7, "data": {"content": "Running.", "components": []}}


async def test_a_press_is_signed_and_shaped_as_in_a_dm(discord, app, ada, card):
    result = await discord.press(card, "Run")
    [press] = app.received
    assert (result.status, result.type, result.failure) == (200, 6, None)
    assert (press["type"], press["data"]) == (3, {"custom_id": "id:Run", "component_type": 2})
    assert (press["user"]["id"], press["message"]["id"]) == (ada.id, card.id)
    assert press["authorizing_integration_owners"] == {"1": ada.id}
    assert "member" not in press and "guild_id" not in press


async def test_an_update_closes_the_card_and_only_a_stale_copy_can_be_pressed_again(discord, app, ada, card):
    app.answer = CLOSE
    await discord.press(card, "Run")
    closed = await discord.wait_until_closed(card)
    assert (closed.content, closed.edited) == ("Running.", True)
    with pytest.raises(ControlError, match="no button 'Run'"):
        await discord.press(card, "Run")
    assert (await discord.press(card, "Run", stale=True)).type == 7
    assert [record.body for record in await discord.records(ada)][1:] == [CLOSE, CLOSE]


async def test_an_ephemeral_reply_goes_to_whoever_pressed(discord, app, ada, card, person):
    stranger = await person()
    app.answer = {"type": 4, "data": {"content": "Not yours.", "flags": 64}}
    await discord.press(card, "Run", as_user=stranger)
    [reply] = await discord.messages(stranger)
    assert app.received[0]["user"]["id"] == stranger.id
    assert (reply.content, reply.ephemeral) == ("Not yours.", True)
    assert await discord.messages(ada) == [card]


async def test_a_modal_is_submitted_in_either_layout(discord, app, card):
    app.answer = modal()
    opened = (await discord.press(card, "Deny")).modal
    app.answer = CLOSE
    await discord.submit(opened, "busy")
    result = await discord.submit(opened, {"note": "busy"}, layout="action_row")
    box = {"type": 4, "id": 2, "custom_id": "note", "value": "busy"}
    assert [submit["data"]["components"] for submit in app.received[1:]] == [
        [{"type": 18, "id": 1, "component": box}],
        [{"type": 1, "id": 1, "components": [box]}],
    ]
    assert (result.message.id, result.message.content) == (card.id, "Running.")


async def test_a_modal_cannot_answer_a_modal(discord, app, card):
    app.answer = modal(row(text_input(label="Reason")))
    opened = (await discord.press(card, "Deny")).modal
    assert opened.layout == "action_row"
    assert "Callback 9 cannot answer" in (await discord.submit(opened, "busy")).failure


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ({"type": 1}, "Callback 1 cannot answer"),
        ({"type": 7, "data": {"content": "x" * 2001}}, "length <= 2000"),
        ({"type": 7, "data": {"content": "", "components": []}}, "empty"),
        ({"type": 7, "data": {"compnents": []}}, "unknown field"),
        ({"type": 7, "data": {"flags": 64}}, "cannot be set"),
        ({"type": 4, "data": {"components": [row(button("A"), button("A"))]}}, "unique"),
        (modal(title="t" * 46), "length <= 45"),
        (modal(*[row(text_input(label="L", custom_id=str(n))) for n in range(6)]), "length <= 5"),
        (modal({"type": 18, "label": "L", "component": text_input(label="L")}), "no `label`"),
        (modal(row(text_input())), "needs a `label`"),
        (web.Response(text='{"type": 6}'), "Content-Type"),
        (web.Response(status=500), "answered 500"),
    ],
)
async def test_a_bad_response_fails_changes_nothing_and_is_a_violation(discord, app, ada, card, answer, problem):
    app.answer = answer
    result = await discord.press(card, "Run")
    assert problem in result.failure
    assert [violation.problem for violation in await discord.violations(ada)] == [result.failure]
    assert await discord.messages(ada) == [card]


async def test_a_late_response_fails(discord, app, ada, card):
    app.answer = NEVER
    result = await discord.press(card, "Run", deadline=0.05)
    assert (result.status, result.failure) == (None, "No response within 0.05 s")
    assert len(await discord.violations(ada)) == 1


async def test_a_press_can_go_to_another_node_and_a_dead_one_is_no_violation(discord, credentials, app, card):
    async with App(credentials.public_key).serving() as other:
        await discord.press(card, "Run", url=other.url)
    assert (len(app.received), len(other.received)) == (0, 1)
    assert "could not be reached" in (await discord.press(card, "Run", url=other.url)).failure
    assert await discord.violations(card.user_id) == []


async def test_a_signed_press_can_be_sent_by_the_caller(discord, app, card):
    signed = await discord.sign_press(card, "Run")
    assert app.received == []
    async with httpx.AsyncClient(trust_env=False) as http:
        response = await http.post(signed.url, headers=signed.headers, content=signed.body)
    assert response.json() == {"type": 6}


async def test_pings(discord, app):
    results = [await discord.ping(signature) for signature in ("good", "bad", "missing")]
    assert [(result.status, result.failure) for result in results] == [(200, None), (401, None), (401, None)]


async def test_an_endpoint_that_accepts_a_bad_signature_is_removed(discord, app):
    app.checks_signatures = False
    assert "not 401" in (await discord.ping("bad")).failure
    assert (await discord.application()).interactions_url is None


async def test_saving_the_url_verifies_it(discord, bot, app):
    await discord.configure(interactions_url=None)
    app.checks_signatures = False
    refused = await bot.patch("/applications/@me", json={"interactions_endpoint_url": app.url})
    assert (refused.status_code, list(refused.json()["errors"])) == (400, ["interactions_endpoint_url"])
    with pytest.raises(ControlError, match="could not be verified"):
        await discord.configure(interactions_url=app.url, verify=True)
    assert (await discord.application()).interactions_url is None

    app.checks_signatures = True
    saved = await bot.patch("/applications/@me", json={"interactions_endpoint_url": app.url})
    assert saved.json()["interactions_endpoint_url"] == app.url
