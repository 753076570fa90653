"""`parley-relay people`, `admit`, `ban` and `unban`. They change only the database, which running nodes watch."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Final

import msgspec

from parley_relay.base.errors import StartupError, StorageFailed
from parley_relay.hosting import database
from parley_relay.people import contacts
from parley_relay.store import Store
from parley_relay.store.people import PeopleStore, Standing

_DISCORD_ID: Final = re.compile(r"[0-9]{15,20}")


async def show(*, as_json: bool) -> None:
    async with _opened() as people:
        everyone = await people.everyone()
    if as_json:
        print(msgspec.json.encode({"people": everyone}).decode())
    elif not everyone:
        print("Nobody has logged in yet.")
    else:
        print(f"{'ID':<20}  {'STATUS':<6}  NAME")
        for person in everyone:
            status = "banned" if person.banned else "member" if person.member else "guest"
            name = _printable(person.name or ("" if person.banned else "(has not logged in)"))
            print(f"{person.id:<20}  {status:<6}  {name}".rstrip())


async def admit(who: str) -> None:
    async with _opened() as people:
        person = await _find(people, who)
        if person.banned:
            raise StartupError(f"{person.id} is banned. First run: parley-relay unban {person.id}")
        await people.admit(person.id)
    if person.name is None:
        print(f"{person.id} will be a member when they log in.")
    else:
        print(f"{_label(person)} is {'already' if person.member else 'now'} a member.")


async def ban(who: str) -> None:
    async with _opened() as people:
        person = await _find(people, who)
        await people.ban(person.id)
    if person.banned:
        print(f"{person.id} is already banned.")
        return
    what = "Their logins, contacts, invites and open asks are ended" if person.name else "They had no account here"
    print(f"Banned {_label(person)}. {what}.\nTo let them log in again: parley-relay unban {person.id}")


async def unban(who: str) -> None:
    async with _opened() as people:
        person = await _find(people, who, hint="A ban keeps only the id: find it with `parley-relay people`.")
        await people.unban(person.id)
    if not person.banned:
        raise StartupError(f"{_label(person)} is not banned. `parley-relay people` lists who is.")
    print(f"{person.id} can log in again, as a newcomer with no contacts.")


@asynccontextmanager
async def _opened() -> AsyncIterator[PeopleStore]:
    store = await Store.open(database.existing())
    try:
        yield store.people
    except StorageFailed as error:
        raise StartupError(f"Cannot use PARLEY_DATABASE ({error.__cause__}). Put that right, or try again.") from error
    finally:
        await store.close()


async def _find(
    people: PeopleStore,
    who: str,
    hint: str = "See `parley-relay people`. For someone who has not logged in, give their Discord user id.",
) -> Standing:
    """What looks like an id is one, so nobody can stand in for another by taking their id as a username."""
    if _DISCORD_ID.fullmatch(person_id := who.strip()):
        return await people.get(person_id) or Standing(person_id, None, member=False, banned=False)
    name = contacts.plain_name(who)
    matches = [person for person in await people.everyone() if person.name and person.name.lower() == name]
    if not matches:
        raise StartupError(f"Nobody here is named {name!r}. {hint}")
    if len(matches) > 1:
        ids = ", ".join(person.id for person in matches)
        raise StartupError(f"{len(matches)} people were last seen as {name!r}. Give the id that you mean: {ids}")
    return matches[0]


def _label(person: Standing) -> str:
    return f"{_printable(person.name)} ({person.id})" if person.name else person.id


def _printable(name: str) -> str:
    return name if name.isprintable() else ascii(name)
