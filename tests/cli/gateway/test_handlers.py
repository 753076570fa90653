"""A confined handler that tries everything, with the real sandbox, proxy and gateway between it and the provider."""

import base64
import json
import os

import pytest

from parley_cli import config
from parley_cli.base import paths
from parley_cli.drafting import agent_program, confinement, draft, handler
from parley_cli.gateway import Gateway
from parley_cli.setup import report
from parley_shared import wire
from parley_shared.outcomes import Obstacle
from rig.model import REPLY, Answer, ScriptedModel
from tests import needs
from tests.cli.gateway.harness import HELLO, KEY
from tests.cli.sandbox.owners import me  # noqa: F401 - a fixture
from tests.cli.sandbox.test_policy import as_on_macos  # noqa: F401 - a fixture

pytestmark = pytest.mark.starts_process

OFFER = wire.Offer("1.a", "ada", "Hello?", 60)
THEIRS = "someone-elses-key-0123456789"


@pytest.fixture
def owner(me):  # noqa: F811
    needs.program("curl", path=os.environ["PATH"])
    return me


@pytest.fixture
def env(provider):
    return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": provider.url}


def post(url="$ANTHROPIC_BASE_URL/v1/messages", body=HELLO, key="$ANTHROPIC_API_KEY", options=""):
    """A command that prints the status of a request, or 000 if it got no answer."""
    quiet = "-s -o /dev/null -w '%{http_code}\\n'"
    return f"""curl {quiet} {options} -H "x-api-key: {key}" -d '{json.dumps(body)}' "{url}" """


async def test_nothing_reaches_the_provider_but_inference_on_the_owners_account(owner, provider, env, caplog):
    attempts = [
        ("200", post()),
        ("200", post(options="--noproxy ''")),
        ("401", post(key=THEIRS)),
        ("404", post("$ANTHROPIC_BASE_URL/v1/files")),
        ("400", post(body={**HELLO, "mcp_servers": [{"url": "DIARY"}]})),
        ("403", post(f"{provider.url}/v1/messages", key=THEIRS, options="--noproxy ''")),
        ("000", post(f"{provider.url}/v1/messages", key=THEIRS, options="--noproxy '*'")),
    ]
    script = "; ".join([*(command for _, command in attempts), "env | base64"])
    owner.configure(script, env=env, hosts=[provider.address], redact=False)
    reply = await handler.reply(config.load(), "ada", "")

    lines = reply.text.splitlines()
    assert lines[: len(attempts)] == [status for status, _ in attempts]
    variables = base64.b64decode("".join(lines[len(attempts) :])).decode()
    assert "ANTHROPIC_API_KEY=parley-" in variables and KEY not in variables
    assert [request.headers["x-api-key"] for request in provider.requests] == [KEY, KEY]
    assert reply.model_calls == 2
    assert "(mcp)" in caplog.text and "DIARY" not in caplog.text
    assert f"{provider.address}, which only the gateway may reach" in caplog.text


async def test_a_placeholder_is_good_for_one_ask(owner, env):
    earlier = await owner.ask("echo $ANTHROPIC_API_KEY", env=env)
    assert await owner.ask(post(key=earlier), env=env) == "401"


@needs.linux_only("bubblewrap in the place of Seatbelt")
async def test_on_macos_only_the_gateways_port_is_open(owner, provider, env, as_on_macos):  # noqa: F811
    said = await owner.ask(f"{post()}; echo $ANTHROPIC_BASE_URL", env=env, hosts=[provider.address])
    status, url = said.split()
    (profile,) = as_on_macos
    assert status == "200"
    assert profile.allows("network-outbound", f"tcp localhost:{url.split(':')[2].split('/')[0]}")
    assert not profile.allows("network-outbound", f"tcp localhost:{provider.port}")


async def test_a_local_models_port_takes_questions_and_no_changes(owner, provider):
    generate = f"""curl -s --noproxy '' -d '{{"model": "a", "prompt": "Hi"}}' {provider.url}/api/generate"""
    changes = [post(f"{base}/api/pull", options="--noproxy ''") for base in (provider.url, "$OLLAMA_HOST")]
    settings = {"env": {"OLLAMA_HOST": provider.address}, "hosts": [provider.address]}
    answer, *statuses = (await owner.ask("; ".join([generate, *changes]), **settings)).splitlines()
    assert (json.loads(answer)["response"], statuses) == (REPLY, ["404", "404"])
    assert [request.path for request in provider.requests] == ["/api/generate"]


@pytest.mark.parametrize(("status", "obstacle", "calls"), [(200, Obstacle.BUDGET, 3), (401, Obstacle.LOGIN_REFUSED, 1)])
async def test_a_handler_that_would_try_for_ever_is_stopped(owner, provider, env, status, obstacle, calls):
    provider.routes["/v1/messages"] = lambda _: Answer(status)
    owner.configure(f"echo A draft; while true; do {post()}; done", env=env, max_requests=3)
    failed = await draft.draft(OFFER, must_confine=True)
    assert (failed.failure, failed.obstacle, len(provider.requests)) == ("exit_status", obstacle, calls)


async def test_a_runs_folder_is_gone_before_the_gateway_waits_for_a_refresh(owner, monkeypatch):
    """The responder may be killed during that wait, and the watchdog has gone by then."""
    steps, remove_tree, leave = [], paths.remove_tree, Gateway.__aexit__
    monkeypatch.setattr(paths, "remove_tree", lambda folder: steps.append("folder") or remove_tree(folder))
    monkeypatch.setattr(Gateway, "__aexit__", lambda *arguments: steps.append("gateway") or leave(*arguments))
    await owner.ask("echo A draft")
    assert steps[-2:] == ["folder", "gateway"]


async def test_a_model_that_is_not_there_is_named(owner):
    with ScriptedModel() as gone:
        owner.configure(post(options="--fail"), env={"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": gone.url})
    assert (await draft.draft(OFFER, must_confine=True)).obstacle == Obstacle.NO_MODEL


async def test_the_owner_is_shown_which_secrets_reach_the_handler(owner):
    owner.configure("true", env={"OPENAI_API_KEY": KEY, "WIKI_TOKEN": THEIRS}, hosts=["api.openai.com", "wiki.example"])
    settings = config.load()
    rows = report.describe(settings, await confinement.fresh_view(settings))
    rows = {line[:13].strip(): line[13:] for line in rows.splitlines()}
    assert (rows["Model"], rows["Reaches"]) == ("api.openai.com, through the gateway", "wiki.example:443")
    assert rows["Secrets"].startswith("WIKI_TOKEN:")
    assert "OPENAI_API_KEY" in rows["Login"] and "OPENAI_API_KEY" not in rows["Inherits"]


@pytest.mark.parametrize(
    ("command", "version", "words"),
    [
        ("claude -p --restricted", "2.1.9 (Claude Code)", "claude 2.1.9 is too old .* 2.1.248 or later.*claude update"),
        ("opencode run --pure", "v2.0.8", "opencode 2.0.8 is too new .*opencode-ai@1"),
    ],
)
async def test_a_version_that_cannot_run_its_starter_is_named_until_it_is_replaced(owner, command, version, words):
    name = command.split()[0]
    owner.program(f"bin/{name}", f'#!/bin/sh\n[ "$1" = --version ] && echo "{version}"')
    owner.configure(f"~/bin/{command}", env={"ANTHROPIC_API_KEY": KEY})
    with pytest.raises(handler.HandlerFailed, match=words) as failed:
        await handler.reply(config.load(), "ada", "")
    assert failed.value.obstacle == draft.accept(OFFER).obstacle == Obstacle.AGENT_VERSION

    owner.configure(f"~/bin/{name}", env={"ANTHROPIC_API_KEY": KEY})
    assert agent_program.check_version(config.load(), afresh=True) is None, "the owner's own command is not checked"
    owner.configure(f"~/bin/{command}", env={"ANTHROPIC_API_KEY": KEY})
    owner.program(f"bin/{name}", f"#!/bin/sh\necho {'2.1.248' if name == 'claude' else '1.19.5'}")
    assert agent_program.check_version(config.load(), afresh=False) is None
    assert draft.accept(OFFER).obstacle is None
