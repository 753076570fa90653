"""`install`, `uninstall` and `status`, against stand-ins that really run the service."""

import os
import plistlib
import signal
import subprocess

import pytest

from tests import needs
from tests.cli.service.computer import DEFINITIONS
from tests.world import ECHO, eventually


@pytest.fixture(params=DEFINITIONS)
def manager(request):
    return request.param


@pytest.fixture
async def bob(world):
    return await world.person("bob")


async def test_from_no_config_to_an_answer_and_back(world, computer_of, manager):
    ada, bob = await world.friends()
    computer = computer_of(bob, manager)
    computer.add_program("llm", f'printf "%s " "$USER" "$*" "${{OPENAI_API_KEY-keyless}}"; {ECHO}')

    install = await computer.parley(
        "install", "--no-sandbox", python=computer.python, OPENAI_API_KEY="sk-from-the-shell"
    )
    assert "Wrote a starter config for llm" in install.stdout
    assert f"Online as {bob.name}" in install.stdout
    assert "does not get this shell's OPENAI_API_KEY" in install.stdout
    assert "sk-from-the-shell" not in install.output + computer.definition.read_text()
    first = await computer.status()
    assert (first["installed"], first["running"], first["online"]) == (True, True, True)
    assert (first["account"], first["relay"], first["last_draft"]) == (bob.name, world.relay.url, None)

    assert "starter" not in (await computer.parley("install")).stdout
    asking = ada.ask(bob, "Which editor?")
    await bob.press("Run")
    await bob.press("Approve")
    assert await asking.exits() == 0
    assert asking.stdout == "bob --no-log keyless re: Which editor?\n"
    second = await computer.status()
    (responder,) = second["responders"]
    assert responder["pid"] != first["responders"][0]["pid"]
    assert second["last_draft"]
    assert f"[service] Drafted a reply to {ada.name}" in computer.log
    assert "Which editor" not in computer.log

    assert "Removed" in (await computer.parley("uninstall")).stdout
    assert await computer.summary() == set()
    assert [path for path in computer.definition.parent.rglob("*") if not path.is_dir()] == []
    assert (bob.home / "config.toml").exists()
    assert "not installed" in (await computer.parley("uninstall")).stdout


async def test_a_crash_is_restarted_and_a_revoked_login_is_not(bob, computer_of, manager):
    computer = computer_of(bob, manager)
    bob.configure()
    await computer.parley("install")
    os.kill((await computer.status())["responders"][0]["pid"], signal.SIGKILL)
    await eventually(lambda: computer.log.count("Online as") == 2)
    assert len(list((bob.home / "run").glob("*.sock"))) == 1

    await bob.api("DELETE", "/v1/token")
    await eventually(lambda: len(computer.record("exits")) == 2)
    assert computer.record("exits") == ["-9 restarted", "0 left"]
    assert "logged out" in computer.log
    assert "The service has stopped" in (await computer.parley("status")).stdout
    assert "installed, but not running" in (await computer.parley("doctor", status=1)).stdout
    assert "parley login" in (await computer.parley("install", status=1)).stderr


async def test_the_plist(bob, computer_of):
    computer = computer_of(bob, "launchctl")
    bob.configure()
    (computer.state / "disabled").touch()
    await computer.parley("install", python=computer.python, HTTPS_PROXY="http://127.0.0.1:1", UNRELATED="x")
    agent = plistlib.loads(computer.definition.read_bytes())
    assert agent["Label"] == computer.definition.stem
    assert agent["ProgramArguments"][0] == str(computer.python)
    assert (agent["RunAtLoad"], agent["Umask"]) == (True, 63)
    assert agent["ProcessType"] == "Interactive"
    assert agent["EnvironmentVariables"]["PATH"] == str(computer.bin)
    assert agent["EnvironmentVariables"]["HTTPS_PROXY"] == "http://127.0.0.1:1"
    assert "UNRELATED" not in agent["EnvironmentVariables"]
    assert computer.definition.stat().st_mode & 0o777 == 0o600
    assert not (await computer.status(PARLEY_HOME=str(computer.home / "other")))["installed"]


async def test_systemd_itself_accepts_the_unit_and_reads_it_as_meant(bob, computer_of, tmp_path):
    needs.linux("systemd")
    analyze = needs.program("systemd-analyze")
    computer = computer_of(bob, "systemctl")
    bob.configure()
    await computer.parley("install", python=computer.python)
    unit = tmp_path / "parley.service"
    unit.write_bytes(computer.definition.read_bytes())

    def verify(**env):
        env |= {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
        command = [analyze, "--user", "--man=no", "--generators=no", "verify", unit]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=True)

    assert "parley.service" not in verify().stderr
    dump = verify(SYSTEMD_LOG_LEVEL="debug").stdout
    assert f"Environment: PATH={computer.bin}\n" in dump
    assert f"Environment: PARLEY_HOME={bob.home}\n" in dump
    (line,) = (line.partition(": ")[2] for line in dump.splitlines() if "Command Line: " in line)
    words = subprocess.run(["/bin/sh", "-c", f"printf '%s\\n' {line}"], capture_output=True, text=True).stdout
    assert str(computer.python) in words.replace("$$", "$").splitlines()  # systemd halves these as it starts
    assert (computer.definition.parent / "default.target.wants/parley.service").exists()


async def test_a_bootstrap_that_fails_once_with_5_is_tried_again(bob, computer_of):
    computer = computer_of(bob, "launchctl")
    bob.configure()
    computer.break_manager({"bootstrap": [5, 0]})
    assert "Online as" in (await computer.parley("install")).stdout
    assert [call.split()[0] for call in computer.record("calls")] == ["bootout", "enable", "bootstrap", "bootstrap"]


@pytest.mark.parametrize(
    ("program", "faults", "explanation"),
    [
        ("launchctl", {"*": [125]}, "no desktop login for this user, as happens over SSH"),
        ("launchctl", {"bootstrap": [5]}, "Login Items"),
        ("systemctl", {"*": [1]}, "no systemd user session"),
    ],
)
async def test_a_manager_that_refuses_is_explained_and_leaves_nothing(bob, computer_of, program, faults, explanation):
    computer = computer_of(bob, program)
    bob.configure()
    computer.break_manager(faults)
    install = await computer.parley("install", status=1, PARLEY_TIMING="grace=1")
    assert explanation in install.stderr
    assert "`parley listen`" in install.stderr
    assert not computer.definition.exists()


async def test_uninstall_never_abandons_a_running_service(bob, computer_of, manager):
    computer = computer_of(bob, manager)
    bob.configure()
    await computer.parley("install")
    computer.break_manager({"*": [125 if manager == "launchctl" else 1]})
    await computer.parley("uninstall", status=1)
    assert await computer.summary() == {"installed", "running", "online"}

    computer.break_manager({})
    computer.definition.unlink()
    await computer.parley("uninstall")
    assert await computer.summary() == set()


async def test_another_systems_definition_among_shared_dotfiles_is_left_alone(bob, computer_of, manager):
    computer = computer_of(bob, manager)
    (other,) = (computer.home / path for program, path in DEFINITIONS.items() if program != manager)
    other.parent.mkdir(parents=True)
    other.write_text("for another machine")
    bob.configure()
    await computer.parley("install")
    await computer.parley("uninstall")
    assert (await computer.summary(), other.read_text()) == (set(), "for another machine")


async def test_install_says_what_it_lacks(bob, computer_of):
    computer = computer_of(bob)
    assert "Neither launchctl nor systemctl" in (await computer.parley("install", status=1)).stderr
    computer.add_manager("systemctl")
    assert "no agent CLI on your PATH" in (await computer.parley("install", status=1)).stderr
    bob.configure(tiemout=3)
    assert "tiemout" in (await computer.parley("install", status=1)).stderr
    bob.configure()
    two_lines = f"{computer.bin}:/x\nExecStart=/bin/false"
    assert "PATH holds a control character" in (await computer.parley("install", status=1, PATH=two_lines)).stderr
    assert computer.record("calls") == []


async def test_install_without_the_relay_says_so_and_comes_online_later(bob, computer_of):
    computer = computer_of(bob, "systemctl")
    bob.configure()
    link = await bob.behind_proxy()
    link.cut()
    install = await computer.parley("install", status=1)
    assert "not online yet" in install.stderr
    assert "Cannot reach" in install.stderr
    assert await computer.summary() == {"installed", "running"}
    link.mend()
    await eventually(lambda: "Online as" in computer.log)


async def test_a_service_that_never_starts_is_not_called_online_for_a_listen_that_is(bob, computer_of):
    computer = computer_of(bob)
    computer.add_program("systemctl", "exit 0")
    await bob.listen()
    install = await computer.parley("install", status=1, PARLEY_TIMING="grace=0.5")
    assert "did not come online" in install.stderr
    assert "journalctl" in install.stderr


async def test_listen_and_the_service_share_a_home(bob, computer_of):
    computer = computer_of(bob, "launchctl")
    bob.configure()
    await computer.parley("install")
    listening = await bob.listen()
    await eventually(lambda: "Standing by" in computer.log)
    status = await computer.status()
    assert [(each["service"], each["presence"]) for each in status["responders"]] == [
        (True, "standing by"),
        (False, "online"),
    ]
    listening.signal(signal.SIGINT)
    assert await listening.exits() == 0
    await eventually(lambda: computer.log.count("[service] Online as") == 2)
    assert await computer.summary() == {"installed", "running", "online"}


async def test_a_suspended_or_killed_responder_is_not_online(bob, computer_of):
    computer = computer_of(bob)
    listening = await bob.listen()
    listening.signal(signal.SIGSTOP)
    status = await computer.status(PARLEY_TIMING="acknowledge=0.2")
    assert (status["online"], status["responders"][0]["presence"]) == (False, "not responding")
    listening.kill()
    assert list((bob.home / "run").glob("*.sock"))
    status = await computer.status()
    assert (status["running"], status["online"]) == (False, False)
    assert status["last_online"]


async def test_status_exits_0_with_nothing_and_with_damage(world, computer_of):
    computer = computer_of(sam := await world.stranger())
    status = await computer.status()
    assert [status[key] for key in ("installed", "running", "online", "account", "relay")] == [False] * 3 + [None] * 2
    assert "parley join" in (await computer.parley("status")).stdout
    sam.configure(env={"API_KEY": "hush-hush"})
    (sam.home / "credentials.json").write_text("{")
    status = await computer.status()
    assert "credentials.json is damaged" in status["problems"][0]
    assert status["settings"]["command"] == ECHO
    assert "hush-hush" not in str(status)


async def test_a_bad_config_or_a_logout_ends_listen_with_1_but_a_service_waits_for_the_mend(bob, computer_of):
    computer = computer_of(bob)
    bob.configure(tiemout=3)
    assert "tiemout" in (await computer.parley("listen", status=1)).stderr
    service = bob.start("listen", "--service")
    await eventually(lambda: (bob.home / "responder.log").exists() and "Online as" in computer.log)
    assert "tiemout" in computer.log

    listening = await bob.listen()
    await bob.api("DELETE", "/v1/token")
    assert (await listening.exits(), await service.exits()) == (1, 0)
    assert listening.stderr.count("logged out") == 1
    assert service.output == ""


async def test_a_link_in_place_of_the_definition_is_followed_only_to_a_file(bob, computer_of, tmp_path):
    computer = computer_of(bob, "systemctl")
    bob.configure()
    computer.definition.parent.mkdir(parents=True)
    (device := tmp_path / "stands for a device").mkdir()
    computer.definition.symlink_to(device)
    await computer.parley("install")
    assert (device.is_dir(), computer.definition.is_symlink()) == (True, False)

    kept = computer.definition.rename(tmp_path / "in dotfiles")
    computer.definition.symlink_to(kept)
    await computer.parley("install", HTTPS_PROXY="http://127.0.0.1:1")
    assert (computer.definition.is_symlink(), "HTTPS_PROXY" in kept.read_text()) == (True, True)
