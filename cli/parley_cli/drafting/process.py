"""Runs a handler's process, confined or not, and leaves nothing of it behind."""

import asyncio
import os
import secrets
import signal
import subprocess
from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Final, cast

from parley_cli.agents.agent import Place
from parley_cli.agents.replies import Events, Output
from parley_cli.agents.routes import Route
from parley_cli.base import environment
from parley_cli.base.environment import HANDLER_FLAG
from parley_cli.config import Config
from parley_cli.drafting import confinement, obstacles
from parley_cli.drafting.obstacles import HandlerFailed
from parley_cli.gateway import Gateway, Ledger
from parley_cli.gateway import Spec as GatewaySpec
from parley_cli.redaction import plain_text
from parley_cli.sandbox import discovery, machine, session
from parley_cli.sandbox.resources import Meter, Usage
from parley_cli.view import View
from parley_shared import limits
from parley_shared.outcomes import DraftFailure, Obstacle

OUTPUT_BYTES: Final = 32 * limits.DRAFT_LENGTH  # four bytes a character, and room for white space and colours
ERROR_BYTES: Final = 4_096
_EXIT_SECONDS: Final = 1  # from SIGTERM to SIGKILL

# If the responder is killed outright, this script's input closes. It then ends the handler's group, and removes the
# sandbox's folder.
_WATCHDOG: Final = 'read _; kill -s KILL -- "-$1"; [ -z "$2" ] || { chmod -R u+rwx "$2"; rm -rf "$2"; }'
# Waits for an empty line, which is sent once the watchdog is up. In the sandbox, the launcher does this waiting.
_HELD_BACK: Final = 'read -r _ && exec /bin/sh -c "$1"'


class Process(asyncio.SubprocessProtocol):
    """Collects a command's output, and notices its exit even while a background child holds the pipes open."""

    transport: asyncio.SubprocessTransport

    def __init__(self, prompt: str = "", seconds: float | None = None, events: Events | None = None) -> None:
        self.prompt = prompt
        self.seconds = seconds
        self.output = Output(events)
        self.stderr = bytearray()
        self.in_time = False
        self.ledger: Ledger | None = None  # its use of the gateway, if that serves it any model
        self.exited = asyncio.Event()
        self.over = asyncio.Event()  # it has exited, or said too much
        self.drained = asyncio.Event()

    @property
    def errors(self) -> str:
        return plain_text.as_shown(f"{self.stderr.decode(errors='replace')}\n{self.output.error}").strip()

    async def start(self, *command: str, **options: Any) -> None:
        await asyncio.get_running_loop().subprocess_exec(lambda: self, *command, start_new_session=True, **options)

    def send(self, text: str) -> None:
        """All of its input, unless that is our own."""
        if stdin := cast(asyncio.WriteTransport | None, self.transport.get_pipe_transport(0)):
            stdin.write(text.encode(errors="replace"))
            stdin.write_eof()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr = (self.stderr + data)[-ERROR_BYTES:]
        elif len(self.output) <= OUTPUT_BYTES:
            self.output.feed(data)
        else:
            self.over.set()

    def process_exited(self) -> None:
        self.exited.set()
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def run_unconfined(process: Process, config: Config) -> None:
    variables = {**os.environ, **config.env, HANDLER_FLAG: "1"}
    try:
        await process.start("/bin/sh", "-c", _HELD_BACK, "sh", config.command, cwd=config.folder, env=variables)
        async with _supervised(process, folder=None):
            process.send(f"\n{process.prompt}")
            process.in_time = await _within(process.seconds, process.over.wait())
    except OSError as error:
        raise HandlerFailed(DraftFailure.NOT_STARTED, f"could not start: {error}") from None


async def run_confined(
    process: Process, config: Config, shown: View, command: str | None = None, **streams: Any
) -> None:
    """Runs the handler, or `command` in its place, only if its sandbox passes the self-test.

    Raises Failure if it does not, and HandlerFailed if it cannot be prepared, or is stopped.
    """
    try:
        # The gateway ends last. It may wait for a login's refresh, when no watchdog is left to remove the site.
        async with AsyncExitStack() as last, AsyncExitStack() as stack:
            site = stack.enter_context(session.reserved(confinement.listed_hosts(config)))
            place = _place(site, shown)
            access = confinement.access(config, place)
            gateway = await last.enter_async_context(_gateway(config, access.routes, place.placeholder))
            if gateway.certificate:
                access.trust(gateway.certificate, site.home)
            spec = confinement.sandbox_spec(config, shown, access, command)
            found = await asyncio.to_thread(discovery.discover, spec)  # a version manager or a disk can be slow
            # The gateway is among these, as some clients ignore the port in NO_PROXY.
            stand_ins = {host: partial(gateway.dial, host) for host in (site.gateway, *gateway.hosts)}
            sandbox = session.Session(spec, site, found, stand_ins, stack)
            try:
                await process.start(*sandbox.command, pass_fds=sandbox.descriptors, cwd="/", env={}, **streams)
            except OSError as error:
                raise machine.did_not_start(str(error)) from None
            await stack.enter_async_context(_supervised(process, site.folder))
            if not await sandbox.passes_self_test(process.transport.get_pid()):
                await stack.aclose()  # by then it has said all that it will
                raise machine.did_not_start(process.errors)
            await gateway.serve(sandbox.for_gateway)
            stack.callback(gateway.stop_listening)  # before the handler's moment to exit
            process.ledger = gateway.ledger if access.routes else None
            process.send(process.prompt)
            process.in_time = await _within(process.seconds, _watch(process, config, sandbox.meter, spec.limits))
    except OSError as error:
        words = f"could not start: {error}. Check free space and permissions."
        raise HandlerFailed(DraftFailure.NOT_STARTED, words, obstacles.of(error)) from None


def _place(site: session.Site, shown: View) -> Place:
    return Place(
        home=site.home,
        folders=discovery.shared_folders(shown.copies),
        gateway=f"http://{site.gateway}",
        placeholder=f"parley-{secrets.token_hex(16)}",
        can_nest=not machine.ON_MACOS and os.getuid() != 0,
    )


def _gateway(config: Config, routes: tuple[Route, ...], placeholder: str) -> Gateway:
    outside, seconds = environment.with_owner_env(config.env), environment.timing().request
    return Gateway(GatewaySpec(routes, placeholder, config.max_requests, outside, seconds))


async def _watch(process: Process, config: Config, meter: Meter, allowed: Usage) -> None:
    """Until it is over, and once more then: a handler that has filled its scratch space may exit at once."""
    over = False
    while not over:
        over = await _within(meter.seconds, process.over.wait())
        if resource := (await meter.read()).past(allowed):
            _signal(process.transport.get_pid(), signal.SIGKILL)
            remedy = " `memory`, in config.toml, changes that." if resource == Obstacle.MEMORY else ""
            words = f"went past its limit of {allowed.in_words()[resource]}.{remedy}"
            raise HandlerFailed(DraftFailure.EXIT_STATUS, words, Obstacle(resource))
        if (ledger := process.ledger) and ledger.trouble and ledger.stopped.is_set():  # it would retry for minutes
            obstacle, words = obstacles.at_gateway(config, ledger.trouble)
            raise HandlerFailed(DraftFailure.EXIT_STATUS, f"was stopped. {words}", obstacle)


async def _within(seconds: float | None, work: Awaitable[object]) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await work
        return True
    return False


@asynccontextmanager
async def _supervised(process: Process, folder: Path | None) -> AsyncIterator[None]:
    group, watchdog = process.transport.get_pid(), None
    try:
        watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "sh", str(group), folder or ""],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        yield
    finally:
        try:
            _signal(group, signal.SIGTERM)
            await _within(_EXIT_SECONDS, process.drained.wait())
        finally:
            _signal(group, signal.SIGKILL)
            if watchdog:
                with watchdog:
                    watchdog.kill()
            try:
                await _within(_EXIT_SECONDS, process.exited.wait())
            finally:
                process.transport.close()


def _signal(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies
        os.killpg(group, number)
