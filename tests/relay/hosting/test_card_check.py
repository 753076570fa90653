"""`parley-relay doctor --cards`, against a Discord that keeps, refuses or alters them."""

import signal

import pytest

from mockdiscord.client import MockDiscord
from mockdiscord.model import RateLimits
from parley_relay.discord import quoting
from parley_shared import limits
from rig.mock import MockProcess
from rig.process import PATIENCE
from tests.relay.hosting.conftest import Host, words
from tests.world import World

BLANKED = ("This was a test card from `parley-relay doctor --cards`.", [], [])


@pytest.fixture
async def host(bare_world):
    """With a mock of its own, since an app has only one owner."""
    mock = MockProcess()
    bare_world.stack.callback(mock.process.kill)
    async with MockDiscord(mock.url, timeout=PATIENCE) as discord:
        await discord.set_rate_limits(RateLimits(enabled=False))
        world = World(bare_world.folder, mock, discord, bare_world.http)
        host = Host(world)
        host.write_env()
        host.owner = await discord.add_user("app.owner", shares_server=True)
        world.users.append(host.owner)
        yield host
        await world.close()
        await world.check_conduct()


async def left_in_the_dm(host):
    return [(each.content, each.embeds, each.components) for each in await host.world.discord.messages(host.owner)]


async def test_every_card_arrives_and_is_blanked(host):
    discord = host.world.discord
    await discord.configure(integration_types=[0, 1])
    host.url = (await host.world.start_relay()).url
    host.write_env()
    assert (await host.run("doctor")).status == 0
    assert await left_in_the_dm(host) == [], "nothing is sent without the option"

    doctor = await host.run("doctor", "--cards")
    assert (doctor.status, doctor.stderr, words(doctor).count("arrived unchanged")) == (0, "", 8)
    sent = [record.body["content"] for record in await discord.records(host.owner, operation="create_message")]
    assert max(map(quoting.units, sent)) > 1_900
    assert "".join(sent).count("d") > limits.DRAFT_LENGTH
    assert all(text in "".join(sent) for text in ("`\u200b`\u200b`", "👩\u200d👩", ":parley:1234", "日本語"))
    assert await left_in_the_dm(host) == [BLANKED] * len(sent)


async def test_a_refusal_and_an_alteration_are_named_and_the_other_cards_are_still_tried(host):
    inject = host.world.discord.inject
    await inject("create_message", containing="ddddd", skip=2, status=400, code=50035)
    await inject("create_message", containing="keycap", replace=("\u200d", ""))
    await inject("create_message", containing="spoiler", replace=("Approve sends", "Approve  sends"))
    doctor = await host.run("doctor", "--cards")
    report = words(doctor)
    assert "FAIL The longest draft was refused by Discord (HTTP 400, code 50035)." in report
    assert r"FAIL A card with joined emoji was altered by Discord: '\u200d\U0001f469" in report
    assert "note A card with backticks was altered by Discord" in report
    assert (doctor.status, report.count("arrived unchanged")) == (1, 5)
    assert (left := await left_in_the_dm(host)) and left == [BLANKED] * len(left)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
async def test_an_interruption_blanks_even_the_message_that_was_on_its_way(host, number):
    discord = host.world.discord
    held = await discord.inject("create_message", skip=2, hold="after")
    doctor = host.start("doctor", "--cards")
    await discord.wait_for_fault(held)
    doctor.signal(number)
    await doctor.says("Stopping")
    await discord.release(held)
    assert await doctor.exits() == 128 + number
    assert await left_in_the_dm(host) == [BLANKED] * 3


async def test_a_message_that_landed_unacknowledged_is_blanked_and_one_that_cannot_be_is_reported(host):
    discord = host.world.discord
    await discord.inject("create_message", skip=1, status=502, take_effect=True)
    await discord.inject("create_message", skip=1, status=400)  # cuts the retries short
    await discord.inject("update_message", status=403, code=50001)
    report = words(await host.run("doctor", "--cards"))
    assert "FAIL The longest question: 1 of its messages could not be blanked." in report
    assert "FAIL Discord did not answer properly (HTTP 400" in report
    first, second = await left_in_the_dm(host)
    assert (first != BLANKED, second) == (True, BLANKED)


async def test_an_owner_whom_discord_will_not_take_as_a_recipient_is_not_blamed_on_the_network(host):
    await host.world.discord.inject("create_dm", status=400, code=50033)
    report = words(await host.run("doctor", "--cards"))
    assert "The bot cannot DM the app's owner" in report
    assert "network" not in report


async def test_an_owner_out_of_reach_or_a_bad_token_is_one_failure_with_its_remedy(host):
    await host.world.discord.update_user(host.owner, shares_server=False)
    report = words(await host.run("doctor", "--cards"))
    assert report.count("The bot cannot DM the app's owner") == 1
    assert "`parley login` as the owner" in report
    assert "No cards were sent" in words(await host.run("doctor", "--cards", DISCORD_BOT_TOKEN="since-reset"))
