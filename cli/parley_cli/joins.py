"""The invites that this machine has used. Only the CLI remembers them, so the relay can forget."""

import time
from typing import Final

from parley_cli import home
from parley_shared.api import Joined, Person

FILE: Final = "joins.json"
_SHOWN_AFTER_EXPIRY: Final = 30 * 24 * 3_600


def remember(joined: Joined) -> None:
    home.write_json(FILE, [*(other for other in _load() if other.id != joined.id), joined])


def forget(account_id: str) -> None:
    _keep_only([join for join in _load() if join.id != account_id])


def unsettled(contacts: list[Person]) -> list[tuple[Joined, str]]:
    """Each join that has not become a contact, and its status. Forgets those that have."""
    now, connected = time.time(), {person.id for person in contacts}
    joins = [join for join in _load() if join.id not in connected and now < join.expires_at + _SHOWN_AFTER_EXPIRY]
    _keep_only(joins)
    return [(join, "pending" if now < join.expires_at else "not accepted") for join in joins]


def _load() -> list[Joined]:
    return home.read_json(FILE, list[Joined]) or []


def _keep_only(joins: list[Joined]) -> None:
    if joins != _load():
        home.write_json(FILE, joins)
