"""`uninstall` and `logout` say what they leave behind, and the commands that they print remove it."""

import re
import subprocess

import pytest

from parley_cli import agents
from parley_cli.base import home
from tests import needs

KEY = "Hn4wXc9pLe27Hn4wXc9pLe27"


@pytest.fixture
async def bob(world):
    return await world.person("bob")


def commands_in(process):
    return re.findall(r"(?m)^  (.*)", process.stdout)


def run_each_rm(process):
    for command in commands_in(process):
        if command.startswith("rm "):
            subprocess.run(["/bin/sh", "-c", command], check=True)


async def test_each_names_what_is_left_until_nothing_is(bob, computer_of, monkeypatch):
    needs.sandbox()
    computer = computer_of(bob, "systemctl")
    (notes := computer.home / "notes").mkdir()
    (notes / "editor.md").write_text("Helix")
    bob.configure("cat", share=["~/notes"], env={"SERVICE_API_KEY": KEY, "MODEL": "small"})
    monkeypatch.setenv("PARLEY_HOME", str(bob.home))
    home.write(str(agents.run_by("codex").login_file), b"{}")
    await computer.parley("install")

    deleted = await computer.parley("logout", "--delete-account", "--yes")
    for left in ("background service", "the view", "holds your SERVICE_API_KEY.", "in codex", "program itself"):
        assert left in deleted.stdout
    assert KEY not in deleted.output
    assert commands_in(deleted)[0] == "parley uninstall"

    uninstalled = await computer.parley("uninstall")
    assert commands_in(uninstalled) == commands_in(deleted)[1:]
    run_each_rm(uninstalled)
    assert (bob.home.exists(), (notes / "editor.md").exists()) == (False, True)
    assert commands_in(await computer.parley("uninstall")) == commands_in(deleted)[-1:]


async def test_a_broken_or_linked_config_goes_too_but_never_a_folder_that_is_the_owners(bob):
    (kept := bob.home / "dotfiles.toml").write_text(f'tiemout = 3\n[env]\nAPI_KEY = "{KEY}"')
    (bob.home / "config.toml").symlink_to(kept)
    (bob.home / "diary.md").touch()
    uninstalled = await bob.run("uninstall")
    assert "may hold a key" in uninstalled.stdout
    assert commands_in(uninstalled)[0] == "parley logout"
    run_each_rm(uninstalled)
    assert {path.name for path in bob.home.iterdir()} == {"credentials.json", "diary.md"}


async def test_a_plain_logout_names_the_service(bob, computer_of):
    computer = computer_of(bob, "launchctl")
    bob.configure()
    await computer.parley("install")
    assert "`parley uninstall` removes it" in (await computer.parley("logout")).stdout
