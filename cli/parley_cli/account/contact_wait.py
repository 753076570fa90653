"""`contacts --wait`: polls the relay until a contact is online."""

import signal
import time
from typing import Final

from parley_cli.account import joins
from parley_cli.base import environment
from parley_cli.base.errors import Failure
from parley_cli.base.terminal import note
from parley_cli.relay import credentials
from parley_cli.relay.client import Client
from parley_cli.relay.credentials import Credentials
from parley_shared import limits
from parley_shared.outcomes import Cause

_TEMPORARY: Final = frozenset({Cause.UNREACHABLE, Cause.STORAGE_FAILED, Cause.BUS_DOWN, Cause.OVER_LIMIT})


class _TimeIsUp(BaseException):
    """The wait is over. It is not an Exception, so that the HTTP library that it interrupts cannot catch it."""


def until_online(name: str, seconds: float) -> str | None:
    """The contact's username once they are online, or None if time runs out. Says what it is waiting for."""
    if not limits.SHORTEST_TIMEOUT <= seconds <= limits.INVITE_LIFETIME:
        raise Failure(f"The limits for --timeout are 1 second and {limits.INVITE_LIFETIME // 3_600} hours.")
    login, pause, last_said = credentials.require(), environment.timing().redial, None

    def give_up(*_: object) -> None:
        raise _TimeIsUp

    try:
        # An alarm, since a silent relay can hold one request for longer than the whole wait.
        signal.signal(signal.SIGALRM, give_up)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            while True:
                username, obstacle = _check(login, name)
                if obstacle is None:
                    return username
                if obstacle != last_said:
                    note(last_said := obstacle)
                time.sleep(pause)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _TimeIsUp:
        note(f"Timed out before {name} was seen online." if last_said else "Timed out: the relay did not answer.")
        return None


def _check(login: Credentials, name: str) -> tuple[str, str | None]:
    """Checks the contact once. Returns their username, and why they are not online yet, if they are not."""
    try:
        people = [Client.of(login).account()] if joins.same_name(name, login.name) else joins.contacts(login)
    except Failure as failure:
        if failure.cause not in _TEMPORARY:
            raise
        return name, f"Waiting for the relay. {failure}"
    match [person for person in people if joins.same_name(name, person.name)]:
        case [person]:
            return person.name, None if person.online else f"Waiting for {person.name} to come online."
        case []:
            if join := joins.pending_with(name):
                return join.name, f"Waiting for {join.name} to press Connect."
            return name, f"Waiting for {name}, who is not among your contacts yet. If that is a typo, press Ctrl-C."
        case _:
            raise Failure(
                "Two of your contacts were last seen under that name. "
                "Ask the one who has since changed theirs to run `parley login` again."
            )
