"""Choosing what to share, and being told about it: `install`, `listen`, `sandbox`, `status` and `doctor`."""

import asyncio
import json
import sys
import tomllib

import pytest

from rig.process import clean_environment
from tests.cli.setup.test_doctor import failures, verdicts
from tests.terminal import Terminal

KEY = "ghp_" + "a1B2" * 9


@pytest.fixture
async def computer(world, computer_of):
    """Its agent is a stand-in called `llm`, which prints a shared file."""
    computer = computer_of(await world.person("bob"), "systemctl")
    log_in = """echo '{"openai": "made-up"}' > "$LLM_USER_PATH/keys.json" """
    computer.add_program("llm", f'if [ "$1" = keys ]; then {log_in}; else /bin/cat ~/dotfiles/vimrc; fi')
    (computer.home / "dotfiles").mkdir()
    (computer.home / "dotfiles/vimrc").write_text("set number")
    (computer.home / "diary").write_text("dear diary")
    return computer


def written(computer):
    path = computer.person.home / "config.toml"
    return tomllib.loads(path.read_text()) if path.exists() else None


def at_terminal(computer, *arguments, **options):
    command = [sys.executable, "-m", "parley_cli", *arguments]
    env = clean_environment() | computer.person.env
    return computer.person.world.stack.enter_context(Terminal(command, env, computer.home, **options))


async def test_install_with_a_share_answers_a_friend_from_it(computer, world):
    ada, bob = await world.person("ada"), computer.person
    await world.connect(bob, ada)
    install = await computer.parley("install", "--share", "dotfiles")
    assert written(computer)["share"] == ["~/dotfiles"]
    assert "Your agent is confined to a redacted view of ~/dotfiles, and can reach no host." in install.stdout
    assert "parley sandbox --login" in install.stdout
    asking = ada.ask(bob)
    await bob.press("Run")
    await bob.press("Approve")
    assert (await asking.exits(), asking.stdout) == (0, "set number\n")

    status = await computer.status()
    assert (status["confined"], status["settings"]["share"]) == (True, [str(computer.home / "dotfiles")])
    await computer.parley("install", "--share", "~/dotfiles/")  # the same flags are safe to repeat


async def test_sharing_the_same_folder_again_changes_nothing(computer):
    await computer.parley("install", "--share", "dotfiles", "--share", "~/dotfiles/")
    assert written(computer)["share"] == ["~/dotfiles"]
    before = (computer.person.home / "config.toml").read_bytes()
    (computer.home / "link").symlink_to("dotfiles")
    for words in (["install", "--share", "link"], ["share", "add", "dotfiles"]):
        assert "~/dotfiles: 1 file shown" in (await computer.parley(*words)).stdout
        assert (computer.person.home / "config.toml").read_bytes() == before


async def test_with_no_flag_and_no_terminal_nothing_is_shared(computer):
    assert "Nothing is shared yet" in (await computer.parley("install")).stdout
    assert written(computer)["share"] == []


async def test_at_a_terminal_install_asks_logs_in_and_tries_the_agent(computer):
    (computer.home / "my notes").mkdir()
    screen = at_terminal(computer, "install")
    screen.answer("You have ~/dotfiles.", "~")
    screen.answer("holds all of your home folder", "dotfile")
    screen.answer("does not exist", "$HOME/dotfiles")
    screen.answer("if that is all", r"my\ notes ")
    screen.answer("if that is all", "")
    screen.answer("or press Enter", "")
    screen.answer("Log it in now?", "")
    screen.shows("it drafted a reply to a test question")
    assert screen.exits() == 0
    assert written(computer)["share"] == ["~/dotfiles", "~/my notes"]
    assert "its own, in" in (await computer.parley("sandbox")).stdout


async def test_with_no_agent_install_asks_nothing_and_suggests_a_confined_config(computer):
    (computer.bin / "llm").unlink()
    screen = at_terminal(computer, "install")
    assert screen.exits() == 1
    assert tomllib.loads(screen.screen.partition("such as:")[2]).keys() == {"command", "share", "hosts"}


async def test_a_narrow_terminal_gets_whole_words_and_whole_commands(computer):
    computer.person.configure("echo ready")
    piped, screen = await computer.parley("doctor"), at_terminal(computer, "doctor", columns=60)
    assert screen.exits() == 0
    assert screen.screen.split() == piped.stdout.split()
    lines = screen.screen.splitlines()
    first = lines.index("warn  sandbox    Your agent is NOT confined: it runs as you,")
    assert lines[first + 1].startswith(" " * 17 + "because of `sandbox = false`")
    assert "it runs as you, because of `sandbox = false`" in piped.stdout


@pytest.mark.parametrize(
    ("path", "words"),
    [("~", "all of your home"), ("/", "all of your home"), ("nope", "nope, which does not exist"), ("", "empty path")],
)
async def test_a_bad_share_is_named_and_nothing_is_written(computer, path, words):
    assert words in (await computer.parley("install", "--share", path, status=1)).stderr
    assert (written(computer), computer.record("calls")) == (None, [])


async def test_flags_change_a_linked_config_and_keep_its_comments(computer):
    (computer.home / "notes").mkdir()
    kept = computer.home / "dotfiles/parley.toml"
    kept.write_text('# Mine\ncommand = "llm"\nShare = [\n  "$HOME/dotfiles"\n  # these\n]\n\n[env]\nA = "b" # too\n')
    (computer.person.home / "config.toml").symlink_to(kept)
    before = kept.read_text()
    assert "Remove `share`" in (await computer.parley("install", "--no-sandbox", status=1)).stderr
    await computer.parley("install", "--share", "dotfiles")
    assert kept.read_text() == before
    await computer.parley("install", "--share", "notes")
    assert kept.read_text() == before.replace('"\n  # these\n', '",\n  # these\n  "~/notes",\n')
    assert "parley.toml" not in (await computer.parley("sandbox", "--", "/bin/ls")).stdout


async def test_share_lists_adds_and_removes_and_a_refused_change_leaves_the_config_alone(computer):
    assert "`parley install --share PATH` writes one" in (await computer.parley("share", status=1)).stderr
    file = computer.person.home / "config.toml"
    file.write_bytes(b'\xef\xbb\xbfcommand = "llm" # mine\r\nshare = "gone"\r\n[env]\r\nA = "b"\r\n')
    added = await computer.parley("share", "add", "dotfiles", "diary", "~/dotfiles/")
    assert added.stdout.splitlines() == [
        "~/dotfiles: 1 file shown, 0 secrets redacted, 0 left out",
        "~/diary: 1 file shown, 0 secrets redacted, 0 left out",
        "~/gone: left out (missing)",
    ]
    assert (await computer.parley("share")).stdout == "~/gone  (missing)\n~/dotfiles\n~/diary\n"

    (computer.home / "bare/objects").mkdir(parents=True)
    (computer.home / "bare/refs").mkdir()
    (computer.home / "bare/HEAD").touch()
    before = file.read_bytes()
    for words, refusal in {
        ("add", "diary", "~"): "holds all of your home",
        ("remove", "diary", "nope"): "~/nope is not shared",
        ("add", "bare"): "would see nothing of ~/bare (version control)",
        ("remove", "dotfiles/[id]"): r'hide = ["/\\[id\\]"]',
    }.items():
        assert refusal in (await computer.parley("share", *words, status=1)).stderr
        assert file.read_bytes() == before

    await computer.parley("share", "remove", "diary", "gone")
    assert file.read_bytes() == b'command = "llm" # mine\r\nshare = ["~/dotfiles"]\r\n[env]\r\nA = "b"\r\n'
    assert json.loads((await computer.parley("share", "--json")).stdout) == {"shares": [f"{computer.home}/dotfiles"]}
    assert list(computer.person.home.rglob("diary")) == []


async def test_a_folder_counts_a_file_that_is_also_shared_by_name(computer):
    computer.person.configure("llm", share=["dotfiles/vimrc"])
    assert (await computer.parley("share", "add", "dotfiles")).stdout.splitlines() == [
        "~/dotfiles/vimrc: 1 file shown, 0 secrets redacted, 0 left out",
        "~/dotfiles: 1 file shown, 0 secrets redacted, 0 left out",
    ]


async def test_changes_made_at_once_are_all_kept(computer):
    computer.person.configure("llm", share=[])
    for name in "abc":
        (computer.home / name).mkdir()
    await asyncio.gather(*(computer.parley("share", "add", name) for name in "abc"))
    assert sorted(written(computer)["share"]) == ["~/a", "~/b", "~/c"]


async def test_flags_turn_the_sandbox_off_for_a_config_that_shares_nothing_and_on_again(computer):
    (computer.person.home / "config.toml").write_text('command = "llm"\n[env]\nA = "b"\n')
    assert "NOT confined" in (await computer.parley("install", "--no-sandbox")).stdout
    assert written(computer) == {"command": "llm", "sandbox": False, "env": {"A": "b"}}
    assert "`parley install --share PATH`" in (await computer.parley("share", "add", "dotfiles", status=1)).stderr
    assert "Your agent is confined" in (await computer.parley("install", "--share", "dotfiles")).stdout
    assert written(computer) == {"command": "llm", "sandbox": True, "share": ["~/dotfiles"], "env": {"A": "b"}}


if sys.platform == "linux":  # every Mac has sandbox-exec

    async def test_a_machine_that_cannot_confine_gives_both_ways_forward(computer):
        (computer.bin / "bwrap").unlink()
        for command in ("install", "listen"):
            refusal = await computer.parley(command, "--share", "dotfiles", status=1)
            assert all(words in refusal.stderr for words in ("apt install bubblewrap", "--no-sandbox"))
        assert written(computer) is None
        assert "NOT confined" in (await computer.parley("install", "--no-sandbox", "--share", "dotfiles")).stdout
        assert ("share" in written(computer), written(computer)["cwd"]) == (False, "~/dotfiles")
        await computer.parley("install", "--share", "dotfiles", status=1)
        assert written(computer)["sandbox"] is False

    async def test_a_sandbox_program_that_cannot_be_run_is_named(computer):
        computer.person.configure("llm", share=["dotfiles"])
        (computer.bin / "bwrap").unlink()
        (computer.bin / "bwrap").touch(0o755)
        for command in ((), ("--", "cat", "vimrc")):
            refusal = await computer.parley("sandbox", *command, status=1)
            assert refusal.stderr.startswith("The sandbox did not start")

    async def test_doctor_starts_no_handler_without_its_sandbox(computer):
        computer.person.configure("llm", share=["dotfiles"])
        (computer.bin / "bwrap").unlink()
        doctor = await computer.parley("doctor", status=1)
        assert (failures(doctor), verdicts(doctor)["handler"]) == (["sandbox"], "skip")


TWO_LINES = 'command = "cat ~/dotfiles/vimrc ~/diary"\ncontext = "Look in ~/dotfiles. Never ~/.ssh, ~/gone or ~."\n'


async def test_a_config_with_no_share_is_confined_and_every_command_gives_the_line_to_add(computer):
    (computer.home / ".ssh").mkdir()
    (bob := computer.person).home.joinpath("config.toml").write_text(TWO_LINES)
    listening = bob.start("listen")
    await listening.says("Online as")
    asking = bob.ask(bob)
    assert "is confined" in (await bob.press("Run")).content
    assert await asking.exits() == 3
    assert "shared" in (await bob.dm("failed to draft")).content
    listening.stop()

    told = [await computer.parley(command) for command in ("install", "status", "sandbox", "logs")]
    for process in [listening, *told, await computer.parley("doctor", status=1)]:
        assert 'share = ["~/dotfiles"]\n' in process.output
        assert "dear diary" not in process.output
    assert (bob.home / "config.toml").read_text() == TWO_LINES


@pytest.mark.parametrize("command", ["install", "listen", "doctor"])
async def test_at_a_terminal_the_paths_that_a_config_mentions_are_offered(computer, command):
    (computer.home / "my notes").mkdir()
    (computer.home / "work").mkdir()
    text = 'command = "cat vimrc"\ncontext = "See $HOME/dotfiles/, and `~/my notes`."\ncwd = "work"\n'
    (computer.person.home / "config.toml").write_text(text)
    screen = at_terminal(computer, command)
    screen.answer("Share ~/dotfiles?", "y")
    screen.answer("Share ~/my notes?", "Yes")
    screen.answer("Share ~/work?", "")
    screen.shows("Online as" if command == "listen" else "it drafted a reply")
    assert (computer.person.home / "config.toml").read_text() == text + 'share = ["~/dotfiles", "~/my notes"]\n'


async def test_sandbox_shows_the_policy_and_runs_a_command_under_it(computer):
    computer.person.configure("llm", share="dotfiles", hosts=["api.example.com"], env={"LLM_KEY": KEY})
    shown = (await computer.parley("sandbox")).stdout
    assert all(words in shown for words in ("~/dotfiles", "~/bin/llm", "api.example.com:443", "LLM_KEY", "passed"))
    assert KEY not in shown
    assert (await computer.parley("sandbox", "--", "cat", "vimrc")).stdout == "set number"
    assert "dear diary" not in (await computer.parley("sandbox", "--", "cat", "../diary", status=1)).output
    await computer.parley("sandbox", "--", "/bin/sh", "-c", "exit 7", status=7)
    assert "`nope` is not on the PATH" in (await computer.parley("sandbox", "--", "nope", status=1)).stderr


async def test_the_service_hides_everyday_logins_that_variables_have_moved_into_a_share(computer):
    moved = {
        "CLAUDE_CONFIG_DIR": ".credentials.json",
        "CODEX_HOME": "auth.json",
        "GEMINI_CLI_HOME": ".gemini/oauth_creds.json",
        "LLM_USER_PATH": "keys.json",
        "XDG_DATA_HOME": "opencode/auth.json",
    }
    folders = {name: computer.home / "dotfiles" / name for name in moved}
    for name, file in moved.items():
        (folders[name] / file).parent.mkdir(parents=True)
        (folders[name] / file).write_text("everyday")
    bob, logins = computer.person, " ".join(f"{name}/{file}" for name, file in moved.items())
    bob.configure(f'cat vimrc {logins}; echo " $CURL_CA_BUNDLE"', share="dotfiles")
    await computer.parley("install", CURL_CA_BUNDLE="/ours.pem", **{name: str(path) for name, path in folders.items()})
    asking = bob.ask(bob)
    await bob.press("Run")
    await bob.press("Approve")
    assert (await asking.exits(), asking.stdout) == (0, "set number /ours.pem\n")


async def test_the_owner_sees_what_is_shown_redacted_and_left_out_but_no_secret(computer):
    computer.person.configure("echo ready", share=["dotfiles"], hide=["work/"])
    share = computer.home / "dotfiles"
    (share / "zshrc").write_text(f"export GITHUB_TOKEN={KEY}\n")
    (share / "work").mkdir()
    (share / "work/plan").write_text("plan")
    (share / "profile.ps1").write_text(f"$env:API_TOKEN = '{KEY}'", "utf-16")
    commands = [["doctor"], ["sandbox"], ["sandbox", "--files"], ["sandbox", "--files", "--json"]]
    doctor, sandbox, files, as_json = told = [await computer.parley(*command) for command in commands]
    assert all(KEY not in process.output for process in told)
    for process in (doctor, sandbox):
        assert "~/dotfiles: 2 files shown, 1 secret redacted, 2 left out" in process.stdout
    assert "redacted  ~/dotfiles/zshrc  (1 secret)" in files.stdout
    listed = {entry.pop("path"): entry for entry in json.loads(as_json.stdout)["files"]}
    assert listed.pop(str(share / "vimrc")) == {"shown": True, "why": None, "redactions": 0}
    assert listed.pop(str(share / "zshrc")) == {"shown": True, "why": None, "redactions": 1}
    assert listed.keys() == {str(share / "profile.ps1"), str(share / "work")}
    assert all(not entry["shown"] and entry["why"] in files.stdout for entry in listed.values())

    await computer.parley("uninstall")
    assert not (computer.person.home / "view").exists()


async def test_a_stowed_folder_is_suggested(computer):
    (computer.home / "stowed").mkdir()
    for name in ("a", "b", "c"):
        (computer.home / "dotfiles" / name).write_text(name)
        (computer.home / "stowed" / name).symlink_to(f"../dotfiles/{name}")
    computer.person.configure("echo ready", share=["stowed"])
    for command in ("sandbox", "install"):
        assert "parley share add ~/dotfiles\n" in (await computer.parley(command)).stdout


async def test_ctrl_c_in_a_sandboxed_shell_interrupts_only_its_command(computer):
    computer.person.configure("echo ready", share=["dotfiles"], env={"PS1": "inside> "})
    screen = at_terminal(computer, "sandbox", "--", "/bin/sh")
    screen.answer("inside> ", "/bin/sh -c 'echo st\"\"arted; exec /bin/sleep 999'")
    screen.shows("started")
    screen.type("\x03")
    screen.answer("inside> ", "/bin/cat vimrc; exit 7")
    assert screen.exits() == 7
    assert "set number" in screen.screen
