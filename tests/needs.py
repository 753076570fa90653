"""Things that tests need from outside the project. Each skips, naming what is missing."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from parley_cli.errors import Failure
from parley_cli.sandbox import machine
from rig import agents, offline

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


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
    """Keyword arguments for Playwright's `launch`."""
    executable = program("chromium", "chromium-browser", "google-chrome")
    return {"executable_path": executable, "args": CHROMIUM_FLAGS}


def discord_openapi():
    path = os.environ.get("DISCORD_OPENAPI")
    if not path:
        pytest.skip("needs DISCORD_OPENAPI, the path of specs/openapi.json from discord/discord-api-spec")
    return Path(path)
