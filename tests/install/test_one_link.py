"""An invite link is all that a friend needs, however the host installed the relay."""

import json
import re
import shlex
import shutil
import tomllib

import pytest

from parley_relay.web import client_wheel
from parley_shared import __version__
from rig import release
from tests import needs
from tests.compat.conftest import answer, installed
from tests.install.conftest import ROOT, Laptop, printed_commands, todays_wheel
from tests.world import eventually

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
EVERY_COMMAND = {"parley", "parley-relay", "parley-demo", "duma"}
ON_PATH = 'export PATH="$HOME/.local/bin:$PATH"'


def copy_of_the_project(folder):
    """Today's files, committed or not."""
    for package in PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]:
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder


async def served_wheel(world):
    return (await world.http.get(f"{world.relay.url}/client/{client_wheel.FILENAME}")).content


@pytest.mark.parametrize("origin", ["a wheel", "a git URL"])
async def test_an_installed_relay_works_and_serves_the_same_bytes_as_a_checkout(bare_world, uv, origin):
    world = bare_world
    host = Laptop(await world.stranger("host"), uv)
    copy_of_the_project(host.home / "parley")
    if origin == "a wheel":
        await host.run("uv build --quiet --wheel parley; uv tool install parley/dist/*.whl")
    else:
        await host.run(
            "cd parley; git init -q; git add .; git -c user.name=Host -c user.email=host@example.com commit -qm All"
        )
        await host.run(f"uv tool install git+{(host.home / 'parley').as_uri()}")
    shutil.rmtree(host.home / "parley")
    assert host.commands == EVERY_COMMAND
    await world.start_nodes(1, [host.home / ".local/bin/parley-relay"], PATH="")  # no build tool is within its reach
    assert await served_wheel(world) == todays_wheel()

    ada, bob = await world.friends()
    await bob.listen()
    assert await answer(ada, bob, "Which editor?") == "re: Which editor?\n"


async def test_the_invite_pages_commands_lead_from_an_empty_home_to_an_answer(world, uv):
    assert await served_wheel(world) == todays_wheel()
    ada, bob = await world.person("ada"), await world.stranger("bob")
    await ada.listen()
    laptop = Laptop(bob, uv)
    laptop.add_sandbox()
    laptop.add_program("ollama", "echo Iosevka")  # the one known agent that needs no login
    assert list(laptop.home.iterdir()) == []

    installing_uv, *commands = await printed_commands(world, (await ada.json("invite"))["link"])
    assert installing_uv.startswith("curl ")
    script = "\n".join(commands).replace("@FRIEND", f"@{ada.name}")
    # The shell pauses before its ask, as a person would, until the friend has pressed Connect.
    shell = laptop.start(script.replace("parley ask", "read -r connected\nparley ask"))
    await shell.says("Online as")
    await ada.press("Connect")
    await bob.dm(f"**{ada.name}** are now contacts")
    shell.type("\n")
    await ada.press("Run")
    await ada.press("Approve")
    assert await shell.exits() == 0, shell
    assert "re: Which terminal font do you use?\n" in shell.stdout
    assert "Your agent is confined." in shell.stdout
    assert (ROOT / "cli/parley_cli/SKILL.md").read_text().splitlines()[-1] in shell.stdout

    asking = ada.ask(bob, "And you?")
    await bob.press("Run")
    await bob.press("Approve")
    assert (await asking.exits(), asking.stdout) == (0, "Iosevka\n")

    assert laptop.commands == {"parley"}
    libraries = {path.name for path in laptop.site_packages(client_wheel.NAME).iterdir()}
    assert "httpx" in libraries
    assert not libraries & {"parley_relay", "mockdiscord", "duma", "aiohttp", "nacl", "starlette", "uvicorn", "uvloop"}


async def upgrade_line(world):
    """As someone finds it who has lost their invite link."""
    return re.search("uv tool install .*", (await world.http.get(world.relay.url)).json()["message"])[0]


async def test_the_same_line_upgrades_when_the_version_number_has_not_changed(bare_world, uv):
    world = bare_world
    checkout = copy_of_the_project(world.folder / "checkout")
    relay = await world.start_relay(PYTHONPATH=str(checkout / "cli"))
    laptop, line = Laptop(await world.stranger(), uv), await upgrade_line(world)
    assert line in await printed_commands(world, f"{relay.url}/i/ZZZZZZ")
    await laptop.run(line)

    with (checkout / "cli/parley_cli/SKILL.md").open("a") as guide:
        guide.write("\nA newer sentence.\n")
    served = await world.http.get(shlex.split(line)[-1])
    assert b"A newer sentence." not in served.content, "a relay serves the code that it started with"
    await relay.restart()
    assert "A newer sentence." in await laptop.run(f"{ON_PATH}\n{line}\nparley skills")


async def test_an_old_line_upgrades_when_status_says_so_and_leaving_takes_only_the_printed_commands(bare_world, uv):
    world = bare_world
    shared = copy_of_the_project(world.folder / "checkout") / "shared"
    relay = await world.start_relay(PYTHONPATH=str(shared))
    laptop, old_line = Laptop(await world.stranger(), uv), await upgrade_line(world)
    laptop.add_program("ollama", "echo Iosevka")
    (laptop.bin / "rm").symlink_to(needs.program("rm"))

    def run(script):
        return laptop.run(f"{ON_PATH}\n{script}")

    said = await run(f"{old_line}\nparley login --relay {relay.url}\nparley install --no-sandbox\nparley status")
    assert "To upgrade" not in said and "Restart it" not in said

    (shared / "parley_shared/__init__.py").write_text('__version__ = "99.0.0"\n')
    await relay.restart()
    log = laptop.home / ".parley/responder.log"
    await eventually(lambda: log.read_text().count("Online as") == 2)
    status = await run("parley status")
    assert f"The relay offers Parley 99.0.0, and this is {__version__}." in status
    assert await upgrade_line(world) in status.splitlines()

    status = await run(f"{old_line}\nparley status")
    assert re.search(rf"Parley 99.0.0 is installed, but the service .* runs {__version__}\. Restart it", status)
    assert "To upgrade" not in status
    now = json.loads(await run("parley install >&2\nparley status --json"))
    assert (now["version"], now["responders"][0]["version"], now["newer_version"]) == ("99.0.0", "99.0.0", None)

    await run("\n".join(re.findall(r"(?m)^  (.*)", await run("parley logout --delete-account --yes"))))
    assert list(laptop.home.rglob("*parley*")) == []


@pytest.mark.parametrize(("commit", "version"), release.VERSIONS.items())
async def test_the_same_line_upgrades_a_full_install_of_a_release_and_its_service(world, uv, commit, version):
    ada, bob = await world.person("ada"), await world.stranger("bob")
    laptop = Laptop(bob, uv)
    laptop.add_sandbox()
    laptop.add_program("ollama", "echo Iosevka")
    await laptop.run(shlex.join(["uv", "tool", "install", str(release.source(installed(commit)))]))
    (laptop.home / "dotfiles").mkdir()
    install = "parley install" if commit == release.FIRST else "parley install --share ~/dotfiles"
    await laptop.run(f"{ON_PATH}\nparley join {(await ada.json('invite'))['link']}\n{install}")
    await ada.press("Connect")

    versions = await laptop.run(f"{ON_PATH}\n{await upgrade_line(world)}\nparley --version\nparley-relay --version")
    assert versions == f"parley {__version__}\nparley-relay {version}\n"
    assert laptop.commands == EVERY_COMMAND, "someone who also hosts a relay, or uses Duma, keeps those"
    stale = await laptop.run(f"{ON_PATH}\nparley doctor || true")
    assert f"runs version {version}" in stale
    assert version not in await laptop.run(f"{ON_PATH}\nparley install\nparley doctor")

    asking = ada.ask(bob)
    await bob.press("Run")
    await bob.press("Approve")
    assert (await asking.exits(), asking.stdout) == (0, "Iosevka\n")
