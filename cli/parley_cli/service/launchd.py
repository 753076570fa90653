"""A launchd user agent."""

import os
import plistlib
import subprocess
import time
from pathlib import Path
from typing import Final
from xml.parsers.expat import ExpatError

from parley_cli.base import environment, home
from parley_cli.base.errors import Failure
from parley_cli.service.manager import RESTART_SECONDS, STOP_SECONDS, call, refusal

LABEL: Final = "parley.responder"

_DOMAIN: Final = f"gui/{os.getuid()}"
_TARGET: Final = f"{_DOMAIN}/{LABEL}"
_BUSY: Final = {5, 37}  # from bootstrap, while the old job is still going; 5 also stands for much else
_STOPPED: Final = {0, 3, 36, 113}  # from bootout: done, no such process, under way, not loaded
_NO_DESKTOP: Final = {112, 125}


class Launchd:
    """Runs the responder as a launchd user agent, on macOS."""

    name = "launchd"
    program = "launchctl"
    lifetime = "It starts whenever you log in to this Mac, and is offline while the Mac sleeps."

    def __init__(self) -> None:
        self.path = Path.home() / "Library/LaunchAgents" / f"{LABEL}.plist"
        self.own_log = str(home.folder() / "launchd.log")

    def define(self, command: list[str], variables: dict[str, str]) -> bytes:
        return plistlib.dumps(
            {
                "Label": LABEL,
                "ProgramArguments": command,
                "EnvironmentVariables": variables,
                "WorkingDirectory": str(Path.home()),
                "RunAtLoad": True,
                "ProcessType": "Interactive",  # or launchd throttles the agent's CPU and disk while a friend waits
                "KeepAlive": {"SuccessfulExit": False},
                "ThrottleInterval": RESTART_SECONDS,
                "ExitTimeOut": STOP_SECONDS,
                "StandardOutPath": self.own_log,
                "StandardErrorPath": self.own_log,
                "Umask": 0o077,
            }
        )

    def sets(self, definition: bytes, variable: str, value: str) -> bool:
        try:
            return bool(plistlib.loads(definition)["EnvironmentVariables"][variable] == value)
        except (ExpatError, ValueError, LookupError, TypeError):
            return False

    def start(self) -> None:
        # Failures of these two are ignored: any that matters also makes the bootstrap fail.
        call(self.program, "bootout", _TARGET)
        call(self.program, "enable", _TARGET)  # a disable outlasts reboots
        timing = environment.timing()
        deadline = time.monotonic() + timing.grace / 2  # longer than the old job can take to stop
        while (result := call(self.program, "bootstrap", _DOMAIN, str(self.path))).returncode:
            if result.returncode not in _BUSY or time.monotonic() > deadline:
                raise _explain(result)
            time.sleep(timing.retry)

    def stop(self) -> None:
        result = call(self.program, "bootout", _TARGET)
        if result.returncode not in _STOPPED:
            raise _explain(result)

    def forget(self) -> None:
        self.path.unlink(missing_ok=True)


def _explain(result: subprocess.CompletedProcess[str]) -> Failure:
    if result.returncode in _NO_DESKTOP:
        return refusal(
            result,
            "launchd has no desktop login for this user, as happens over SSH or under sudo. "
            "Run this in Terminal on the Mac itself, or use `parley listen`.",
        )
    return refusal(
        result,
        "Check that System Settings > General > Login Items allows it in the background, and try again. "
        "`parley listen` works without launchd.",
    )
