"""What the service runs, and what it is given of the shell that installs it."""

import getpass
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Final

from parley_cli.agents.routes import KEY_VARIABLES
from parley_cli.base import home
from parley_cli.base.errors import Failure
from parley_cli.config import Config
from parley_cli.sandbox.policy import CERTIFICATE_VARIABLES

# How to reach the relay, and where agents keep their settings. A login or key is never among them.
_CARRIED: Final = re.compile(
    rf"LANG|LC_ALL|LC_CTYPE|PARLEY_TIMING|{'|'.join(CERTIFICATE_VARIABLES)}|(?i:(HTTPS?|ALL|NO)_PROXY)"
    r"|XDG_(CONFIG|DATA|STATE|CACHE)_HOME|CLAUDE_CONFIG_DIR|CODEX_HOME|GEMINI_CLI_HOME|LLM_USER_PATH|OLLAMA_HOST"
)
_UNWRITABLE: Final = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


def command() -> list[str]:
    """The service's command line. `-P` keeps Python from importing files in the working folder."""
    return [_checked("Python's path", sys.executable), "-P", "-m", "parley_cli", "listen", "--service"]


def variables() -> dict[str, str]:
    recorded = {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": str(Path.home()),
        "PARLEY_HOME": str(home.folder()),
        **{name: value for name, value in sorted(os.environ.items()) if _CARRIED.fullmatch(name)},
    }
    if certificates := recorded.get("SSL_CERT_FILE"):
        recorded["SSL_CERT_FILE"] = str(Path(certificates).absolute())  # the service runs in another folder
    with suppress(KeyError, OSError):  # a user id with no name
        recorded["USER"] = os.environ.get("USER") or getpass.getuser()
    return {name: _checked(name, value) for name, value in recorded.items()}


def keys_left_behind(settings: Config) -> list[str]:
    """The names of agents' keys that this shell has, and the service's handler will lack."""
    return [name for name in KEY_VARIABLES if os.environ.get(name) and name not in settings.env]


def _checked(name: str, value: str) -> str:
    if _UNWRITABLE.search(value):
        raise Failure(f"{name} holds a control character or is not UTF-8, so a service cannot record it. Change it.")
    return value
