"""The starter config, against stand-ins for the agents."""

import json
import re

import pytest

from parley_cli.errors import Failure
from parley_cli.responder import config, handler, starter

RESTRICTIONS = {
    "claude": "-p --tools Read,Grep,Glob --strict-mcp-config .*--restricted",
    "codex": "exec --sandbox read-only .*--ignore-rules",
    "gemini": "--approval-mode default --policy .*gemini-policy.toml",
    "opencode": "run",
    "llm": "--no-log",
    "ollama": "--hidethinking",
}


@pytest.fixture
def put_on_path(tmp_path, monkeypatch):
    for name in ("PATH", "HOME", "PARLEY_HOME"):
        monkeypatch.setenv(name, str(tmp_path))

    def put(*names):
        for name in names:
            (tmp_path / name).write_text(f'#!/bin/sh\nread -r prompt; echo "{name} $* <$prompt>"\n')
            (tmp_path / name).chmod(0o755)

    return put


@pytest.mark.parametrize("agent", RESTRICTIONS)
async def test_the_first_agent_found_gets_a_config_that_runs(put_on_path, agent):
    put_on_path(*list(RESTRICTIONS)[list(RESTRICTIONS).index(agent) :])
    assert f"starter config for {agent}" in starter.write_if_missing()
    assert config.path().stat().st_mode & 0o777 == 0o600
    assert list(config.load().folder.iterdir()) == []
    draft = await handler.run(config.load(), "hello\n")
    assert re.fullmatch(rf"{agent} .*{RESTRICTIONS[agent]}.* <hello>", draft)


def test_opencode_is_denied_what_it_allows_by_default(put_on_path):
    put_on_path("opencode")
    starter.write_if_missing()
    rules = json.loads(config.load().env["OPENCODE_PERMISSION"])
    assert {rules[tool] for tool in ("*", "edit", "bash", "webfetch")} == {"deny"}


def test_every_key_is_shown_and_works_once_uncommented(put_on_path):
    put_on_path("claude")
    starter.write_if_missing()
    text = re.sub(r"^# (?=\w+ = )", "", config.path().read_text(), flags=re.MULTILINE)
    config.path().write_text(text)
    assert config.load().timeout == 300
    assert set(re.findall(r"^\[?([a-z]+)(?: = |\])", text, re.MULTILINE)) == set(config.Config.__struct_fields__)


def test_a_config_is_never_replaced_even_if_empty_or_a_broken_link(put_on_path):
    put_on_path("claude")
    config.path().symlink_to("dotfiles.toml")
    assert starter.write_if_missing() is None
    config.path().write_text("")
    assert starter.write_if_missing() is None
    assert config.path().is_symlink()
    assert config.path().read_text() == ""


def test_with_no_agent_nothing_is_written(put_on_path):
    with pytest.raises(Failure, match=", ".join(RESTRICTIONS)):
        starter.write_if_missing()
    assert not config.path().exists()


async def test_listen_writes_it_and_says_so(world, computer_of):
    computer = computer_of(bob := await world.person("bob"))
    computer.add_program("codex", "exit 1")
    listening = bob.start("listen")
    await listening.says("Online as")
    assert "Wrote a starter config for codex" in listening.stderr
