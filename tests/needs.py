"""Things that tests need from outside the project. Each skips, naming what is missing."""

import os
import shutil
import socket
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from parley_cli.base.errors import Failure
from parley_cli.sandbox import machine
from rig import agents, offline

_CHROME_ON_A_MAC = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    # With no graphics card, Chromium would emulate one. And a process for each page costs more than most tests do.
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--process-per-site",
]


# How a skip's reason starts if no other system could run the test. Elsewhere, CI allows such a skip.
LINUX = "needs Linux"


def linux(what):
    """For a test of, or by means of, something that only Linux has."""
    if sys.platform != "linux":
        pytest.skip(f"{LINUX}, for {what}")


def linux_only(what):
    """The same, as a mark."""
    return pytest.mark.skipif(sys.platform != "linux", reason=f"{LINUX}, for {what}")


def loopback_addresses(*addresses):
    """Linux answers on all of 127.0.0.0/8, but a Mac only on 127.0.0.1."""
    for address in addresses:
        try:
            socket.create_server((address, 0)).close()
        except OSError:
            pytest.skip(f"needs the address {address}: run `sudo ifconfig lo0 alias {address}`")


def program(*names, path=None):
    """The full path of the first of `names` that is installed."""
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    pytest.skip(f"needs the program {names[0]}")


def sandbox():
    try:
        machine.program()
    except Failure as failure:
        pytest.skip(f"needs the sandbox: {failure}")


def agent(name):
    """The full path of a real agent: the project's own pinned copy, never one that is on PATH."""
    assert offline.inside(), "mark the test `offline`: a real agent must not see the network or your home"
    return agents.program(name) or pytest.skip(f"needs the real agents: run {agents.INSTALL_COMMAND}")


def speech_model():
    """The folder of openai/whisper-base, as `duma voice download` leaves it."""
    folder = Path(__file__).parents[1] / ".tools" / "duma" / "model"
    if not (find_spec("faster_whisper") and folder.is_dir()):
        pytest.skip("needs the duma-voice extra and a speech model: run scripts/install-speech-model")
    return folder


def chromium():
    """Keyword arguments for Playwright's `launch`. The headless shell is Chromium without its menus and tabs."""
    executable = program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", _CHROME_ON_A_MAC)
    return {"executable_path": executable, "args": CHROMIUM_FLAGS}


def discord_openapi():
    path = os.environ.get("DISCORD_OPENAPI")
    if not path:
        pytest.skip("needs DISCORD_OPENAPI, the path of specs/openapi.json from discord/discord-api-spec")
    return Path(path)
