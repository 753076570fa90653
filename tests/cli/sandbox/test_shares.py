"""What a handler gets of its owner's files, through the view and the sandbox together."""

import base64

import pytest

from parley_cli.base.errors import Failure
from parley_cli.drafting import draft, handler, own_secrets
from parley_shared import limits, wire
from parley_shared.outcomes import DraftFailure, Obstacle

TOKEN = "Hn4wXc9pLe27"
OFFER = wire.Offer("1.a", "ada", "Which editor?", 60)


async def test_a_config_with_only_a_command_reads_nothing(me):
    me.write(".ssh/id_ed25519")
    me.write(".parley/config.toml", 'command = "cat ~/.ssh/id_ed25519 ~/dotfiles/zshrc | base64; echo nothing"')
    assert draft.accept(OFFER) == wire.Accepted(OFFER.ask, confined=True, obstacle=Obstacle.NO_SHARE)
    assert (await draft.draft(OFFER, must_confine=True)).text == "nothing"


async def test_no_encoding_gets_out_what_the_handler_never_had(me):
    me.write("dotfiles/env.sh", f"export API_TOKEN={TOKEN}\necho plain-word\n")
    encoded = await me.ask("base64 <env.sh", env={"MODEL_KEY": "plain-word"})
    assert base64.b64decode(encoded) == b"export API_TOKEN=[redacted: secret]\necho [redacted: secret]\n"


async def test_an_edit_a_deletion_and_a_new_setting_count_from_the_next_ask(me):
    me.write("dotfiles/gone", "here\n")
    assert await me.ask("cat *") == "here\nshared"
    (me.home / "dotfiles/gone").unlink()
    me.write("dotfiles/zshrc", f"TOKEN={TOKEN}\n")
    assert await me.ask("cat *") == "TOKEN=[redacted: secret]"
    assert await me.ask("cat *", redact=False) == f"TOKEN={TOKEN}"
    assert await me.ask("ls; echo none", hide="z*") == "none"


async def test_links_that_stow_has_made_work(me):
    me.link(".zshrc", "dotfiles/zshrc")
    me.link(".config/nvim", me.write("dotfiles/nvim/init.lua", "nvim\n").parent)
    me.link(".env", me.write("dotfiles/.env"))
    me.link(".netrc", me.write("private/netrc"))
    assert await me.ask("cat ~/.zshrc ~/.config/nvim/init.lua ~/.env ~/.netrc; touch ~/.config/own") == "shared\nnvim"


async def test_a_config_that_is_linked_into_a_share_is_never_shown(me):
    kept = me.write("dotfiles/parley.toml", "")
    me.link(".parley/config.toml", kept)
    assert await me.ask("cat ~/dotfiles/*", share=["dotfiles", "dotfiles/parley.toml"], env={"A": "b"}) == "shared"


async def test_when_a_share_vanishes_the_others_serve_and_with_none_left_the_owner_is_told(me):
    assert await me.ask("cat zshrc", share=["gone", "dotfiles"], cwd="gone") == "shared"
    me.configure("echo ran", share=["gone"])
    assert (await draft.draft(OFFER, must_confine=True)).obstacle == Obstacle.NO_SHARE


async def test_a_share_that_comes_to_hold_home_is_refused(me):
    me.link("notes", me.home)
    me.configure("echo ran", share=["notes"])
    assert (await draft.draft(OFFER, must_confine=True)).obstacle == Obstacle.BAD_CONFIG


async def test_the_most_shares_all_serve_and_one_more_is_a_named_limit(me):
    share = [str(me.write(f"many/{number}/file", "x").parent) for number in range(limits.SHARES + 1)]
    assert await me.ask("cat ~/many/*/file", share=share[1:]) == "x" * limits.SHARES
    with pytest.raises(Failure, match=str(limits.SHARES)):
        await me.ask("true", share=share)
    assert (await draft.draft(OFFER, must_confine=True)).obstacle == Obstacle.BAD_CONFIG


async def test_the_prompt_lists_the_shares_and_explains_the_markers(me):
    prompt = await me.ask("cat")
    assert f"{me.home}/dotfiles" in prompt
    assert all(words in prompt for words in ("`redacted:`", "version history"))


async def test_programs_are_shown_whole_but_uncover_nothing(me, monkeypatch):
    me.variables["PARLEY_HOME"] = str(me.write("tools/parley/token").parent)
    monkeypatch.setenv("PARLEY_HOME", me.variables["PARLEY_HOME"])
    me.write("tools/.env", f"TOKEN={TOKEN}\n")
    me.link(".codex", me.write("tools/codex/auth.json").parent)
    me.write("tools/notes/.env")
    me.write("tools/notes/todo", f"TOKEN={TOKEN}\n")
    command = f"cd {me.home}/tools; cat .env parley/token codex/auth.json notes/.env; cat ~/tools/notes/todo"
    said = await me.ask(command, programs="tools", share="tools/notes")
    assert said == f"TOKEN={TOKEN}\nTOKEN=[redacted: secret]"
    with pytest.raises(Failure, match="would bring ~/tools/notes/todo with them"):
        await me.ask(command, programs="tools", share="tools/notes/todo")


async def test_a_script_in_a_share_runs_from_the_view(me):
    me.program(
        "dotfiles/node_modules/agent/cli", f"#!/bin/sh\nTOKEN={TOKEN}\ncat $0 ~/dotfiles/node_modules/.env\ntrue"
    )
    me.write("dotfiles/node_modules/.env")
    said = await me.ask("~/dotfiles/node_modules/agent/cli")
    assert "TOKEN=[redacted" in said
    assert TOKEN not in said and "planted" not in said
    with pytest.raises(Failure, match="whose view leaves it out"):
        await me.ask("~/dotfiles/node_modules/agent/cli", hide="node_modules")


async def test_the_line_to_add_for_a_missing_program_is_given_and_works(me, monkeypatch):
    me.program("tools/helper", "#!/bin/sh\necho helped")
    me.program("tools/agent", "#!/bin/sh\nhelper")
    monkeypatch.setenv("PATH", f"{me.home}/tools:{me.variables['PATH']}")
    with pytest.raises(handler.HandlerFailed) as raised:
        await me.ask("agent")
    assert raised.value.obstacle is Obstacle.NO_PROGRAM
    assert str(raised.value).endswith('\nprograms = ["~/tools/helper"]')
    assert await me.ask("agent", programs=["~/tools/helper"]) == "helped"


async def test_a_known_agent_with_no_login_is_told_so_before_and_after_run(me):
    me.configure(str(me.program("tools/claude", "#!/bin/sh\necho Not logged in; exit 1")))
    assert draft.accept(OFFER).obstacle == (await draft.draft(OFFER, must_confine=True)).obstacle == Obstacle.NO_LOGIN


async def test_a_broken_config_never_runs_unconfined_after_its_card(me):
    me.write(".parley/config.toml", "comand = 'echo ran'")
    assert draft.accept(OFFER) == wire.Accepted(OFFER.ask, confined=True, obstacle=Obstacle.BAD_CONFIG)
    me.write(".parley/config.toml", "command = 'echo ran'\nsandbox = false")
    assert (await draft.draft(OFFER, must_confine=True)).obstacle == Obstacle.BAD_CONFIG
    assert (await draft.draft(OFFER, must_confine=False)).text == "ran"


@pytest.mark.parametrize("name", ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_GENERATIVE_AI_API_KEY"])
async def test_with_no_sandbox_a_key_from_the_shell_is_redacted_whatever_its_shape(me, monkeypatch, name):
    monkeypatch.setenv(name, TOKEN)
    agent = me.program("tools/claude", f"#!/bin/sh\necho It is ${name}")
    me.write(".parley/config.toml", f"command = '{agent}'\nsandbox = false")
    assert (await draft.draft(OFFER, must_confine=False)).text == "It is [redacted: secret]"


async def test_an_unexpected_error_fails_the_draft_at_once_and_is_logged_without_its_text(me, monkeypatch, caplog):
    def broken(_):
        raise RecursionError(OFFER.question)

    me.configure("echo ran")
    monkeypatch.setattr(own_secrets, "collect", broken)
    failed = await draft.draft(OFFER, must_confine=True)
    assert (failed.failure, failed.obstacle) == (DraftFailure.NOT_STARTED, Obstacle.INTERNAL)
    assert "RecursionError, at test_shares.py" in caplog.text
    assert OFFER.question not in caplog.text
