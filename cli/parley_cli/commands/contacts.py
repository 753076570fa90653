"""`invite`, `join`, `contacts` and `remove`."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

import typer

from parley_cli.ask.endings import EXIT_CODES
from parley_cli.base.errors import Failure
from parley_cli.base.terminal import say, say_json
from parley_cli.commands import options
from parley_cli.relay import credentials
from parley_shared import api, limits
from parley_shared.outcomes import Status


def invite(
    as_json: options.Json = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="End all your unspent invites instead.")] = False,
) -> None:
    """Make a single-use invite for a friend."""
    from parley_cli.relay.client import Client

    client = Client.of(credentials.require())
    if revoke:
        (say_json if as_json else _say_revoked)(client.revoke_invites())
        return
    made = client.invite()
    expires_at = datetime.fromtimestamp(made.expires_at, UTC)
    if as_json:
        say_json({"code": made.code, "link": made.link, "expires_at": expires_at})
        return
    say(f"Code: {made.code}\nLink: {made.link}\n")
    say(f"Send the link to one friend. It works once, until {expires_at.astimezone():%a %d %b %H:%M}.")
    say("When they join, press Connect on the card in your Discord DMs.")


def _say_revoked(ended: api.InvitesRevoked) -> None:
    count = ended.revoked
    say(f"Revoked {count} unspent invite{'s' * (count != 1)}." if count else "You had no unspent invites.")
    if ended.waiting == 1:
        say("1 invite was already used. To turn that person away, press Ignore on the card in your Discord DMs.")
    elif ended.waiting:
        say(f"{ended.waiting} invites were already used. To turn anyone away, press Ignore on their card in Discord.")


def join(
    invite: Annotated[list[str], typer.Argument(metavar="CODE|LINK", help="The invite that a friend sent you.")],
    relay: options.Relay = None,
    no_browser: options.NoBrowser = False,
) -> None:
    """Use a friend's invite, logging in first if need be."""
    from parley_cli.account import invites

    say(invites.use(" ".join(invite), relay, browser=not no_browser))


def contacts(
    as_json: options.Json = False,
    wait: Annotated[str | None, typer.Option(metavar="NAME", help="Wait until this contact is online.")] = None,
    timeout: Annotated[
        str | None, typer.Option(metavar="TIME", help="How long to --wait, as in 90, 90s or 5m. Default: 10m.")
    ] = None,
) -> None:
    """List your contacts, and the joins that are still pending.

    With --wait, exit 0 once that contact is online, or 5 at the timeout. They are not told.
    """
    from parley_cli.account import contact_wait, joins

    if wait is not None:
        seconds = limits.DEFAULT_TIMEOUT if timeout is None else options.timeout_seconds(timeout)
        if not wait.strip("@ "):
            raise typer.BadParameter("give a contact's Discord username.", param_hint="--wait")
        if not (username := contact_wait.until_online(wait, seconds)):
            raise typer.Exit(EXIT_CODES[Status.TIMEOUT])
        if not as_json:
            say(f"{username} is online.")
            return
    elif timeout is not None:
        raise typer.BadParameter("it goes with --wait NAME.", param_hint="--timeout")

    people = joins.contacts(credentials.require())
    pending = [(join.name, join.status) for join in joins.remembered()]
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
    from parley_cli.account import joins
    from parley_cli.relay.client import Client

    removed = Client.of(credentials.require()).remove(name[:200])
    with suppress(Failure):  # the contact is gone either way
        joins.forget(removed.id)
    say(f"Removed {removed.name}. They are not told.")
