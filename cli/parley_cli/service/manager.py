"""What launchd and systemd have in common. Either restarts the service after any exit but a successful one."""

import subprocess
from typing import Final

from parley_cli.base.errors import Failure

STOP_SECONDS: Final = 10  # from SIGTERM to SIGKILL: ample for the responder to end its handlers
RESTART_SECONDS: Final = 5
_COMMAND_SECONDS: Final = 60


def call(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=_COMMAND_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(f"Cannot run {command[0]}: {error}. `parley listen` works without it.") from None


def refusal(result: subprocess.CompletedProcess[str], advice: str) -> Failure:
    said = f": {result.stdout.strip()}" if result.stdout.strip() else "."
    return Failure(f"`{' '.join(result.args)}` failed with status {result.returncode}{said}\n{advice}")
