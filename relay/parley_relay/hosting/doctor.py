"""`parley-relay doctor`: every check, in the order in which things are set up."""

from collections.abc import Iterator

from parley_relay.discord.http import DiscordError
from parley_relay.hosting import checks
from parley_relay.hosting.findings import say, show
from parley_relay.hosting.portal import ADDRESS, Portal
from parley_relay.settings import ENV_FILE, Settings, load
from parley_shared.findings import Finding


def run() -> int:
    """Gives the exit status."""
    failures = 0
    for finding in _examine(load()):
        show(finding)
        failures += finding.failed
    if failures:
        say(f"\n{failures} to fix. Discord's portal is at {ADDRESS}")
        return 1
    say("\nAll is well, as far as can be seen from here. To try a real DM, log in and run `parley doctor`.")
    return 0


def _examine(settings: Settings) -> Iterator[Finding]:
    yield from checks.env_file(ENV_FILE)
    yield checks.public_url(settings.public_url, settings.discord_base_url)
    yield checks.install_source(settings.install_source)
    yield checks.relay(settings)
    try:
        yield from _examine_discord(settings)
    except DiscordError as error:
        yield checks.discord_trouble(error)


def _examine_discord(settings: Settings) -> Iterator[Finding]:
    portal = Portal(settings.discord_base_url, settings.public_url, settings.bot_token)
    yield (token := checks.bot_token(portal))
    if token.failed:
        return
    app = portal.app()
    yield from checks.identity(app, settings)
    yield checks.client_secret(portal, app, settings.client_secret)
    yield from checks.portal_settings(portal, app, settings)
    yield checks.interactions_url(app, settings)
