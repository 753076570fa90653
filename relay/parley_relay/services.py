"""What every part of the relay may use."""

from dataclasses import dataclass

from parley_relay.background import Background
from parley_relay.bus import Bus
from parley_relay.discord.messenger import Messenger
from parley_relay.settings import Settings
from parley_relay.store import Store
from parley_shared.timing import Timing


@dataclass(frozen=True)
class Services:
    settings: Settings
    store: Store
    bus: Bus
    messenger: Messenger
    background: Background

    @property
    def timing(self) -> Timing:
        return self.settings.timing
