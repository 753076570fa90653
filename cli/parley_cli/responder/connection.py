"""Keeps the responder connected to `/v1/listen`, for ever."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from parley_cli.base.errors import Failure
from parley_cli.relay import backoff
from parley_cli.relay.credentials import Credentials
from parley_cli.relay.sockets import LinkDown, Socket, open_socket
from parley_cli.responder.jobs import Jobs
from parley_shared import wire
from parley_shared.outcomes import Cause
from parley_shared.timing import Timing

log = logging.getLogger(__name__)


class Presence(StrEnum):
    """The state of the responder's connection, as `parley status` shows it."""

    STARTING = "starting"
    ONLINE = "online"
    RECONNECTING = "reconnecting"
    STANDING_BY = "standing by"


@dataclass
class Connection:
    """Connects to the relay, passes its frames to `Jobs`, and reconnects whenever the connection drops."""

    load_login: Callable[[], Credentials]
    jobs: Jobs
    timing: Timing
    on_presence: Callable[[Presence], None]

    def __post_init__(self) -> None:
        self.presence = Presence.STARTING
        self.offered_version: str | None = None
        self._id = secrets.token_hex(16)
        self._welcomed = False
        self._refusal: str | None = None  # the relay's last reason for turning us away
        self._delays = backoff.delays(self.timing.backoff)
        self._paused = False
        self._pausable_socket: Socket | None = None  # the link, once its relay has said that it knows of pauses
        self._drop_timer: asyncio.TimerHandle | None = None

    async def run(self) -> None:
        """Raises Failure when trying again cannot help."""
        while True:
            login = self.load_login()
            try:
                await self._listen(login)
            except LinkDown as down:
                await asyncio.sleep(self._delay_after(down, login))

    async def set_paused(self, paused: bool) -> None:
        self._paused = paused
        if self._pausable_socket:
            await self._pausable_socket.send(wire.Pause(paused))

    async def _listen(self, login: Credentials) -> None:
        async with open_socket(login, "/v1/listen", self.timing) as socket:
            standing_by = self.presence is Presence.STANDING_BY
            held, displace = self.jobs.held, not self._welcomed
            self._pausable_socket = None
            await socket.send(
                wire.Hello(wire.VERSION, self._id, displace, held, standing_by, can_fetch=True, paused=self._paused)
            )
            while True:
                try:
                    await self._handle(await socket.receive(wire.TO_RESPONDER), socket, login)
                except wire.Malformed:
                    log.warning("Ignored a frame that this version cannot read. Upgrading Parley may help.")

    async def _handle(
        self, frame: wire.Welcome | wire.Offer | wire.Run | wire.Fetch | wire.Drop, socket: Socket, login: Credentials
    ) -> None:
        match frame:
            case wire.Welcome(account):
                self.offered_version = frame.client_version
                self._welcomed, self._refusal = True, None
                self._delays = backoff.delays(self.timing.backoff)
                if self._drop_timer:
                    self._drop_timer.cancel()
                if frame.can_pause:
                    self._pausable_socket = socket
                    await self.set_paused(self._paused)  # it may have changed since `hello`
                self._set_presence(Presence.ONLINE, f"Online as {account} at {login.relay}")
            case wire.Offer(key) if self._paused and not self._pausable_socket and key not in self.jobs.held:
                pass  # a relay that knows nothing of pauses takes silence for being offline
            case wire.Offer():
                if accepted := self.jobs.accept(frame):
                    await socket.send(accepted)
            case wire.Run(key):
                await self.jobs.run(key, socket.send)
            case wire.Fetch(key):
                await socket.send(self.jobs.fetch(key))
            case wire.Drop(key, cause):
                self.jobs.end(key, cause)

    def _delay_after(self, down: LinkDown, login: Credentials) -> float:
        if down.code == wire.Close.UNAUTHORIZED:
            if self.load_login() == login:
                raise Failure("This machine has been logged out. Run `parley login`.", Cause.NOT_LOGGED_IN)
        elif down.final:
            raise Failure(f"The relay refused this responder: {down}", Cause.PROTOCOL)

        if down.code == wire.Close.PLACE_TAKEN:
            self.jobs.drop_running()
            self._set_presence(Presence.STANDING_BY, f"{down} Standing by until it is free.")
            return self.timing.backoff / 5
        if self.presence is Presence.STANDING_BY:
            return self.timing.backoff  # lets the active responder reconnect first
        if down.code == wire.Close.UNAVAILABLE and self._refusal != str(down):
            self._refusal = str(down)
            if self.presence is Presence.RECONNECTING:  # otherwise `_set_presence` logs it, below
                log.warning("The relay is running, but says: %s", down)
        if self.presence is Presence.ONLINE:
            # By then the relay, or the asker, has given up every ask that was running.
            self._drop_timer = asyncio.get_running_loop().call_later(3 * self.timing.grace, self.jobs.drop_running)
        news = (f"Cannot reach {login.relay} ({down}).", down.advice, "Trying again until it answers.")
        self._set_presence(Presence.RECONNECTING, " ".join(filter(None, news)))
        return min(next(self._delays), self.timing.redial) if self.jobs.held else next(self._delays)

    def _set_presence(self, presence: Presence, news: str) -> None:
        """Only changes are logged, so a night without a network is one line."""
        if presence is not self.presence:
            self.presence = presence
            self.on_presence(presence)  # before logging, so that `parley status` never lags behind the log
            log.info("%s", news)
