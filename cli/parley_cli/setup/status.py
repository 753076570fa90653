"""What `parley status` reports. It comes from files and from the responders themselves, never from the network."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from parley_cli import config, service
from parley_cli.base import terminal
from parley_cli.base.errors import Failure
from parley_cli.config import Config
from parley_cli.drafting import shares
from parley_cli.relay import credentials, upgrades
from parley_cli.relay.credentials import Credentials
from parley_cli.responder import control, logfile, pause
from parley_cli.responder.activity import Activity
from parley_cli.responder.connection import Presence
from parley_cli.responder.control import Responder
from parley_cli.setup import report
from parley_shared import __version__


class Status:
    """What cannot be read counts as absent, and `problems` says why."""

    def __init__(self) -> None:
        self.manager, self.paused = service.installed(), pause.current()
        self.problems: list[str] = []
        self.login: Credentials | None = None
        self.responders: list[Responder] = []
        self.settings: Config | None = None
        with self._noting_failure():
            self.login = credentials.load()
        with self._noting_failure():
            self.responders = control.responders()
        if self.manager or config.exists():
            with self._noting_failure():
                self.settings = config.load()
                shares.check(self.settings)
                shares.check_present(self.settings)
        self.online = not self.paused and any(each.presence == Presence.ONLINE for each in self.responders)
        offered = [each.offered_version for each in self.responders if each.offered_version]
        self.newer_version = next(filter(upgrades.is_newer, offered), None)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self.problems.append(str(failure))

    def for_json(self) -> dict[str, object]:
        return {
            "installed": bool(self.manager),
            "running": bool(self.responders),
            "online": self.online,
            "account": self.login and self.login.name,
            "relay": self.login and self.login.relay,
            "manager": self.manager and self.manager.name,
            "responders": self.responders,
            "settings": self.settings and _main_settings(self.settings),
            "last_online": Activity.ONLINE.last(),
            "last_draft": Activity.DRAFT.last(),
            "config": str(config.path()),
            "log": str(logfile.path()),
            "problems": self.problems,
            "confined": self.settings and self.settings.sandbox,
            "confinement": self.settings and report.summary(self.settings),
            "paused": bool(self.paused),
            "paused_until": self.paused and self.paused.until,
            "version": __version__,
            "newer_version": self.newer_version,
        }

    def in_words(self) -> str:
        running = "\n".join(f"yes: {name_of(responder)} is {responder.presence}" for responder in self.responders)
        offline = f"no: paused {self.paused}" if self.paused else "no"
        rows = {
            "Installed": f"yes, with {self.manager.name}" if self.manager else "no",
            "Running": running or "no",
            "Online": "yes" if self.online else offline,
            "Account": self.login.name if self.login else "not logged in",
            "Relay": self.login.relay if self.login else "none",
        }
        if settings := self.settings:
            rows |= {
                "Config": str(config.path()),
                "Command": settings.command,
                **({} if settings.sandbox else {"Folder": str(settings.folder)}),  # or `parley sandbox` gives it
                "Timeout": f"{settings.timeout:g} s" if settings.timeout else "the ask's deadline",
                "Redaction": "on" if settings.redact else "off",
            }
        rows["Last online"] = "now" if self.online else _when(Activity.ONLINE.last())
        rows["Last draft"] = _when(Activity.DRAFT.last())
        confinement = [report.summary(settings)] if settings else []
        advice = [*self._out_of_date(), *(self.problems or self._next_steps())]
        return "\n\n".join([terminal.table(rows), *confinement, *advice])

    def _out_of_date(self) -> Iterator[str]:
        if self.login and self.newer_version:
            yield upgrades.advice(self.login.relay, self.newer_version)
        for responder in self.responders:
            if responder.version and responder.version != __version__:
                restart = how_to_restart(responder)
                yield f"Parley {__version__} is installed, but {name_of(responder)} runs {responder.version}. {restart}"

    def _next_steps(self) -> list[str]:
        if not self.login:
            return ["Next: `parley join LINK` or `parley login --relay URL` logs you in."]
        if self.manager and not any(responder.service for responder in self.responders):
            return ["The service has stopped. `parley logs` may say why, and `parley install` starts it again."]
        if not self.responders:
            return ["Next: `parley install` puts you online."]
        return [] if self.online or self.paused else ["For why it is not online, see `parley logs`."]


def _main_settings(settings: Config) -> dict[str, object]:
    """Without [env], as it holds keys."""
    return {
        "command": settings.command,
        "cwd": str(settings.folder),
        "timeout": settings.timeout,
        "redact": settings.redact,
        "share": list(map(str, settings.shared_paths)) if settings.sandbox else None,
        "hosts": report.reached(settings) if settings.sandbox else [],
    }


def name_of(responder: Responder) -> str:
    return f"{'the service' if responder.service else '`parley listen`'} (pid {responder.pid})"


def how_to_restart(responder: Responder) -> str:
    return "Restart it with `parley install`." if responder.service else "Stop it, and start it again."


def _when(moment: datetime | None) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}" if moment else "never"
