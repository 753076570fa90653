"""The responder as a service: a launchd user agent on macOS, a systemd user unit on Linux."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Final, TypeVar

from parley_cli.base import environment, home
from parley_cli.base.errors import Failure
from parley_cli.base.terminal import say
from parley_cli.responder import control, logfile
from parley_cli.responder.connection import Presence
from parley_cli.service import invocation
from parley_cli.service.launchd import Launchd
from parley_cli.service.systemd import Systemd
from parley_shared.files import replacing

T = TypeVar("T")

# Each `define`s the service, for the file at its `path`. `start` runs that now and at each login, in place of any that
# runs. The process may outlast `stop` by a moment, and `forget` removes the definition.
Manager = Launchd | Systemd

_POLL_SECONDS: Final = 0.1


def installed() -> Manager | None:
    """This machine's manager, if it has a service that uses this PARLEY_HOME."""
    manager = _manager()
    with suppress(OSError):
        if manager.sets(manager.path.read_bytes(), "PARLEY_HOME", str(home.folder())):
            return manager
    return None


def find_manager() -> Manager:
    manager = _manager()
    if not shutil.which(manager.program):
        raise Failure("Neither launchctl nor systemctl is on your PATH. Keep `parley listen` running instead.")
    return manager


def install(manager: Manager) -> None:
    """Returns once the service is online."""
    outgoing = {responder.pid for responder in control.responders(service_only=True)}
    _start(manager)
    say(f"Installed the {manager.name} service: {manager.path}")
    _confirm_online(manager, outgoing)


def uninstall() -> None:
    manager = _manager()
    if os.path.lexists(manager.path) or control.responders(service_only=True):  # its file may have been deleted by hand
        _remove(manager)
        say(f"Removed the {manager.name} service.")
    else:
        say("The service is not installed.")
    if control.responders():
        say("A `parley listen` is still running. Stop it with Ctrl-C.")


def _manager() -> Manager:
    """Not by which definition is there: dotfiles that a Mac and a Linux machine share can hold both."""
    return Launchd() if shutil.which(Launchd.program) else Systemd()


def _start(manager: Manager) -> None:
    definition = manager.define(invocation.command(), invocation.variables())
    first = not os.path.lexists(manager.path)
    if not first and not installed():
        say(f"Replacing the service that was there with one for {home.folder()}")
    try:
        manager.path.parent.mkdir(parents=True, exist_ok=True)
        # A link to a file is followed. One to /dev/null, which is how systemd masks a unit, is replaced.
        target = manager.path.resolve() if manager.path.is_file() else manager.path
        with replacing(target) as temporary:  # private too, as a proxy's address can hold a password
            temporary.write_bytes(definition)
    except OSError as error:
        raise Failure(f"Cannot write {manager.path}: {error.strerror}. Check the folder's owner.") from None
    try:
        manager.start()
    except Failure:
        if first:
            with suppress(OSError):
                manager.forget()
        raise


def _confirm_online(manager: Manager, outgoing: set[int]) -> None:
    def first_news() -> str | None:
        started = (each for each in control.responders(service_only=True) if each.pid not in outgoing)
        silent = (Presence.STARTING, control.NOT_RESPONDING)
        return next((each.presence for each in started if each.presence not in silent), None)

    presence = _wait_for(first_news)
    if presence is None:
        raise Failure(f"But it did not come online. See `parley logs` and {manager.own_log}, or try `parley listen`.")
    if presence != Presence.ONLINE:
        raise Failure("\n".join(["But it is not online yet. Check again with `parley status`.", *logfile.tail(1)]))


def _remove(manager: Manager) -> None:
    try:
        manager.stop()
    except Failure:
        if control.responders(service_only=True):
            raise
    try:
        manager.forget()
    except OSError as error:
        raise Failure(f"Cannot remove {error.filename}: {error.strerror}. Remove it by hand.") from None
    if not _wait_for(lambda: not control.responders(service_only=True)):
        raise Failure("The service is removed, but its responder has not stopped. `parley status` gives its pid.")


def _wait_for(check: Callable[[], T]) -> T:
    """Polls until the result is truthy or the time is up, and returns the latest result."""
    deadline = time.monotonic() + environment.timing().grace
    while not (result := check()) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return result
