"""A systemd user unit."""

from contextlib import suppress
from pathlib import Path
from typing import Final

from parley_cli.base.errors import Failure
from parley_cli.service.manager import RESTART_SECONDS, STOP_SECONDS, call, refusal

UNIT: Final = "parley.service"

# systemd refuses a quote in a program's path, and expands `$` in its argv[0] only. Arguments have neither trouble.
_LAUNCHER: Final = ["/bin/sh", "-c", 'exec "$@"', "parley"]

_TEMPLATE: Final = """\
# Written by `parley install`, which replaces it each time.
[Unit]
Description=Parley responder
StartLimitIntervalSec=0

[Service]
ExecStart={command}
{variables}
Restart=on-failure
RestartSec={restart}
TimeoutStopSec={stop}
KillMode=mixed
UMask=0077
SyslogIdentifier=parley

[Install]
WantedBy=default.target
"""


class Systemd:
    """Runs the responder as a systemd user unit, on Linux."""

    name = "systemd"
    program = "systemctl"
    lifetime = "It runs while you are logged in. To keep it running from boot, run: loginctl enable-linger"
    own_log = "`journalctl --user -u parley`"

    def __init__(self) -> None:
        # Not under XDG_CONFIG_HOME: systemd does not see the value that a shell profile gives it.
        self.path = Path.home() / ".config/systemd/user" / UNIT

    def define(self, command: list[str], variables: dict[str, str]) -> bytes:
        return _TEMPLATE.format(
            command=" ".join(_quote(word).replace("$", "$$") for word in [*_LAUNCHER, *command]),
            variables="\n".join(_assignment(*variable) for variable in variables.items()),
            restart=RESTART_SECONDS,
            stop=STOP_SECONDS,
        ).encode()

    def sets(self, definition: bytes, variable: str, value: str) -> bool:
        return _assignment(variable, value) in definition.decode(errors="replace").split("\n")

    def start(self) -> None:
        self._systemctl("daemon-reload")
        self._systemctl("enable", UNIT)
        self._systemctl("restart", UNIT)

    def stop(self) -> None:
        self._systemctl("stop", UNIT)  # unlike `disable --now`, this works even if the file has been deleted
        self._systemctl("disable", UNIT)

    def forget(self) -> None:
        (self.path.parent / "default.target.wants" / UNIT).unlink(missing_ok=True)  # in case `disable` failed
        self.path.unlink(missing_ok=True)
        with suppress(Failure):
            self._systemctl("daemon-reload")

    def _systemctl(self, *arguments: str) -> None:
        result = call(self.program, "--user", *arguments)
        if result.returncode and "bus" in result.stdout.lower().replace(":", " ").split():
            raise refusal(
                result,
                "There is no systemd user session here, as happens under su or sudo, in containers and in some WSL "
                "setups. Log in as this user directly, or use `parley listen`.",
            )
        if result.returncode:
            raise refusal(result, f"See {self.own_log}. `parley listen` works without systemd.")


def _assignment(variable: str, value: str) -> str:
    """Unlike a command line, this gives `$` no meaning."""
    return f"Environment={_quote(f'{variable}={value}')}"


def _quote(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'
