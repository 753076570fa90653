"""The mock's responses, checked against Discord's own description of its API."""

import json

import pytest
from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from tests import needs
from tests.mockdiscord_tests.standin import button, modal, path_of, row


@pytest.fixture(scope="module")
def problems():
    document = json.loads(needs.discord_openapi().read_text())
    registry = Registry().with_resource("urn:discord", DRAFT202012.create_resource(document))
    pointers = {
        operation["operationId"]: f"urn:discord#/paths/{path.replace('/', '~1')}/{method}"
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
        if method != "parameters"
    }

    def problems(operation, part, body):
        schema = {"$ref": f"{pointers[operation]}/{part}/content/application~1json/schema"}
        return [error.message for error in Draft202012Validator(schema, registry=registry).iter_errors(body)]

    return problems


async def test_responses_fit_their_schemas(bot, app, person, problems):
    cy = await person(shares_server=True, avatar="0" * 32)
    embed = {"author": {"name": "cy"}, "fields": [{"name": "a", "value": "b"}], "footer": {"text": "c"}}
    sent = await bot.say(cy, "x", components=[row(button("Run"))], embeds=[embed], nonce="n")
    responses = {
        "create_message": sent,
        "get_message": await bot.get(path_of(sent)),
        "update_message": await bot.edit(sent, components=[]),
        "create_dm": await bot.post("/users/@me/channels", json={"recipient_id": cy.id}),
        "get_my_user": await bot.get("/users/@me"),
        "list_my_guilds": await bot.get("/users/@me/guilds"),
        "get_my_application": await bot.get("/applications/@me"),
        "update_my_application": await bot.patch(
            "/applications/@me", json={"interactions_endpoint_url": None}
        ),
    }
    found = {name: problems(name, "responses/200", response.json()) for name, response in responses.items()}
    assert found == {name: [] for name in responses}
    assert problems("create_message", "responses/200", {}) != []


async def test_records_are_named_so_that_they_can_be_validated(discord, app, ada, card, problems):
    app.answer = modal()
    await discord.press(card, "Deny")
    found = [(r.operation, problems(r.operation, "requestBody", r.body)) for r in await discord.records(ada)]
    assert found == [("create_message", []), ("create_interaction_response", [])]
