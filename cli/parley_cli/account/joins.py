"""Remembers each invite that this machine has used, until the inviter presses Connect."""

import time
import unicodedata
from contextlib import suppress
from typing import Final

from msgspec import Struct

from parley_cli.base import home
from parley_cli.base.errors import Failure
from parley_cli.base.terminal import say
from parley_cli.relay import credentials
from parley_cli.relay.client import Client
from parley_cli.relay.credentials import Credentials
from parley_shared.api import Person

FILE: Final = "joins.json"
_SHOWN_AFTER_EXPIRY: Final = 30 * 24 * 3_600


class PendingJoin(Struct):
    """An invite that this machine has used. `id` and `name` are the inviter's."""

    id: str
    name: str
    expires_at: float
    code: str | None = None  # since its owner may well repeat `parley join`

    @property
    def status(self) -> str:
        return "pending" if time.time() < self.expires_at else "not accepted"


def same_name(typed: str, username: str) -> bool:
    """Compares as the relay does: in any case, and with or without `@`."""
    return unicodedata.normalize("NFKC", typed).strip().removeprefix("@").lower() == username.lower()


def spend(code: str, login: Credentials) -> str:
    """Uses the invite, unless this machine already has. Says how the request stands, and returns the next step."""
    join = next((join for join in _pending() if join.code == code), None)
    if join and any(person.id == join.id for person in contacts(login)):
        say(f"You have used this invite, and {join.name} is now a contact.")
        return f'Next: parley ask @{join.name} "..."'
    if not join or join not in remembered():  # the relay refuses one that has come to nothing
        joined = Client.of(login).join(code)
        join = PendingJoin(joined.id, joined.name, joined.expires_at, code)
        _save([*(other for other in remembered() if other.id != join.id), join])
    say(f"Your request to {join.name} is pending. You get a DM when they press Connect.")
    say(f'Then you can ask: parley ask @{join.name} "..."')
    return "Next: `parley install --share PATH` lets friends ask you about a folder. Plain `parley install` asks which."


def contacts(login: Credentials) -> list[Person]:
    """Fetches the contacts, and leaves remembered only the joins that have not made one."""
    _forget_accepted(login)
    people = Client.of(login).contacts()
    now, connected = time.time(), {person.id for person in people}
    _save([join for join in remembered() if join.id not in connected and now < join.expires_at + _SHOWN_AFTER_EXPIRY])
    return people


def pending_with(name: str) -> PendingJoin | None:
    return next((join for join in _pending() if same_name(name, join.name)), None)


def awaited_inviter(name: str) -> str | None:
    """Their username, if this machine has used their invite and they have yet to press Connect."""
    with suppress(Failure):  # this only adds to what the caller says
        _forget_accepted(credentials.require())
        if join := pending_with(name):
            return join.name
    return None


def forget(account_id: str) -> None:
    _save([join for join in remembered() if join.id != account_id])


def remembered() -> list[PendingJoin]:
    return home.read_json(FILE, list[PendingJoin]) or []


def _pending() -> list[PendingJoin]:
    return [join for join in remembered() if join.status == "pending"]


def _forget_accepted(login: Credentials) -> None:
    """It asks the relay, since one who has pressed Connect and then removed us is no longer a contact."""
    if pending := _pending():
        with suppress(Failure):  # an older relay cannot say
            unaccepted = Client.of(login).unaccepted_joins()
            _save([join for join in remembered() if join not in pending or join.id in unaccepted])


def _save(joins: list[PendingJoin]) -> None:
    if joins != remembered():
        home.write_json(FILE, joins)
