"""The speech model in Duma's folder, and whether this Duma can run it."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Final

from duma.executable import FROZEN

DEFAULT_MODEL: Final = "openai/whisper-large-v3-turbo"
SOURCE_FILE: Final = "source.txt"


def installed_model(folder: Path) -> str | None:
    """The name or path that the model in `folder` came from, if there is a model."""
    try:
        return (folder / SOURCE_FILE).read_text("utf-8", "replace").strip()
    except OSError:
        return None


def missing_libraries() -> str | None:
    """What to do about it, if the `duma-voice` extra is not installed. It may be installed while Duma runs."""
    if find_spec("faster_whisper") and find_spec("safetensors"):
        return None
    if FROZEN:
        return "This Duma was built without local voice. Build it with `scripts/build-duma-app --voice`."
    if sys.version_info >= (3, 15):  # As in the extra's markers, in pyproject.toml.
        return "Local voice needs Python 3.11 to 3.14. Install Duma with one of those, and the `duma-voice` extra."
    return (
        "Local voice needs the `duma-voice` extra. In a clone of the project, run `pip install '.[duma-voice]'` "
        "or, if you installed with uv, `uv tool install --force '.[duma-voice]'`."
    )
