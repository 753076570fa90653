"""The asker's end of `/v1/ask`: one question, carried through dropped links and restarts to its ending."""

import asyncio
import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from parley_cli.relay import backoff
from parley_cli.relay.credentials import Credentials
from parley_cli.relay.sockets import LinkDown, Socket, open_socket
from parley_shared import limits, wire
from parley_shared.outcomes import Cause
from parley_shared.timing import Timing

RECONNECTING = "reconnecting"  # a stage of the CLI's own
_DEADLINE_PASSED = "The deadline passed while the relay was out of reach. Ask again."
_REFUSALS: dict[int, Cause] = {
    wire.Close.UNAUTHORIZED: Cause.NOT_LOGGED_IN,
    wire.Close.TOO_MANY_SOCKETS: Cause.OVER_LIMIT,
    wire.Close.UNAVAILABLE: Cause.STORAGE_FAILED,
}


async def _wait_for_either(one: asyncio.Task[object], other: asyncio.Task[object], seconds: float) -> None:
    if not (one.done() or other.done()):
        await asyncio.wait([one, other], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)


@dataclass
class Asking:
    """Sends one question to the relay and waits for its ending, reconnecting whenever the socket drops.

    It uses the wall clock, which unlike the monotonic clock keeps running while a laptop sleeps.
    """

    login: Credentials
    to: str
    question: str
    timeout: float
    timing: Timing
    on_stage: Callable[[str, str | None], None]

    def __post_init__(self) -> None:
        self._id = secrets.token_hex(16)
        self._deadline = time.time() + self.timeout
        self._socket: Socket | None = None
        self._submissions = 0
        self._outage: tuple[float, Iterator[float]] | None = None  # when it began, and the pauses to come
        self._contact: str | None = None  # known once the relay has spoken of this ask
        self._ending: wire.Ended | None = None
        self._cancelled = asyncio.Event()

    def cancel(self) -> None:
        self._cancelled.set()

    async def ending(self) -> wire.Ended:
        """Waits for the relay to say how the ask ended. Makes up an ending only if the relay cannot be reached."""
        asking = asyncio.create_task(self._ask_until_ended())
        cancelled = asyncio.create_task(self._cancelled.wait())
        try:
            patience = self.timeout + self.timing.absence  # how long the relay may hold an ending for us
            await _wait_for_either(asking, cancelled, patience)
            # The time may have gone by while this process was stopped. So read what has arrived, then ask again.
            await _wait_for_either(asking, cancelled, self.timing.redial)
            if not (asking.done() or cancelled.done() or self._ending):
                asking.cancel()
                await asyncio.wait([asking])
                self._outage = None
                asking = asyncio.create_task(self._ask_until_ended())
                await _wait_for_either(asking, cancelled, min(self.timing.request, self.timing.absence))
            if cancelled.done() and self._socket and not self._ending:
                await self._socket.send(wire.Cancel())
                await asyncio.wait([asking], timeout=self.timing.acknowledge)
            if asking.done():
                return asking.result()
            if cancelled.done():
                return self._ending or self._because(Cause.CANCELLED)
            return self._ending or self._link_failure(LinkDown("no answer"))
        finally:
            asking.cancel()
            cancelled.cancel()
            await asyncio.wait([asking, cancelled])

    async def _ask_until_ended(self) -> wire.Ended:
        while not self._cancelled.is_set():
            tried_at = time.time()
            try:
                return await self._submit_and_wait()
            except wire.Malformed as error:
                return self._because(Cause.PROTOCOL, f"The relay sent something unreadable ({error}). Upgrade Parley.")
            except LinkDown as down:
                # The connection was refused, not dropped, so the relay has no ask waiting for us.
                never_began = self._submissions == 0 or (
                    self._submissions == 1 and not self._contact and down.code >= 4_000
                )
                if down.final or never_began or not await self._wait_to_reconnect(tried_at):
                    return self._link_failure(down)
        return self._because(Cause.CANCELLED)

    async def _wait_to_reconnect(self, tried_at: float) -> bool:
        """False once the relay has been out of reach for so long that it has given the ask up."""
        if self._outage is None:
            self._outage = time.time(), backoff.delays(self.timing.redial)
            self.on_stage(RECONNECTING, self._contact)
        began, delays = self._outage
        if tried_at > began + self.timing.absence:
            return False
        await asyncio.sleep(next(delays))
        if time.time() > tried_at + self.timing.request + self.timing.redial + self.timing.absence:
            self._outage = None  # this machine was asleep, which says nothing about the relay
        return True

    async def _submit_and_wait(self) -> wire.Ended:
        async with open_socket(self.login, "/v1/ask", self.timing) as socket:
            self._socket = socket
            try:
                await socket.send(self._submission())
                while isinstance(frame := await socket.receive(wire.TO_ASKER), wire.Progress):
                    self._contact, self._outage = frame.contact, None
                    self.on_stage(frame.stage, frame.contact)
                if frame.cause == Cause.ABANDONED and self._contact is None and time.time() > self._deadline:
                    frame = self._because(Cause.TIMEOUT, _DEADLINE_PASSED)
                self._ending = frame
                await socket.send(wire.Ack())
                return frame
            finally:
                self._socket = None

    def _submission(self) -> wire.Ask:
        left = self._deadline - time.time()
        # Past the deadline, only ask how it ended. The relay may have forgotten the ask, and must not restart it.
        resumed = self._contact is not None or (self._submissions > 0 and left <= 0)
        self._submissions += 1
        timeout = min(max(left, limits.SHORTEST_TIMEOUT), self.timeout)
        return wire.Ask(wire.VERSION, self._id, self.to, self.question, timeout, resumed)

    def _link_failure(self, down: LinkDown) -> wire.Ended:
        if down.code in _REFUSALS:
            return self._because(_REFUSALS[down.code], str(down))
        if down.final:
            return self._because(Cause.PROTOCOL, f"The relay refused the request: {down}")
        advice = down.advice or "Check your network, or try later."
        detail = f"Cannot reach the relay at {self.login.relay} ({down}). {advice}"
        return self._because(Cause.UNREACHABLE, detail)

    def _because(self, cause: Cause, detail: str | None = None) -> wire.Ended:
        return wire.Ended.because(cause, self._contact, detail)
