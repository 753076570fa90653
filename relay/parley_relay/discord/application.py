"""The Discord application that the relay runs as."""

from typing import Annotated, Final

from msgspec import Meta, Struct

from parley_relay.discord.http import DiscordError
from parley_relay.discord.interactions import Snowflake
from parley_relay.discord.rest import Rest
from parley_relay.errors import StartupError
from parley_relay.settings import Settings

_LOOKUP_SECONDS: Final = 10


class Application(Struct, frozen=True):
    id: Snowflake
    verify_key: Annotated[str, Meta(pattern=r"\A[0-9a-fA-F]{64}\Z")]


async def identify(rest: Rest, settings: Settings) -> Application:
    """From the settings if both values are there, so that a relay can start while Discord is down."""
    if settings.application_id and settings.public_key:
        return Application(settings.application_id, settings.public_key)
    try:
        found = await rest.request("GET /applications/@me", Application, within=_LOOKUP_SECONDS)
    except DiscordError as error:
        if error.status == 401:
            raise StartupError(
                "DISCORD_BOT_TOKEN was rejected by Discord. Reset it on the portal's Bot page and copy it again."
            ) from error
        raise StartupError(
            f"Cannot read the application from DISCORD_BASE_URL ({error}), and the relay does not start without "
            "its public key. Try again, or set DISCORD_APPLICATION_ID and DISCORD_PUBLIC_KEY."
        ) from error
    return Application(settings.application_id or found.id, settings.public_key or found.verify_key)
