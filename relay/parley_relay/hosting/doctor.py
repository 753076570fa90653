"""`parley-relay doctor`: every check, in the order in which things are set up."""

import asyncio
from collections.abc import Callable, Iterator

from parley_relay.discord.http import DiscordError
from parley_relay.hosting import card_check, checks
from parley_relay.hosting.findings import note, say, show
from parley_relay.hosting.portal import ADDRESS, Portal
from parley_relay.settings import ENV_FILE, Settings, load
from parley_shared.findings import Finding


def run(*, cards: bool = False) -> int:
    """Gives the exit status."""
    settings = load()
    failures = 0

    def report(finding: Finding) -> None:
        nonlocal failures
        show(finding)
        failures += finding.failed

    bot_works = False
    for finding in _examine(settings):
        report(finding)
    try:
        bot_works = _examine_discord(settings, report)
    except DiscordError as error:
        report(checks.discord_trouble(error))
    if cards and bot_works:
        say("\nSending test cards to the app's owner, and blanking each. Discord's rate limits make this slow.")
        try:
            asyncio.run(card_check.run(settings, report))
        except card_check.StoppedBySignal as interruption:
            return interruption.exit_status
    elif cards:
        report(note("No cards were sent.", "They need a bot token that Discord accepts."))
    if failures:
        say(f"\n{failures} to fix. Discord's portal is at {ADDRESS}")
        return 1
    next_step = "" if cards else " To try a real DM, log in and run `parley doctor`."
    say(f"\nAll is well, as far as can be seen from here.{next_step}")
    return 0


def _examine(settings: Settings) -> Iterator[Finding]:
    yield from checks.env_file(ENV_FILE)
    yield checks.public_url(settings.public_url, settings.discord_base_url)
    yield checks.install_source(settings.install_source)
    yield checks.relay(settings)


def _examine_discord(settings: Settings, report: Callable[[Finding], None]) -> bool:
    """Gives whether Discord accepts the bot token. Raises DiscordError."""
    portal = Portal(settings.discord_base_url, settings.public_url, settings.bot_token)
    report(token := checks.bot_token(portal))
    if token.failed:
        return False
    for finding in _examine_app(portal, settings):
        report(finding)
    return True


def _examine_app(portal: Portal, settings: Settings) -> Iterator[Finding]:
    app = portal.app()
    yield from checks.identity(app, settings)
    yield checks.client_secret(portal, app, settings.client_secret)
    yield from checks.portal_settings(portal, app, settings)
    yield checks.interactions_url(app, settings)
