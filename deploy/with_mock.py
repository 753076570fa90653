"""Registers a relay with the mock Discord at DISCORD_BASE_URL, then runs a command with the mock app's secrets.

The mock makes up a new app at each start, so they cannot be written down beforehand.
"""

import asyncio
import os
import sys

from mockdiscord.client import MockDiscord


async def register(relay: str) -> dict[str, str]:
    async with MockDiscord(os.environ["DISCORD_BASE_URL"]) as discord:
        app = await discord.configure(
            redirect_uris=[f"{relay}/oauth/callback"],
            interactions_url=f"{relay}/discord/interactions",
            integration_types=[0, 1],
        )
    return {"DISCORD_BOT_TOKEN": app.bot_token, "DISCORD_CLIENT_SECRET": app.client_secret}


if __name__ == "__main__":
    secrets = asyncio.run(register(os.environ["PARLEY_PUBLIC_URL"]))
    os.execvpe(sys.argv[1], sys.argv[1:], os.environ | secrets)
