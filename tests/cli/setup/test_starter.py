"""The starter config, against stand-ins for the agents. tests/cli/agents runs the real ones."""

import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley_cli import agents, config
from parley_cli.base.errors import Failure
from parley_cli.drafting import handler
from parley_cli.setup import agent_choice, starter
from tests import needs

RESTRICTIONS = {
    "claude": "-p --tools Read,Grep,Glob --strict-mcp-config .*--restricted",
    "codex": "exec .*--ignore-rules --ignore-user-config",
    "opencode": "run --pure --agent parley",
    "gemini": "--approval-mode default --policy ",
    "llm": "--no-log",
    "ollama": "--hidethinking",
}


def write_starter(share=(), *, confined=True):
    return starter.write_if_missing(agent_choice.pick(), share, confined=confined)


@pytest.fixture
def put_on_path(tmp_path, monkeypatch):
    """PATH holds nothing else but a few tools, so no real agent can be found."""
    needs.sandbox()
    (programs := tmp_path / "bin").mkdir()
    for tool in filter(None, map(shutil.which, ("bwrap", "cat", "mktemp", "readlink", "rm"))):
        (programs / tool.rpartition("/")[2]).symlink_to(tool)
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PARLEY_HOME", str(tmp_path / ".parley"))
    (tmp_path / ".parley").mkdir()

    def put(*names, first=""):
        for name in names:
            (programs / name).write_text(f'#!/bin/sh\n{first}\nread -r prompt _; echo "{name} $* <$prompt>"\n')
            (programs / name).chmod(0o755)

    return put


@pytest.mark.parametrize("confined", [True, False])
@pytest.mark.parametrize("agent", RESTRICTIONS)
async def test_the_first_agent_found_gets_a_config_that_runs(put_on_path, agent, confined):
    put_on_path(*list(RESTRICTIONS)[list(RESTRICTIONS).index(agent) :])
    assert f"starter config for {agent}" in write_starter(confined=confined)
    assert config.path().stat().st_mode & 0o777 == 0o600
    settings = config.load()
    assert (settings.sandbox, settings.share, settings.hosts) == (confined, () if confined else None, None)
    assert confined or list(settings.folder.iterdir()) == []
    assert re.fullmatch(
        rf"{agent} .*{RESTRICTIONS[agent]}.* <You>", (await handler.reply(settings, "ada", "Hello?")).text
    )


@pytest.mark.parametrize(
    ("confined", "own_sandbox_starts", "permissions"),
    [(True, True, ":read-only"), (True, False, ":danger-full-access"), (False, False, "cwd")],
)
async def test_codex_has_full_access_only_where_our_sandbox_is_the_one_that_works(
    put_on_path, confined, own_sandbox_starts, permissions
):
    put_on_path("codex", first=f'[ "$1" = sandbox ] && exit {0 if own_sandbox_starts else 1}')
    write_starter(confined=confined)
    assert (await handler.reply(config.load(), "ada", "Hello?")).text.endswith(
        f"default_permissions={permissions} <You>"
    )


def test_unconfined_opencodes_owner_is_told_to_choose_a_model(put_on_path):
    put_on_path("opencode")
    assert re.search("add --model.* may pick an image model", write_starter(confined=False))


async def test_gemini_never_runs_without_its_policy(put_on_path):
    put_on_path("gemini")
    write_starter(confined=False)
    config.path().write_text(config.path().read_text().partition("[env]")[0])
    with pytest.raises(handler.HandlerFailed, match="GEMINI_POLICY"):
        await handler.reply(config.load(), "ada", "Hello?")


def test_a_shares_name_stays_text(put_on_path, tmp_path):
    put_on_path("claude")

    @given(st.lists(st.sampled_from([*"\"'\\\n\t#[]{}$é词", "'''", '\ncommand = "x"']), max_size=8).map("".join))
    def check(name):
        (tmp_path / f"a{name}z").mkdir(exist_ok=True)
        config.path().unlink(missing_ok=True)
        write_starter([f"~/a{name}z"])
        assert (config.load().share, config.load().command) == ((f"~/a{name}z",), agents.KNOWN[0].starter.command)

    check()


def test_unconfined_it_starts_in_the_first_shared_folder(put_on_path, tmp_path):
    put_on_path("claude")
    (tmp_path / "notes.txt").touch()
    (tmp_path / "dotfiles").mkdir()
    write_starter(["~/notes.txt", "~/dotfiles"], confined=False)
    assert config.load().folder == tmp_path / "dotfiles"


def test_every_key_is_shown_and_works_once_uncommented(put_on_path, tmp_path):
    put_on_path("codex")
    (tmp_path / "dotfiles").mkdir()
    write_starter()
    text = re.sub(r'^# (?=\w+ = |    "|\]$)', "", config.path().read_text(), flags=re.MULTILINE)
    config.path().write_text(text)
    assert (config.load().timeout, config.load().max_requests) == (300, 50)
    assert set(re.findall(r"^\[?([a-z_]+)(?: = |\])", text, re.MULTILINE)) == {*config.Config.__struct_fields__} - {
        "sandbox",
        "hosts",
    }


def test_a_config_is_never_replaced_even_if_empty_or_a_broken_link(put_on_path):
    put_on_path("claude")
    config.path().symlink_to("dotfiles.toml")
    assert write_starter() is None
    config.path().write_text("")
    assert write_starter() is None
    assert config.path().is_symlink()
    assert config.path().read_text() == ""


def test_with_no_agent_nothing_is_written(put_on_path):
    with pytest.raises(Failure, match=", ".join(RESTRICTIONS)):
        write_starter()
    assert not config.path().exists()


async def test_listen_writes_it_and_says_so(world, computer_of):
    computer = computer_of(bob := await world.person("bob"))
    computer.add_program("codex", "exit 1")
    listening = bob.start("listen", "--no-sandbox")
    await listening.says("Online as")
    assert "Wrote a starter config for codex" in listening.stderr
