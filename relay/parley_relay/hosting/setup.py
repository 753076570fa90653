"""`parley-relay setup`: four questions, each checked and saved at once, and then the portal's settings."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Final, NamedTuple

from parley_relay import settings
from parley_relay.base import envfile
from parley_relay.base.errors import StartupError
from parley_relay.discord.http import DiscordError
from parley_relay.hosting import checks, console, database
from parley_relay.hosting.console import fail, ok, say, show
from parley_relay.hosting.portal import ADDRESS, SERVER_INSTALL, USER_INSTALL, Portal
from parley_relay.settings import ENV_FILE, Install, Settings, Signup
from parley_shared.findings import Finding


class _Question(NamedTuple):
    variable: str
    label: str
    guidance: str


_ADDRESS: Final = _Question(
    "PARLEY_PUBLIC_URL",
    "Address",
    "1/6  The relay's address\n"
    "Discord and your friends reach the relay over https, at a name that must not change, such as "
    "https://relay.example.com. It need not answer yet. docs/hosting.md shows two ways to get one.",
)
_TOKEN: Final = _Question(
    "DISCORD_BOT_TOKEN",
    "Bot token",
    "2/6  A Discord app\n"
    f"Open Discord's portal, {ADDRESS}\n"
    'Press New Application and give it a name without the word "discord". Use it for nothing but Parley. '
    "Then open its Bot page, press Reset Token and copy the token. It needs no privileged intents.",
)
_SECRET: Final = _Question(
    "DISCORD_CLIENT_SECRET",
    "Client secret",
    "3/6  The app's client secret\nOpen its OAuth2 page, press Reset Secret and copy the secret.",
)
_SOURCE: Final = _Question(
    "PARLEY_INSTALL_SOURCE",
    "Install source",
    "4/6  Where friends get Parley\n"
    "Leave this empty, and the relay serves the client itself. To have the invite page name another source, give "
    "git+ and its URL, as in git+https://git.example.com/ada/parley, or a wheel's URL.",
)
_WHO_MAY_USE_IT: Final = {
    Signup.INVITE: "Only you, as the app's owner, and people invited by a member can use it. "
    "`parley-relay people` lists them.",
    Signup.OPEN: f"Anyone with a Discord account can use it. To change that, put PARLEY_SIGNUP=invite in {ENV_FILE}",
}
_DERIVED: Final = ("DISCORD_APPLICATION_ID", "DISCORD_PUBLIC_KEY")
_REPLACEABLE: Final = {*_DERIVED, *(question.variable for question in (_ADDRESS, _TOKEN, _SECRET, _SOURCE))}


class _Unfinished(Exception):
    """Something is still to do, and there is no one to ask."""


def run() -> int:
    """Gives the exit status."""
    status = 1
    try:
        _walk_through()
        return 0
    except KeyboardInterrupt:
        print()
        status = 130
    except DiscordError as error:
        show(checks.discord_trouble(error))
    except _Unfinished:
        pass
    say(f"\nSetup is not finished. Each accepted answer is in {ENV_FILE}; run `parley-relay setup` again to go on.")
    return status


def _walk_through() -> None:
    if ENV_FILE.is_dir():
        raise StartupError(f"{ENV_FILE} is a folder, and setup must write a file of that name. Use another folder.")
    known = settings.gather()
    others = {
        name: settings.parse_one(name, known.get(name, "")) for name in settings.VARIABLES if name not in _REPLACEABLE
    }
    base_url = others["DISCORD_BASE_URL"] or Settings.discord_base_url
    say(f"This sets up a Parley relay, saving each answer to {ENV_FILE.absolute()}\nYou can stop with Ctrl-C.")

    url = _ask(_ADDRESS, known, lambda url: checks.public_url(url, base_url))
    if others["PARLEY_SIGNUP"] is None and _is_new(known):
        _save({"PARLEY_SIGNUP": Signup.INVITE})  # before the token, which will mark the relay as an existing one
    token = _ask(_TOKEN, known, lambda token: checks.bot_token(Portal(base_url, url, token)))
    portal = Portal(base_url, url, token)
    app = portal.app()
    # With these two, the relay can start while Discord is down.
    _save(dict(zip(_DERIVED, (app.id, app.verify_key), strict=True)))
    if others["DISCORD_BASE_URL"]:
        _save({"DISCORD_BASE_URL": base_url})  # the token is good nowhere else
    _ask(_SECRET, known, lambda secret: checks.client_secret(portal, app, secret))
    _ask(_SOURCE, known, checks.install_source)

    chosen = settings.load()
    say(f"\n5/6  The app's settings\nThey are at {ADDRESS}/{app.id}")
    _repeat_until_passed(lambda: _configure_app(portal, chosen))
    say("\n6/6  The relay\nDiscord tests it before sending it button presses, so it must be running.")
    _repeat_until_passed(lambda: _connect_relay(portal, chosen))
    say(
        "\nThe relay is ready. If it was already running and a value has changed, restart it. On your own computer:\n"
        f"  parley login --relay {url}\n"
        "  parley invite\n"
        f"\n{_WHO_MAY_USE_IT[chosen.signup]}\n"
        "\nIf Discord refuses someone's DMs, add the bot to a server that they are in:\n"
        f"  {checks.server_link(portal, app)}"
    )


def _is_new(known: dict[str, str]) -> bool:
    """The database alone would not tell: under Docker, setup cannot see it."""
    return "DISCORD_BOT_TOKEN" not in known and not os.path.lexists(database.location(known))


def _ask(question: _Question, known: dict[str, str], check: Callable[[str], Finding]) -> str:
    """Always reads one line, even for a value that is known, so that piped answers keep their places."""
    name, current = question.variable, known.get(question.variable, "")
    secret = name in settings.SECRETS
    say(f"\n{question.guidance}")
    hints = ["hidden"] * secret + ["Enter keeps the current one"] * bool(current)
    prompt = f"{question.label} ({'; '.join(hints)}): " if hints else f"{question.label}: "
    while True:
        answer = console.read(prompt, secret=secret)
        value, finding = _parse_and_check(name, envfile.unwrap(answer or "") or current, check)
        show(finding)
        if not finding.failed:
            if f"{name}_FILE" in known:  # a secret that is kept in a file of its own is never copied into .env
                if value != _parse_and_check(name, current, ok)[0]:
                    raise StartupError(f"{name} comes from the file that {name}_FILE names. Put the new value there.")
            elif value:
                _save({name: value})
            return value
        if answer is None or not console.is_interactive():  # a pipe's next line answers another question
            raise _Unfinished


def _parse_and_check(name: str, text: str, check: Callable[[str], Finding]) -> tuple[str, Finding]:
    try:
        value = settings.parse_one(name, text) or ""
    except StartupError as error:
        return "", fail(str(error), "")
    if not value and name in settings.REQUIRED:
        return "", fail(f"{name} is needed.", "")
    return value, check(value)


def _save(values: dict[str, str]) -> None:
    envfile.update(ENV_FILE, values)
    for name, value in values.items():
        if (override := os.environ.get(name)) and settings.parse_one(name, override) != value:
            raise StartupError(
                f"{name} is saved, but the environment has another value, which overrides {ENV_FILE}. "
                f"Run `unset {name}`, then `parley-relay setup` again."
            )


def _repeat_until_passed(attempt: Callable[[], Iterable[Finding]]) -> None:
    passed: set[Finding] = set()
    while True:
        findings = [finding for finding in attempt() if finding not in passed]
        for finding in findings:
            show(finding, failure_label="to do")  # a new app always has some, and they are no one's mistake
        if not any(finding.failed for finding in findings):
            return
        passed |= {finding for finding in findings if not finding.failed}
        if console.read("Press Enter to check again: ", secret=False) is None:
            raise _Unfinished


def _configure_app(portal: Portal, chosen: Settings) -> Iterator[Finding]:
    app = portal.app()
    if not app.allows(USER_INSTALL if chosen.install is Install.USER else SERVER_INSTALL):
        try:
            app = portal.allow_installs(app)
            yield ok("Turned on User Install and Guild Install for you.")
        except DiscordError as error:
            if not error.final:  # after a refusal, the check below says how to do it by hand
                raise
    yield from checks.portal_settings(portal, app, chosen)


def _connect_relay(portal: Portal, chosen: Settings) -> Iterator[Finding]:
    yield (running := checks.relay(chosen))
    app = portal.app()
    previous = app.interactions_endpoint_url
    if previous != chosen.interactions_url:
        # Worth trying even so: behind some routers, a machine cannot reach its own public address.
        try:
            app = portal.set_interactions_url(chosen.interactions_url)
        except DiscordError as error:
            if error.status != 400:
                raise
            if not running.failed:
                yield fail(
                    f"Discord could not verify {chosen.interactions_url}",
                    f"Restart the relay, so that it reads the new {ENV_FILE}, "
                    "and check that its address answers from outside your network.",
                )
            return
        yield ok("Saved the Interactions Endpoint URL" + (f", in place of {previous}" if previous else "."))
    yield checks.interactions_url(app, chosen)
