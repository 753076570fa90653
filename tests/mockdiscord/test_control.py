"""The process, and the control API's own behaviour."""

import asyncio
import signal
import subprocess
import sys
import time
from urllib.parse import urlsplit

import httpx
import pytest

from mockdiscord.client import MockDiscord
from mockdiscord.discord import Discord
from mockdiscord.dms import KEPT_PER_PERSON, NONCE_LIFETIME
from mockdiscord.errors import ControlError
from mockdiscord.oauth import CODE_LIFETIME, ConsentRequest
from mockdiscord.payloads import MessageCreate
from tests.mockdiscord.conftest import mock_process
from tests.mockdiscord.standin import Bot, button, path_of, row


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_despite_an_open_stream(number):
    with mock_process() as (process, url), httpx.stream("GET", f"{url}/_mock/events", trust_env=False):
        assert url.startswith("http://127.0.0.1:")
        process.send_signal(number)
        assert process.wait() == 0


def test_a_taken_port_is_a_clear_error(base_url):
    command = [sys.executable, "-m", "mockdiscord", "--port", str(urlsplit(base_url).port)]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (1, "")
    assert ended.stderr.startswith("Cannot listen on 127.0.0.1")


async def test_without_limits_or_record_it_still_counts():
    with mock_process("--no-rate-limits", "--no-record") as (_, url):
        async with MockDiscord(url) as discord, Bot(url, (await discord.application()).bot_token) as bot:
            ada = await discord.add_user("ada", installed=True)
            assert {(await bot.say(ada, "x")).status_code for _ in range(6)} == {200}
            assert (await discord.records(), await discord.counts()) == ([], {"create_message": 6})


async def test_a_wait_finds_the_oldest_match_present_or_to_come(discord, bot, ada, card):
    await bot.say(ada, "second", components=[row(button("Run"))])
    assert await discord.wait_for_message(ada, button="Run") == card
    assert (await discord.wait_for_message(ada, button="Run", after=card)).content == "second"
    third, _ = await asyncio.gather(discord.wait_for_message(ada, text="ird"), bot.say(ada, "third"))
    assert third.content == "third"


async def test_a_wait_that_runs_out_says_what_was_there(discord, card):
    with pytest.raises(TimeoutError, match="May I"):
        await discord.wait_until_closed(card, timeout=0)


async def test_events_follow_one_persons_messages(discord, bot, ada, person):
    async with discord.events(ada) as events:
        await bot.say(await person(installed=True), "elsewhere")
        sent = await bot.say(ada, "a\u2028b\n\nc")
        await bot.edit(sent, content="d")
        await bot.delete(path_of(sent))
        seen = [await anext(events) for _ in range(3)]
    assert [(event.kind, event.message.content) for event in seen] == [
        ("created", "a\u2028b\n\nc"),
        ("edited", "d"),
        ("deleted", "d"),
    ]


async def test_a_freed_username_can_pass_to_someone_else(discord, ada):
    with pytest.raises(ControlError, match="taken"):
        await discord.add_user(ada.username)
    await discord.update_user(ada, username=f"{ada.username}.old")
    newcomer = await discord.add_user(ada.username)
    assert (await discord.user(ada.username)).id == newcomer.id != ada.id


@pytest.mark.parametrize(
    ("mistake", "problem"),
    [
        (lambda discord: discord.add_user("Not Valid"), "A username is"),
        (lambda discord: discord.add_user("valid", blokced=True), "unknown field `blokced`"),
        (lambda discord: discord.messages("nobody"), "no user 'nobody'"),
        (lambda discord: discord.configure(bot_token="mine"), "cannot be changed"),
        (lambda discord: discord.inject("create_mesage"), "create_mesage"),
        (lambda discord: discord.release(0), "no fault 0"),
        (lambda discord: discord.ping(), "no interactions URL"),
        (lambda discord: discord.ping(url="no-host"), "only at a loopback URL"),
    ],
)
async def test_a_mistake_gets_a_clear_error(discord, mistake, problem):
    with pytest.raises(ControlError, match=problem):
        await mistake(discord)


@pytest.mark.parametrize("headers", [{"Origin": "https://site.example"}, {"Host": "rebound.example"}])
@pytest.mark.parametrize("route", ["POST /_mock/application", "GET /", "POST /oauth2/authorize"])
async def test_other_websites_are_kept_out(base_url, bot, route, headers):
    method, path = route.split()
    assert (await bot.request(method, base_url + path, headers=headers)).status_code == 403


def test_codes_and_nonces_expire(monkeypatch):
    discord, began = Discord(), time.time()
    ada = discord.add_user("ada", {"installed": True})
    code = discord.grants.issue_code(ada.id, ConsentRequest(("identify",), False, None, None, None))
    once = MessageCreate(content="x", nonce="n", enforce_nonce=True)
    first = discord.dms.send(ada, once)
    assert discord.grants.find(code) and discord.dms.send(ada, once) == first
    monkeypatch.setattr(time, "time", lambda: began + 2 * max(CODE_LIFETIME, NONCE_LIFETIME))
    assert not discord.grants.find(code) and discord.dms.send(ada, once).id != first.id


def test_a_long_dm_forgets_its_oldest_messages():
    discord = Discord()
    ada = discord.add_user("ada", {"installed": True})
    sent = [discord.dms.send(ada, MessageCreate(content="x")) for _ in range(KEPT_PER_PERSON + 1)]
    assert discord.dms.of(ada) == sent[1:]
    assert discord.dms.find(ada.id, sent[0].id) is None
