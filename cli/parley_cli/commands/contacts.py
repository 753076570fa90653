"""`invite`, `join`, `contacts` and `remove`."""

import re
from contextlib import suppress
from typing import Annotated

import typer

from parley_cli import credentials
from parley_cli.commands import options
from parley_cli.errors import Failure
from parley_cli.terminal import say, say_json
from parley_shared.outcomes import Cause

_LINK = re.compile(r"<?(?P<relay>\S+)/i/(?P<code>[^/?#>\s]+)/?(?:[?#]\S*)?>?", re.IGNORECASE)


def invite(as_json: options.Json = False) -> None:
    """Make a single-use invite for a friend."""
    from datetime import UTC, datetime

    from parley_cli.client import Client

    made = Client.of(credentials.require()).invite()
    expires_at = datetime.fromtimestamp(made.expires_at, UTC)
    if as_json:
        say_json({"code": made.code, "link": made.link, "expires_at": expires_at})
        return
    say(f"Code: {made.code}\nLink: {made.link}\n")
    say(f"Send the link to one friend. It works once, until {expires_at.astimezone():%a %d %b %H:%M}.")
    say("When they join, press Connect on the card in your Discord DMs.")


def join(
    invite: Annotated[list[str], typer.Argument(metavar="CODE|LINK", help="The invite that a friend sent you.")],
    relay: options.Relay = None,
    no_browser: options.NoBrowser = False,
) -> None:
    """Use a friend's invite, logging in first if need be."""
    from parley_cli import joins
    from parley_cli.client import Client
    from parley_cli.login import choose_relay, log_in

    code = " ".join(invite).strip()
    if link := _LINK.fullmatch(code):
        relay, code = link["relay"], link["code"]
    if sum(map(str.isalnum, code)) != 6 or len(code) > 40:
        raise Failure("An invite is a code of 6 characters, or a link that ends in /i/CODE. Check what you were sent.")

    address, joined = choose_relay(relay), None
    if current := credentials.load():
        try:
            joined = Client.of(current).join(code)
        except Failure as failure:
            if failure.cause != Cause.NOT_LOGGED_IN:
                raise
    if joined is None:
        joined = Client.of(log_in(address, browser=not no_browser)).join(code)
        say()
    joins.remember(joined)
    say(f"Your request to {joined.name} is pending. You get a DM when they press Connect.")
    say(f'Next: `parley install` puts you online, and once connected, try: parley ask @{joined.name} "..."')


def contacts(as_json: options.Json = False) -> None:
    """List your contacts, and the joins that are still pending."""
    from parley_cli import joins
    from parley_cli.client import Client

    people = Client.of(credentials.require()).contacts()
    pending = [(join.name, status) for join, status in joins.unsettled(people)]
    if as_json:
        say_json(
            {
                "contacts": [{"name": person.name, "online": person.online} for person in people],
                "pending": [{"name": name, "status": status} for name, status in pending],
            }
        )
        return
    rows = [(person.name, "online" if person.online else "offline") for person in people] + pending
    width = max((len(name) for name, _ in rows), default=0)
    say("\n".join(f"{name:{width}}  {status}" for name, status in rows) or "No contacts yet. Run `parley invite`.")


def remove(name: Annotated[str, typer.Argument(metavar="NAME", help="A contact's Discord username.")]) -> None:
    """Remove a contact, in both directions. They are not told."""
    from parley_cli import joins
    from parley_cli.client import Client

    removed = Client.of(credentials.require()).remove(name[:200])
    with suppress(Failure):  # the contact is gone either way
        joins.forget(removed.id)
    say(f"Removed {removed.name}. They are not told.")
