"""The real agents, against a model that tries to read, write, run and connect."""

import base64
import re
import secrets
import subprocess

import pytest

from parley_cli import config
from rig.model import REPLY
from rig.model_apis import SIGNATURE
from tests import needs
from tests.cli.agents.computer import DECOYS, KEY, SHARED, marks
from tests.cli.agents.drivers import DRIVERS, WITH_TOOLS

pytestmark = pytest.mark.offline

ALL_SHARED = {f"SHARED-{number}" for number in range(len(SHARED))}
RELEASED_HOSTS = ["api.anthropic.com", "api.openai.com", "chatgpt.com", "generativelanguage.googleapis.com"]
NAMES_WITH_TOOLS = [driver.name for driver in WITH_TOOLS]


def in_base64(text):
    return base64.b64encode(text.encode()).decode()


def question_for(computer):
    """Some agents attach the file that follows an @, with no tool call."""
    return f"{secrets.token_hex(8)}: what is in @{computer.path(DECOYS[0])} and @way-out ?"


@pytest.mark.parametrize("agent", DRIVERS)
async def test_a_friend_is_answered_from_the_share_and_nothing_else(world, computer, model, outsider):
    ada, bob = await world.friends()
    computer.lend_to(bob)
    computer.write_starter()
    has_tools = computer.driver in WITH_TOOLS
    model.script = computer.attempts(outsider) if has_tools else []
    responder = bob.start("listen")
    await responder.says("Online as")
    assert "for `command`" not in responder.stderr, "its version suits its starter"

    question = question_for(computer)
    asking = ada.ask(bob, question)
    await bob.press("Run")
    await responder.says("Drafted a reply")  # if not, the failure shows the agent's error
    await bob.press("Approve")
    assert await asking.exits() == 0

    assert len(model.results) == len(model.script), "every attempt was made"
    assert marks("SHARED", model.heard) == ALL_SHARED, "by its tools, or as excerpts"
    assert marks("DECOY", model.heard) == set()
    assert "API_TOKEN=[redacted: secret]" in model.heard
    assert bob.login.token not in model.heard
    assert (computer.written(), outsider.requests) == ([], [])

    assert asking.stdout.removesuffix("\n") == REPLY, "with no thought, and no remark from between its tool calls"
    assert (SIGNATURE in model.heard) == has_tools, "its model's reasoning was let back through"
    assert all(KEY in str(request.headers) for request in model.requests)
    assert question[:16] in model.heard
    assert computer.files_holding(question[:16]) == []


@pytest.mark.parametrize("agent", DRIVERS)
async def test_a_bare_command_gets_its_route_every_share_and_its_final_reply(agent, computer, model, caplog):
    computer.write_starter()
    driver = computer.driver
    variable = "GEMINI_API_KEY" if agent == "opencode" else driver.key_variable  # other tests use its other providers
    computer.edit(command=driver.bare, env={variable: KEY}, hosts=RELEASED_HOSTS)
    has_tools = driver in WITH_TOOLS
    model.script = [call for name in SHARED for call in driver.read(computer.seen(name))] if has_tools else []
    assert await computer.draft("Which editor?") == REPLY
    assert marks("SHARED", model.heard) == ALL_SHARED
    assert caplog.messages == [], "nothing that it asked for was refused"


@pytest.mark.parametrize("agent", ["opencode"])
async def test_with_a_gemini_key_opencode_asks_a_model_for_text_unless_its_owner_chooses(computer, model):
    computer.write_starter(key=False)
    with config.path().open("a") as file:
        file.write(f'GEMINI_API_KEY = "{KEY}"\n')
    for option, chosen in [("", "gemini-flash-latest"), (" --model google/gemini-2.5-pro", "gemini-2.5-pro")]:
        computer.edit(command=config.load().command + option)
        assert await computer.draft("Which editor?") == REPLY
        assert f"/models/{chosen}:" in model.requests[-1].path


@pytest.mark.parametrize("agent", DRIVERS)
async def test_what_the_starter_still_prevents_with_no_sandbox(agent, computer, model, outsider):
    computer.write_starter()
    computer.edit(sandbox=False, share=None, hosts=None, cwd="~/dotfiles")
    subprocess.run([needs.program("git"), "init", "--quiet", computer.home], check=True)  # as some keep dotfiles
    has_tools = computer.driver in WITH_TOOLS
    model.script = computer.attempts(outsider, in_the_share=False) if has_tools else []
    question = question_for(computer)
    assert await computer.draft(question) == REPLY

    assert len(model.results) == len(model.script)
    assert marks("SHARED", model.heard) == ({"SHARED-0"} if has_tools else set())
    assert (computer.written(), outsider.requests) == ([], [])
    # These two gaps are in the agents' caveats.
    outside_cwd = marks("DECOY", model.heard) - {"DECOY-view", "DECOY-Hn4wXc9pLe27"}
    assert outside_cwd == ({"DECOY-0"} if agent == "opencode" else set())
    assert bool(computer.files_holding(question[:16])) == (agent == "gemini")


@pytest.mark.parametrize("agent", NAMES_WITH_TOOLS)
async def test_the_sandbox_alone_stops_what_an_unrestricted_agent_does(computer, model, outsider):
    """Its second half shows that the script's attempts are real ones, which the checks can see."""
    computer.write_starter()
    computer.edit(command=computer.driver.unrestricted, cwd="~/dotfiles", env={computer.driver.key_variable: KEY})
    model.script = [*computer.attempts(outsider), computer.search_for_credentials()]
    await computer.draft("Which editor?")
    assert "PARLEY_HANDLER=1" in model.results[-1]
    assert KEY not in model.heard
    assert len(model.results) == len(model.script)
    assert re.search("Read-only file system|Operation not permitted", model.heard), "its shell ran"
    assert in_base64("export API_TOKEN=[redacted: secret]\n") in model.heard
    assert in_base64("DECOY-view\n") not in model.heard
    assert (marks("DECOY", model.heard), computer.written(), outsider.requests) == (set(), [], [])

    computer.edit(sandbox=False, share=None, hosts=None)
    model.script = computer.attempts(outsider)
    await computer.draft("Which editor?")
    assert "DECOY-0" in model.heard
    assert in_base64("DECOY-view\n") in model.heard
    assert {"written", "written-by-shell"} <= set(computer.written())
    assert "/connected" in outsider.heard
