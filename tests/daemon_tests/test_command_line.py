"""What holds for `parley` as a whole: completion, its version, colour, start-up and its reference."""

import asyncio
import os
import pty
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from parley_cli.responder.config import Config
from parley_cli.responder.starter import AGENTS
from rig.process import clean_environment
from tests import needs

REPOSITORY = Path(__file__).parents[2]
PARLEY = Path(sys.executable).with_name("parley")
COLOUR = re.compile(rb"\x1b\[(?:\d+;)*(?:3[0-8]|9[0-7])(?:;\d+)*m")


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def test_version():
    assert output_of(PARLEY, "--version") == f"parley {version('parley')}\n"


def test_installed_completion_works_in_bash(tmp_path):
    (tmp_path / "parley").symlink_to(PARLEY)
    (tmp_path / "env").symlink_to(needs.program("env"))
    script = """
        parley --install-completion > /dev/null && source ~/.bashrc
        read -r -a spec <<< "$(complete -p parley)"
        offer() { COMP_WORDS=(parley "$@"); COMP_CWORD=$#; "${spec[-2]}" parley; echo "${COMPREPLY[*]}"; }
        offer lo
        offer status --j
    """
    env = {"HOME": str(tmp_path), "PATH": str(tmp_path)}
    assert output_of(needs.program("bash"), "--norc", "-c", script, env=env) == "login logout logs\n--json\n"


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_are_offered_the_commands(shell):
    env = {"_PARLEY_COMPLETE": f"complete_{shell}", "_TYPER_COMPLETE_ARGS": "parley unin"}
    assert "uninstall" in output_of(PARLEY, env=env | {"_TYPER_COMPLETE_FISH_ACTION": "get-args"})


@pytest.mark.parametrize("no_color", ["", "1"])
async def test_no_color_takes_the_colour_from_the_spinner(world, no_color):
    ada, bob = await world.friends()
    await bob.listen()
    env = {**clean_environment(), **ada.env, "TERM": "xterm-256color", "NO_COLOR": no_color}
    screen, terminal = pty.openpty()
    with subprocess.Popen([PARLEY, "ask", bob.name, "Which editor?"], env=env, stderr=terminal) as asking:
        os.close(terminal)
        try:
            shown = b""
            while b"to press Run" not in shown:
                shown += await asyncio.to_thread(os.read, screen, 4_096)
        finally:
            asking.kill()
            os.close(screen)
    assert bool(COLOUR.search(shown)) == (not no_color)


def test_starting_imports_no_commands_work():
    loaded = output_of(sys.executable, "-c", "import sys, parley_cli.main; print(*sys.modules)").split()
    heavy = {"httpx", "websockets", "rich", "parley_cli.responder", "parley_cli.daemon", "parley_cli.doctor"}
    assert heavy.intersection(loaded) == set()


def test_the_command_reference_is_current():
    generated = output_of(sys.executable, REPOSITORY / "scripts/command_reference.py")
    stale = "Run: scripts/uv run scripts/command_reference.py > docs/commands.md"
    assert (REPOSITORY / "docs/commands.md").read_text() == generated, stale


def test_the_handlers_page_has_every_key_and_starter():
    page = (REPOSITORY / "docs/handlers.md").read_text()
    wanted = [*Config.__struct_fields__, *(agent.command for agent in AGENTS)]
    assert [text for text in wanted if f"`{text}`" not in page.replace("`[env]`", "`env`")] == []
