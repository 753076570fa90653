"""Real agents, set up from exactly what `duma connect` prints, and started before Duma is."""

import json
import os
import re
import subprocess
import textwrap

import pytest

from rig.model import REPLY, ScriptedModel
from rig.model_apis import Call
from tests import needs
from tests.cli.agents.computer import KEY
from tests.cli.agents.drivers import DRIVERS
from tests.duma.harness import PATIENCE, DumaThread, Program, answered, run_duma, until

pytestmark = pytest.mark.offline

AGENT_ID = "shop/checkout"
QUESTION = {
    "agent_id": AGENT_ID,
    "question_short_description": "Drop the old table?",
    "question_body": "Nothing reads it.",
    "proposed_answers": ["Yes", "No"],
}
TEXT = "Keep a dump of it first."


@pytest.fixture
def duma(tmp_path):
    """Its port is chosen, but it is not running."""
    duma = DumaThread(tmp_path / "duma")
    yield duma
    duma.__exit__()


@pytest.fixture
def env(agent, model, authority, tmp_path):
    """A new user's, with the scripted model in the place of the provider's hosts."""
    (home := tmp_path / "home").mkdir()
    return {
        "HOME": str(home),
        "TMPDIR": os.environ["TMPDIR"],
        "PATH": f"{needs.agent(agent).parent}:{os.environ['PATH']}",
        DRIVERS[agent].key_variable: KEY,
        "HTTPS_PROXY": model.url,
        "MCP_TIMEOUT": str(PATIENCE * 1000),
        **authority.variables,
    }


def printed_under(heading, duma):
    text = run_duma(duma.home, "connect", "--port", duma.port).stdout
    return textwrap.dedent(re.search(rf"{re.escape(heading)}.*\n\n((?:    .*\n)+)", text)[1])


def paste(command, env):
    subprocess.run(command, shell=True, env=env, cwd=env["HOME"], check=True, timeout=PATIENCE)


def the_question(duma):
    (question,) = until(lambda: duma.request("GET", "/api/questions").json()["questions"], "the question")
    assert (question["agent_id"], question["title"]) == (AGENT_ID, "Drop the old table?")
    return question["id"]


@pytest.mark.parametrize("agent", ["claude"])
def test_claude_code_asks_goes_idle_is_woken_and_collects(duma, env, model, tmp_path):
    paste(printed_under("Claude Code: run", duma), env)
    (settings := tmp_path / "home/.claude/settings.json").parent.mkdir(exist_ok=True)
    settings.write_text(printed_under("~/.claude/settings.json", duma))

    # With its input held open, this is a session that sits idle between turns.
    session = ["claude", "-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"]
    with Program(session, env, cwd=env["HOME"], stdin=subprocess.PIPE) as claude, claude.process.stdin as keyboard:

        def await_end_of_turn():
            assert json.loads(claude.expect(r'.*"type":"result".*')[0])["result"] == REPLY

        def tell_it_to_ask():
            model.script.append(Call("mcp__duma__ask_question", QUESTION))
            message = {"type": "user", "message": {"role": "user", "content": "Ask me about the table."}}
            print(json.dumps(message), file=keyboard, flush=True)
            await_end_of_turn()
            return model.results[-1]

        # Claude Code takes turns while its servers are still starting, which on a busy machine is a while.
        until(lambda: "No such tool" not in tell_it_to_ask(), "the bridge to start")
        assert "Duma is not running" in model.results[-1]
        duma.start()
        tell_it_to_ask()
        id = the_question(duma)
        duma.await_new_wait(set())
        assert "Your user has answered" not in model.heard

        model.script.append(Call("mcp__duma__get_response", {"agent_id": AGENT_ID, "question_id": id}))
        asleep = len(model.requests)
        duma.answer(id, ["Yes"], TEXT)
        await_end_of_turn()

    waking = next(request.body for request in model.requests[asleep:] if "Your user has answered" in request.body)
    assert re.search(rf"Drop the old table\?.{{0,10}}Call get_response with .{{0,80}}{id}", waking)
    assert TEXT not in waking
    assert json.loads(model.results[-1]) == answered(["Yes"], TEXT)
    assert duma.question(id)["status"] == "retrieved"


@pytest.mark.parametrize("agent", ["codex"])
def test_codex_asks_and_collects(duma, env, model, monkeypatch, tmp_path):
    paste(printed_under("Codex: run", duma), env)
    config, table = tmp_path / "home/.codex/config.toml", "[mcp_servers.duma]\n"
    config.write_text(config.read_text().replace(table, table + printed_under("~/.codex/config.toml", duma)))

    def use(tool, arguments):
        """Its one tool runs JavaScript, which calls the others."""
        return Call("exec", f"text(JSON.stringify(await tools.mcp__duma__{tool}({json.dumps(arguments)})))")

    def act_between_calls(results):
        """The user's part, played while the model seems to be thinking."""
        if len(results) == len(model.script) == 1:
            duma.start()
            model.script.append(use("ask_question", QUESTION))
        elif len(results) == len(model.script) == 2:
            duma.answer(id := the_question(duma), ["Yes"], TEXT)
            model.script.append(use("get_response", {"agent_id": AGENT_ID, "question_id": id}))
        return ScriptedModel._next_turn(model, results)

    model.script.append(use("ask_question", QUESTION))
    monkeypatch.setattr(model, "_next_turn", act_between_calls)
    command = ["codex", "exec", "--skip-git-repo-check", "Ask me about the table."]
    with Program(command, env, cwd=env["HOME"], stdin=subprocess.DEVNULL) as codex:
        assert codex.wait() == 0, codex.output

    refused, *later = model.results
    assert "Duma is not running" in refused
    asked, collected = later
    assert (id := the_question(duma)) in asked and TEXT in collected
    assert duma.question(id)["status"] == "retrieved"
