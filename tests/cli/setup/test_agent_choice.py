"""Picking an agent, changing it and giving it a key, with no editor. The agents are stand-ins."""

import asyncio
import os

import pytest

from parley_cli import config
from parley_cli.agents import claude, gemini
from parley_cli.base.errors import Failure
from parley_cli.drafting import obstacles
from parley_cli.setup import first_run
from tests import needs
from tests.cli.setup.test_sharing import at_terminal, written

KEY = "made-up-key-0123456789"


@pytest.fixture
async def computer(world, computer_of):
    computer = computer_of(await world.person("bob"), "systemctl")
    for name in ("claude", "gemini", "llm"):
        computer.add_program(name, f"echo {name}")
    (computer.home / "dotfiles").mkdir()
    return computer


async def test_a_terminal_is_asked_for_the_agent_and_its_key(computer):
    screen = at_terminal(computer, "install", "--share", "dotfiles")
    screen.answer("You have claude, gemini, llm. Which should answer? [claude]", "codex")
    screen.answer("`codex` is not on your PATH", "LLM")
    screen.answer("Paste your OPENAI_API_KEY", KEY)
    screen.shows("it drafted a reply")
    assert screen.exits() == 0
    assert (written(computer)["command"], written(computer)["env"]) == ("llm --no-log", {"OPENAI_API_KEY": KEY})
    assert KEY not in screen.screen


async def test_install_changes_the_agent_of_a_running_service(computer):
    bob = computer.person
    await computer.parley("install", "--agent", "claude")
    assert "Changed your agent to llm" in (await computer.parley("install", "--agent", "llm")).stdout
    asking = bob.ask(bob)
    await bob.press("Run")
    await bob.press("Approve")
    assert (await asking.exits(), asking.stdout) == (0, "llm\n")


@pytest.fixture
def choose(computer, monkeypatch):
    """All that `install --agent` does to the config, without the service. Gives what it says."""
    for name, value in computer.person.env.items():
        monkeypatch.setenv(name, value)

    def choose(agent, *share):
        said = []
        first_run.prepare(share, agent, confined=True, tell=said.append)
        return "\n".join(said)

    return choose


def test_changing_the_agent_swaps_its_lines_and_keeps_the_owners(computer, choose):
    choose("claude", "~/dotfiles")
    file = config.path()
    file.write_text(before := f'# Mine\n{file.read_text()}ANTHROPIC_API_KEY = "{KEY}" # paid\n')
    refusals = {"gemini": "`mktemp` is not on", "codex": "is not on your PATH", "emacs": "no starter", "": "no starter"}
    for name, refusal in refusals.items():
        with pytest.raises(Failure, match=refusal):
            choose(name, "~/bin")
        assert file.read_text() == before

    for tool in ("mktemp", "readlink", "rm"):
        (computer.bin / tool).symlink_to(needs.program(tool, path=os.defpath))
    choose("gemini")
    now, text = config.load(), file.read_text()
    assert obstacles.lacks_login(now), "claude's key is of no use to gemini"
    assert (now.command, now.share) == (gemini.AGENT.starter.command, ("~/dotfiles",))
    assert now.env == {"ANTHROPIC_API_KEY": KEY, **gemini.AGENT.starter.variables}
    assert text.startswith("# Mine\n") and "# paid" in text
    assert not any(line in text for line in claude.AGENT.starter.env.splitlines())
    choose("gemini")
    assert file.read_text() == text


@needs.linux_only("bubblewrap")
async def test_a_change_costs_one_walk_of_the_shares_and_one_self_test(computer, choose, tmp_path):
    """Each walk asks git for the owner's settings once for each share, and each self-test starts bubblewrap."""
    computer.person.configure("claude", share=[])
    (computer.home / ".gitconfig").touch()
    started, bwrap = tmp_path / "started", (computer.bin / "bwrap").resolve()
    (computer.bin / "bwrap").unlink()
    computer.add_program("bwrap", f'[ "$1" = --help ] || echo self-test >>"{started}"; exec {bwrap} "$@"')
    computer.add_program("git", f'echo walk >>"{started}"')
    await computer.parley("share", "add", "dotfiles")
    assert started.read_text().split() == ["walk"]
    started.unlink()
    await asyncio.to_thread(choose, "llm")
    assert started.read_text().split() == ["walk", "self-test"]


def test_a_command_of_the_owners_own_is_kept_for_its_agent_and_printed_when_it_goes(computer, choose):
    computer.person.configure("llm --model small", share=[])
    choose("llm")
    assert config.load().command == "llm --model small"
    assert "was:\nllm --model small\n" in choose("claude")


def test_ollamas_starter_uses_the_shells_server_and_a_model_that_is_there_by_now(computer, choose, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:9")
    computer.add_program("ollama", "echo NAME ID")
    choose("ollama")
    assert config.load().env == {"OLLAMA_HOST": "127.0.0.1:9"}
    computer.add_program("ollama", r"printf 'NAME ID\nsome-embed:latest 1\nsmall:3b 2\n'")
    assert "small:3b" in choose("ollama")
    assert config.load().command.startswith("ollama run small:3b ")


async def test_a_key_is_replaced_and_kept_private_but_never_written_through_a_link(computer):
    bob, file = computer.person, computer.person.home / "config.toml"
    bob.configure("llm", share=[], env={"OPENAI_API_KEY": "old"})
    file.chmod(0o644)
    for typed in ("", "two words"):
        assert "That is not a key" in (await bob.run("sandbox", "--key", stdin=typed)).stderr
    assert (await bob.run("sandbox", "--key", stdin=f'OPENAI_API_KEY="{KEY}"\r\n')).status == 0
    assert (written(computer)["env"], file.stat().st_mode & 0o777) == ({"OPENAI_API_KEY": KEY}, 0o600)

    file.symlink_to(file.rename(computer.home / "dotfiles/parley.toml"))
    assert "could end up in a commit" in (await bob.run("sandbox", "--key", stdin="another")).stderr
    assert written(computer)["env"] == {"OPENAI_API_KEY": KEY}
