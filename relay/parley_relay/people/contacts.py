"""An account's contacts: finding one by name, listing them, and removing one."""

import asyncio
import unicodedata

from parley_relay.asks.registry import Registry
from parley_relay.base.errors import NotAContact, Refusal
from parley_relay.people.invites import blank_withdrawn
from parley_relay.rooms import is_online
from parley_relay.services import Services
from parley_relay.store import Store
from parley_relay.store.accounts import Account
from parley_shared import api
from parley_shared.outcomes import Cause


def plain_name(typed: str) -> str:
    """A name as someone typed it, in the form in which names are compared."""
    return unicodedata.normalize("NFKC", typed).strip().removeprefix("@").lower()


async def resolve(store: Store, account: Account, typed: str, *, or_self: bool = False) -> Account:
    """Looks among the account's own contacts only, so the answer says nothing about anyone else."""
    name, candidates = plain_name(typed), await store.contacts.of(account.id)
    if or_self:
        candidates.append(account)
    matches = [person for person in candidates if person.username.lower() == name]
    if not matches:
        raise NotAContact
    if len(matches) > 1:  # a username has changed hands, and its old holder has not been seen since
        who = "You and one of your contacts" if account in matches else "Two of your contacts"
        raise Refusal(
            Cause.AMBIGUOUS_NAME,
            f"{who} were last seen under that name. "
            "Ask the one who has since changed theirs to run `parley login` again.",
            409,
        )
    return matches[0]


async def list_contacts(services: Services, account: Account) -> api.ContactList:
    people = await services.store.contacts.of(account.id)
    presence = await asyncio.gather(*(is_online(services, person.id) for person in people))
    return api.ContactList(
        [api.Person(person.id, person.username, online) for person, online in zip(people, presence, strict=True)]
    )


async def remove(services: Services, registry: Registry, account: Account, name: str) -> api.Removed:
    contact = await resolve(services.store, account, name)
    await services.store.contacts.sever(account.id, contact.id)
    await registry.sever(await services.store.asks.open_between(account.id, contact.id))
    await blank_withdrawn(services)
    return api.Removed(contact.id, contact.username)
