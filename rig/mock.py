"""The mock Discord, as a process."""

import sys

import httpx
import msgspec

from mockdiscord.model import Application
from rig.process import Process


class MockProcess:
    def __init__(self, *options: str) -> None:
        self.process = Process([sys.executable, "-m", "mockdiscord", *options])
        self.process.block_until_said("\n")
        self.url = self.process.stdout.strip()
        response = httpx.post(f"{self.url}/_mock/application", json={}, timeout=60, trust_env=False)
        self.application = msgspec.json.decode(response.content, type=Application)

    @property
    def relay_settings(self) -> dict[str, str]:
        return {
            "DISCORD_BASE_URL": self.url,
            "DISCORD_BOT_TOKEN": self.application.bot_token,
            "DISCORD_CLIENT_SECRET": self.application.client_secret,
        }
