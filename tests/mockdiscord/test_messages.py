import pytest

from tests.mockdiscord.standin import button, path_of, row


@pytest.mark.parametrize(
    ("traits", "status", "code"),
    [
        ({}, 403, 50278),
        ({"installed": True}, 200, None),
        ({"shares_server": True}, 200, None),
        ({"shares_server": True, "allows_server_dms": False}, 403, 50278),
        ({"installed": True, "shares_server": True, "blocked": True}, 403, 50007),
    ],
)
async def test_only_a_send_reveals_who_can_be_reached(discord, bot, person, traits, status, code):
    cy = await person(**traits)
    opened = await bot.post("/users/@me/channels", json={"recipient_id": cy.id})
    sent = await bot.say(cy, "Hello")
    assert opened.json()["id"] == cy.channel_id
    assert (sent.status_code, sent.json().get("code")) == (status, code)
    assert await discord.violations(cy) == []


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ({"content": "x" * 2001}, "length <= 2000"),
        ({"content": "😀" * 1001}, "length <= 2000"),
        ({}, "empty"),
        ({"content": " \u202e\n"}, "empty"),
        ({"content": "x", "alowed_mentions": {}}, "unknown field"),
        ({"content": "x", "nonce": "n" * 26}, "length <= 25"),
        ({"content": "x", "flags": 64}, "cannot be set"),
        ({"components": [row(button("A"), button("A", disabled=True))]}, "unique"),
        ({"components": [row(button("A", custom_id=None))]}, "custom_id"),
        ({"components": [row(button("A", custom_id="c" * 101))]}, "length <= 100"),
        ({"components": [row(button("A" * 81))]}, "length <= 80"),
        ({"components": [row(*map(button, "ABCDEF"))]}, "length <= 5"),
        ({"components": [row(button(label)) for label in "ABCDEF"]}, "length <= 5"),
        ({"embeds": [{"description": "x" * 4097}]}, "length <= 4096"),
        ({"embeds": [{"description": "x" * 3001}] * 2}, "6000 or fewer"),
        ({"embeds": [{"description": "語" * 4096}]}, "bytes"),
        ({"embeds": [{"author": {"name": "x", "icon_url": "avatar.png"}}]}, "icon_url"),
        ({"components": [{"type": 10, "content": "x"}]}, "Invalid value 10"),  # The mock has no Components V2.
        ({"content": "x", "flags": 1 << 15}, "cannot be set"),
    ],
)
async def test_a_bad_message_is_refused_and_is_a_violation(discord, bot, ada, body, problem):
    response = await bot.say(ada, **body)
    [violation] = await discord.violations(ada)
    expected = {"empty": (400, 50006), "bytes": (500, 0)}.get(problem, (400, 50035))
    assert (response.status_code, response.json()["code"]) == expected
    assert problem in violation.problem
    assert await discord.messages(ada) == []


async def test_a_message_at_the_limits_is_taken(bot, ada):
    rows = [row(*(button(f"{r}{c}".ljust(80, ".")) for c in range(5))) for r in range(5)]
    sent = await bot.say(ada, "😀" * 1000, components=rows, embeds=[{"description": "x" * 3000}] * 2)
    assert sent.json()["content"] == "😀" * 1000


async def test_an_error_is_nested_under_its_path(bot, ada):
    response = await bot.say(ada, embeds=[{"title": 1}])
    assert "Expected `str" in response.json()["errors"]["embeds"]["0"]["title"]["_errors"][0]["message"]


@pytest.mark.parametrize("body", [b"{", b'{"content": "\\ud800"}', b'{"content": "\xff"}', b"[" * 100_000])
async def test_broken_json_gets_an_error_code(bot, ada, body):
    headers = {"Content-Type": "application/json"}
    response = await bot.post(f"/channels/{ada.channel_id}/messages", content=body, headers=headers)
    assert (response.status_code, response.json()["code"]) == (400, 50109)


async def test_a_request_over_25_mib_is_refused(bot, ada):
    response = await bot.post(f"/channels/{ada.channel_id}/messages", content=bytes(25 * 2**20 + 1))
    assert (response.status_code, response.json()["code"]) == (413, 40005)


async def test_text_is_altered_as_by_discord(bot, ada):
    sent = await bot.say(ada, " ``\u202e`\x07 a\u200bb e" + "\u0301" * 9 + " 👩‍💻\n")
    assert sent.json()["content"] == "``` a\u200bb e" + "\u0301" * 8 + " 👩‍💻"


async def test_an_edit_keeps_omitted_fields_but_not_allowed_mentions(discord, bot, ada):
    quiet = {"parse": [], "users": ["7"]}
    sent = await bot.say(ada, "@everyone <@7> <@8>", components=[row(button("A"))], allowed_mentions=quiet)
    [before] = await discord.messages(ada)
    await bot.edit(sent, components=[])
    [after] = await discord.messages(ada)
    assert (before.pings, list(before.buttons), before.edited) == (["<@7>"], ["A"], False)
    assert (after.pings, after.buttons, after.edited) == (["@everyone", "<@7>", "<@8>"], {}, True)
    assert after.content == before.content
    assert (await bot.edit(sent)).json()["code"] == 50006


async def test_an_enforced_nonce_returns_the_first_message_until_that_is_deleted(discord, bot, ada):
    once = {"nonce": ada.id, "enforce_nonce": True}
    first, second = await bot.say(ada, "one", **once), await bot.say(ada, "two", **once)
    assert first.json() == second.json() == (await bot.get(path_of(first))).json()
    assert (await bot.delete(path_of(first))).status_code == 204
    assert (await bot.delete(path_of(first))).json()["code"] == 10008
    assert (await bot.say(ada, "three", **once)).json()["code"] == 10008
    assert await discord.messages(ada) == []


async def test_a_request_needs_the_token_the_user_agent_and_the_version(base_url, bot):
    assert (await bot.get("/users/@me")).json()["bot"] is True
    assert (await bot.get("/users/@me", headers={"Authorization": "Bot no"})).status_code == 401
    assert (await bot.get("/users/@me", headers={"User-Agent": "python-httpx"})).json()["code"] == 40333
    assert (await bot.get(f"{base_url}/api/users/@me")).status_code == 404


async def test_the_api_sets_integration_types_but_not_redirects(discord, bot):
    assert (await bot.patch("/applications/@me", json={"redirect_uris": []})).json()["code"] == 50035
    await bot.patch("/applications/@me", json={"integration_types_config": {"1": {}}})
    assert (await discord.application()).integration_types == [1]


async def test_a_custom_emoji_is_reduced_to_its_name_even_in_a_code_block(bot, ada):
    sent = await bot.say(ada, "<a:wave:1>\n```\n<:party:123456789012345678> <:no id:>\n```")
    assert sent.json()["content"] == ":wave:\n```\n:party: <:no id:>\n```"


async def test_a_dm_is_listed_newest_first_a_page_at_a_time(discord, bot, ada):
    path = f"/channels/{ada.channel_id}/messages"
    ids = [(await bot.say(ada, str(number), nonce=f"{ada.id}{number}")).json()["id"] for number in range(3)]
    page = (await bot.get(path, params={"limit": 2})).json()
    assert [(message["id"], "nonce" in message) for message in page] == [(ids[2], False), (ids[1], False)]
    assert [message["id"] for message in (await bot.get(path, params={"before": ids[1]})).json()] == ids[:1]
    assert (await bot.get(path, params={"limit": 101})).status_code == 400


async def test_a_forgotten_nonce_makes_a_new_message(discord, bot, ada):
    async def send():
        return (await bot.say(ada, "Hello", nonce=ada.id, enforce_nonce=True)).json()["id"]

    first = await send()
    assert await send() == first
    await discord.forget_nonces()
    assert await send() != first
