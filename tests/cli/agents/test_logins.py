"""What Parley does around a login, with shell scripts standing in for the agents."""

import os
import re
import subprocess
import sys

import pytest
import tomli_w

from parley_cli import config
from parley_cli.base.errors import Failure
from parley_cli.drafting import handler
from parley_cli.setup import login_command
from tests import needs
from tests.terminal import sandbox_login

TOKEN = "sk-ant-oat01-" + "made-up_" * 11


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Configures a script with an agent's name, and gives the folder of its login."""
    needs.sandbox()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PARLEY_HOME", str(tmp_path / ".parley"))
    (tmp_path / ".parley").mkdir()

    def configure(name, script, **settings):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
        config.path().write_text(tomli_w.dumps({"command": f"~/{name} draft", "share": [], **settings}))
        return tmp_path / ".parley/logins" / name

    return configure


def test_only_the_login_is_kept_and_the_everyday_one_is_out_of_its_sight(stand_in, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "everyday"))
    monkeypatch.setenv("CODEX_ACCESS_TOKEN", "everyday")
    script = 'cd "$CODEX_HOME"; echo "{\\"OPENAI_API_KEY\\": \\"new$CODEX_ACCESS_TOKEN\\"}" > auth.json; '
    script += 'touch log; echo "state: $PWD"'
    kept = stand_in("codex", script)
    with sandbox_login() as terminal:
        assert terminal.exits() == 0
        assert not os.path.exists(terminal.shows(r"state: (\S+)")[1])  # noqa: PTH110
    assert {file.name: file.read_text() for file in kept.iterdir()} == {"auth.json": '{"OPENAI_API_KEY": "new"}\n'}
    assert {path.stat().st_mode & 0o077 for path in (kept.parent, kept, kept / "auth.json")} == {0}


@pytest.mark.parametrize(
    ("name", "script", "prompt", "keys", "message"),
    [
        ("codex", 'echo new > "$CODEX_HOME/auth.json"; exit 3', "", "", "ended with status 3"),
        ("codex", "true", "", "", "ended without a login"),
        ("codex", "echo Waiting; read _", "Waiting", "\x03", "was cancelled"),
        ("claude", "true", "Enter twice", "\x03", "was cancelled"),
        ("claude", "true", "Enter twice", "\r", "ended without a login"),
        ("claude", "true", "Enter twice", "my password\r\r", "not the token"),
    ],
)
def test_a_login_that_fails_leaves_the_older_one(stand_in, name, script, prompt, keys, message):
    older = stand_in(name, script) / ("token" if name == "claude" else "auth.json")
    older.parent.mkdir(parents=True)
    older.write_text("older")
    with sandbox_login() as terminal:
        terminal.shows(prompt)
        terminal.type(keys)
        assert terminal.exits() == 1
        assert message in terminal.screen
    assert older.read_text() == "older"


async def test_a_token_pasted_in_pieces_is_whole_unseen_and_out_of_a_handlers_reach(stand_in):
    kept = stand_in("claude", 'echo "<$CLAUDE_CODE_OAUTH_TOKEN>"; ls ~/.parley/logins 2>/dev/null; true')
    with sandbox_login() as terminal:
        terminal.shows("Enter twice")
        terminal.type(f" {TOKEN[:70]} \r {TOKEN[70:]}\r\r")
        assert terminal.exits() == 0
        assert "made-up" not in terminal.screen
    assert (kept / "token").read_text() == TOKEN
    assert re.fullmatch(r"<parley-\w+>", (await handler.reply(config.load(), "ada", "")).text)


def test_a_kind_of_login_that_cannot_be_served_is_named_as_it_is_made(stand_in):
    script = """cd "$XDG_DATA_HOME"; mkdir opencode; echo '{"other": {"type": "oauth"}}' > opencode/auth.json"""
    stand_in("opencode", script)
    with sandbox_login() as terminal:
        assert terminal.exits() == 1
        assert "put its key under [env]" in terminal.screen


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (config.Config("my-agent", share=()), r"only claude, codex, opencode, gemini, llm\. .*\[env\]"),
        (config.Config("ollama run llama3.2", share=()), "needs no login"),
    ],
)
def test_where_there_is_no_login_to_make(settings, message):
    with pytest.raises(Failure, match=message):
        login_command.log_in(settings)


def test_with_no_terminal_it_names_the_other_way(stand_in):
    stand_in("codex", "exit 0")
    command = [sys.executable, "-m", "parley_cli", "sandbox", "--login"]
    run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert run.returncode == 1
    assert "needs a terminal" in run.stderr
    assert "CODEX_API_KEY to `parley sandbox --key`" in run.stderr
