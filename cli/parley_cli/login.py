"""Logging this machine in and out."""

import secrets
import sys
from contextlib import suppress
from typing import Final

from msgspec import Struct

from parley_cli import credentials, home, joins
from parley_cli.browser import Loopback
from parley_cli.client import Client
from parley_cli.credentials import Credentials
from parley_cli.errors import Failure
from parley_cli.terminal import note, say
from parley_shared import addresses, api
from parley_shared.outcomes import Cause

_UNFINISHED: Final = "login.json"


class _Unfinished(Struct):
    relay: str
    verifier: str


def choose_relay(named: str | None) -> str:
    """The relay that was named, or else the one that this machine is logged in to. They must agree."""
    current = credentials.load()
    if not named:
        if current is None:
            raise Failure("No relay is named. Use a friend's invite link, or give --relay URL (or set PARLEY_RELAY).")
        return current.relay
    try:
        relay = addresses.canonical(named)
    except ValueError as error:
        raise Failure(f"Cannot use {named} as a relay: {error}.") from None
    if current and current.relay != relay:
        raise Failure(f"You are logged in to {current.relay}, not {relay}. To switch, run `parley logout` first.")
    return relay


def log_in(relay: str, *, browser: bool) -> Credentials:
    if credentials.load() is None:
        say(f"Logging in to the relay at {relay}")
        say("Its operator can read what passes through it, and enforces both gates: go on only if you trust them.\n")
    client, verifier = Client(relay), secrets.token_urlsafe(48)
    challenge = api.challenge_for(verifier)
    # Also proves that the folder can be written to, before there is a token to lose.
    home.write_json(_UNFINISHED, _Unfinished(relay, verifier))

    if browser:
        with Loopback() as loopback:
            url = _checked(client.begin_login(challenge, loopback.port).url)
            note("Opening Discord in your browser. If none appears, press Ctrl-C and add --no-browser.")
            if code := loopback.sign_in(url):
                return finish(code)
        note("No browser opened.")
    url = _checked(client.begin_login(challenge, None).url)
    say(f"Open this link in any browser, and sign in with Discord:\n\n{url}\n")
    return _finish_at_prompt()


def finish(code: str) -> Credentials:
    if (unfinished := home.read_json(_UNFINISHED, _Unfinished)) is None:
        raise Failure("No login has been begun on this machine. Run `parley login --no-browser` first.")
    relay, previous = choose_relay(unfinished.relay), credentials.load()
    result = Client(relay).finish_login(code[:200], unfinished.verifier)
    current = Credentials(relay, result.token, result.id, result.name)
    credentials.save(current)
    home.remove(_UNFINISHED)
    if previous:
        with suppress(Failure):  # its token has just been overwritten, so nothing else could revoke it
            Client.of(previous).log_out()
        if previous.id != current.id:
            home.remove(joins.FILE)

    say(f"Logged in as {result.name}.")
    if result.welcome.delivered:
        say("Parley has sent you a welcome DM.")
    else:
        say(f"Discord refused Parley's welcome DM, so nobody can ask you anything yet. {result.welcome.advice}")
    say("For cards on your phone, turn on this app's notifications in Discord, under Settings > Authorized Apps.")
    return current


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


def _finish_at_prompt() -> Credentials:
    later = "Not logged in yet. Finish within 10 minutes with: parley login --code CODE"
    while True:
        print("Code from the last page: ", end="", file=sys.stderr, flush=True)
        code = sys.stdin.buffer.readline().decode(errors="replace").strip() if sys.stdin else ""
        if not (sys.stdin and sys.stdin.isatty() and code):
            note("")
        if not code:
            raise Failure(later)
        try:
            return finish(code)
        except Failure as failure:
            if failure.cause != "bad_code" or not sys.stdin.isatty():
                raise
            note(str(failure))


def _checked(url: str) -> str:
    """A relay must not make the browser open a file, or another program."""
    if not url.startswith(("https://", "http://")):
        raise Failure("The relay gave a login link that is not a web address. Tell its operator.")
    return url
