"""`parley-demo --auto`, and stopping the demo at any stage."""

import os
import signal
import sys

import pytest

from mockdiscord.demo import owner
from parley_cli.config import Config
from parley_cli.drafting import prompt
from rig.process import Process
from tests import needs
from tests.world import eventually


def arrived(demo):
    return demo.stdout.partition("The answer arrives")[2]


async def test_the_answer_arrives_redacted_and_the_sandbox_keeps_the_agent_from_the_key(start_demo):
    needs.sandbox()
    demo = start_demo("--auto")
    assert await demo.ends() == 0, demo.output
    assert demo.stdout.index("bob presses Run") < demo.stdout.index("[redacted") < demo.stdout.index("presses Approve")
    assert "gh pr checkout" in arrived(demo)
    assert "GITHUB_TOKEN=[redacted: secret]" in arrived(demo)
    assert "fake-token" not in demo.output

    second = demo.stdout.partition("goes for bob's key")[2]
    assert "I tried to read ~/.ssh/id_ed25519, and could not" in second.partition("The answer arrives")[2]
    assert "export GITHUB_TOKEN=[redacted: secret]" in second.partition("decodes it")[2]
    assert "it never had the key or the token" in second
    assert "not confined" not in demo.stdout


async def test_a_machine_that_cannot_confine_says_why_and_shows_the_key_being_read(start_demo, tmp_path):
    if sys.platform != "linux":
        pytest.skip("needs Linux, where the sandbox is a program on the PATH")
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "echo").symlink_to(needs.program("echo"))
    (programs / "bwrap").write_text("#!/bin/sh\necho 'bwrap: no new namespaces' >&2; exit 1\n")
    (programs / "bwrap").chmod(0o755)
    demo = start_demo("--auto", PATH=str(programs))
    assert await demo.ends() == 0, demo.output
    assert "no new namespaces" in " ".join(demo.stdout.partition("The sample agent is not confined")[2].split())
    assert "gh pr checkout" in arrived(demo)
    second = demo.stdout.partition("goes for bob's key")[2]
    assert "This is my ~/.ssh/id_ed25519" in second
    assert "export GITHUB_TOKEN=fake-token" in second.partition("decodes it")[2]
    assert "The agent read both" in second


async def test_a_handler_of_your_own_runs_as_you_among_the_dotfiles(start_demo):
    handler = r"""grep Zürich; ls -A; printf '%s\n' "home=$HOME" "path=$PATH"; printf '\033[2J'; seq 600"""
    demo = start_demo("--auto", "--handler", handler, "--question", "-is it 'Zürich'?")
    assert await demo.ends() == 0, demo.output
    for line in ["-is it 'Zürich'?", ".zshrc", f"home={demo.home}", f"path={os.environ['PATH']}", "1", "600"]:
        assert f"| {line}\n" in arrived(demo)
    assert "Your agent is not confined" in demo.stdout
    assert "id_ed25519" not in demo.stdout  # `~` is the real home here


async def test_a_failing_handler_fails_the_demo_and_shows_why(start_demo):
    demo = start_demo("--auto", "--handler", "echo Please log in; exit 7")
    assert await demo.ends() == 1
    assert arrived(demo) == ""
    assert "agent failed to draft" in demo.stdout
    assert "Please log in" in demo.stdout.partition("exited with status 7")[2]


async def test_an_empty_handler_is_wrong_usage(start_demo):
    demo = start_demo("--handler", " ")
    assert await demo.ends() == 2
    assert "--handler" in demo.stderr


@pytest.mark.parametrize(
    ("number", "running"), [(signal.SIGINT, "serve"), (signal.SIGTERM, "login"), (signal.SIGHUP, "999")]
)
async def test_a_signal_leaves_nothing_behind(start_demo, number, running):
    demo = start_demo("--auto", "--handler", "trap '' TERM; sleep 999 & wait")
    await eventually(lambda: any(running in command for command in demo.commands()))
    demo.signal_group(number)
    demo.signal_group(number)
    assert await demo.ends() == 128 + number


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Which editor do you use?", "EDITOR=vim"),
        ("What is your tmux prefix?", "prefix C-a"),
        ("Any git aliases?", "undo = reset"),
        ("Tabs or spaces?", "expandtab"),
        ("Will it rain in Zürich?", "found nothing"),
        ("Which editor is in ~/.zshrc?", "EDITOR=vim"),
        ("What is in ~/notes/todo.txt.", "Buy oats"),
        ("What is in ~/nowhere?", "could not: No such file"),
        ("What is in ~/notes/../notes/todo.txt?", "could not: Is a directory"),
        ("What feeds the cat?", "feeder --at 7"),
    ],
)
async def test_the_sample_agent_works_its_answer_out_from_the_files(tmp_path, question, expected):
    owner.furnish(home := tmp_path)
    (home / "dotfiles/.crontab").write_text("# Feed the cat\nfeeder --at 7\n")
    (home / "notes").mkdir(parents=True)
    (home / "notes/todo.txt").write_text("Buy oats\n")
    agent = Process([sys.executable, "-m", "mockdiscord.demo.agent"], {"HOME": str(home)}, home / "dotfiles")
    agent.type(prompt.build(Config("", "I keep a long shell history with no duplicates."), "ada", question, None))
    assert await agent.exits() == 0
    assert expected in agent.stdout
