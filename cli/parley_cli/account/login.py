"""Logging this machine in and out."""

import secrets
import sys
from contextlib import suppress
from typing import Final
from urllib.parse import urlencode

from msgspec import Struct

from parley_cli.account import browser as browsers
from parley_cli.account import joins
from parley_cli.base import home
from parley_cli.base.errors import Failure
from parley_cli.base.terminal import ask, note, say
from parley_cli.relay import credentials
from parley_cli.relay.client import Client
from parley_cli.relay.credentials import Credentials
from parley_shared import addresses, api, limits
from parley_shared.outcomes import Cause

_UNFINISHED: Final = "login.json"


class _Unfinished(Struct):
    """A login that has begun. It is on disk so that `login --code` can finish it."""

    relay: str
    verifier: str
    invite: str | None = None  # to use once logged in


def choose_relay(named: str | None) -> str:
    """The relay that was named, or else the one that this machine is, or was being, logged in to. They must agree."""
    current = credentials.load()
    if not named:
        if known := current or home.read_json(_UNFINISHED, _Unfinished):
            return known.relay
        raise Failure("No relay is named. Use a friend's invite link, or give --relay URL (or set PARLEY_RELAY).")
    try:
        relay = addresses.canonical(named)
    except ValueError as error:
        raise Failure(f"Cannot use {named} as a relay: {error}.") from None
    if current and current.relay != relay:
        raise Failure(f"You are logged in to {current.relay}, not {relay}. To switch, run `parley logout` first.")
    return relay


def log_in(relay: str, *, browser: bool, invite: str | None = None) -> str:
    """Logs in, then uses the invite, or that of a `join` that was cut short. Returns the next step."""
    if credentials.load() is None:
        say(f"Logging in to the relay at {relay}")
        say("Its operator can read what passes through it, and enforces both gates: go on only if you trust them.\n")
    login = _Unfinished(relay, secrets.token_urlsafe(48), invite or _unused_invite(relay))
    # Also proves that the folder can be written to, before there is a token to lose.
    home.write_json(_UNFINISHED, login)
    return _welcome(login, (_in_browser(login) if browser else None) or _at_prompt(login))


def finish(code: str) -> str:
    """Finishes the login that an earlier command began. Returns the next step."""
    if (login := home.read_json(_UNFINISHED, _Unfinished)) is None:
        raise Failure("No login has been begun on this machine. Run `parley login --no-browser` first.")
    return _welcome(login, _exchange(login, code))


def log_out(current: Credentials, *, delete_account: bool, force: bool) -> None:
    client = Client.of(current)
    try:
        (client.delete_account if delete_account else client.log_out)()
    except Failure as failure:
        if delete_account:
            raise
        if failure.cause != Cause.NOT_LOGGED_IN:
            if not force:
                raise Failure(f"{failure}\nTo forget the login without revoking it, add --force.") from None
            note("The relay was not told, so the token has not been revoked.")
    for name in (credentials.FILE, joins.FILE, _UNFINISHED):
        home.remove(name)


def _unused_invite(relay: str) -> str | None:
    with suppress(Failure):  # a damaged file is about to be replaced
        if (earlier := home.read_json(_UNFINISHED, _Unfinished)) and earlier.relay == relay:
            return earlier.invite
    return None


def _begin(login: _Unfinished, port: int | None) -> api.LoginBegun:
    begun = Client(login.relay).begin_login(api.challenge_for(login.verifier), port)
    if not begun.url.startswith(("https://", "http://")):  # a relay must not make the browser open a file, or a program
        raise Failure("The relay gave a login link that is not a web address. Tell its operator.")
    return begun


def _in_browser(login: _Unfinished) -> api.LoggedIn | None:
    """None if there is no browser, or none starts."""
    if not (found := browsers.find()):
        return None

    def last_page(page: str, **query: str) -> str | None:
        return f"{login.relay}/login/{page}?{urlencode(query)}" if begun.last_pages else None

    with browsers.Loopback() as loopback:
        begun = _begin(login, loopback.port)
        if loopback.open(found, begun.url):
            note("Opening Discord in your browser. If nothing appears, open this link on this computer:")
            note(f"\n{begun.url}\n")
            note("To use another device, press Ctrl-C and add --no-browser.")
        while visit := loopback.next_visit():
            try:
                result = _exchange(login, _code_of(visit))
            except Failure as failure:
                if failure.cause == "bad_code":  # a second click on Authorize has replaced it, and is on its way
                    visit.show("Not logged in yet", "If your terminal still waits, press Ctrl-C and run it again.")
                    continue
                page = last_page("failed", why=visit.error or failure.cause)
                visit.show("Not logged in", str(failure), instead=None if failure.cause == Cause.UNREACHABLE else page)
                raise
            page = last_page("done", name=result.name)
            visit.show(
                f"Logged in as {result.name}", "You can close this tab and go back to your terminal.", instead=page
            )
            return result
    note("No browser opened.")
    return None


def _code_of(visit: browsers.Visit) -> str:
    if visit.code:
        return visit.code
    if visit.error == "access_denied":
        raise Failure("The login was cancelled on Discord. Run `parley login` to start again.")
    raise Failure(
        "Discord did not confirm who you are. Run `parley login` again, and tell the relay's operator if this lasts."
    )


def _at_prompt(login: _Unfinished) -> api.LoggedIn:
    say(f"Open this link in any browser, and sign in with Discord:\n\n{_begin(login, None).url}\n")
    while code := ask("Code from the last page: "):
        try:
            return _exchange(login, code)
        except Failure as failure:
            if failure.cause != "bad_code" or not sys.stdin.isatty():
                raise
            note(str(failure))
    later = f"Not logged in yet. Finish within {limits.LOGIN_LIFETIME // 60} minutes with: parley login --code CODE"
    raise Failure(f"{later}\nThat also uses the invite." if login.invite else later)


def _exchange(login: _Unfinished, code: str) -> api.LoggedIn:
    """Swaps the code for a token, and saves it."""
    relay, previous = choose_relay(login.relay), credentials.load()
    result = Client(relay).finish_login(code[:200], login.verifier)
    credentials.save(Credentials(relay, result.token, result.id, result.name))
    home.remove(_UNFINISHED)
    if previous:
        with suppress(Failure):  # its token has just been overwritten, so nothing else could revoke it
            Client.of(previous).log_out()
        if previous.id != result.id:
            home.remove(joins.FILE)
    return result


def _welcome(login: _Unfinished, result: api.LoggedIn) -> str:
    """Says where the person stands, and uses their invite. Returns the next step."""
    say(f"Logged in as {result.name}.")
    if result.welcome.delivered:
        say("Parley has sent you a welcome DM.")
    else:
        say(f"Discord refused Parley's welcome DM, so nobody can ask you anything yet. {result.welcome.advice}")
    say("For cards on your phone, turn on this app's notifications in Discord, under Settings > Authorized Apps.\n")
    if not result.member:
        say("This relay is by invitation, so you are a guest until a member presses Connect for you.")
        say(f"A guest cannot invite anyone, and is forgotten after {limits.GUEST_LIFETIME // 3_600} hours.")

    if login.invite:
        try:
            return joins.spend(login.invite, credentials.require())
        except Failure as failure:
            raise Failure(f"You are logged in, but `parley join {login.invite}` failed. {failure}") from None
    if not result.member:
        say(f"Use a member's invite with `parley join LINK`, or ask the host for `parley-relay admit {result.name}`.")
        return "Next: once you are a member, `parley install --share PATH` puts you online."
    return "Next: `parley invite` or `parley join LINK` makes a contact; `parley install --share PATH` puts you online."
