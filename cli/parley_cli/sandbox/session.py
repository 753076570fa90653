"""One run in the sandbox: its policy, its command line, its self-test, its proxy and its meter."""

import asyncio
import itertools
import marshal
import os
import socket
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, contextmanager
from pathlib import Path
from typing import Final, NamedTuple

from parley_cli.base import environment, paths
from parley_cli.base.hosts import Host
from parley_cli.sandbox import bubblewrap, decoys, discovery, launcher, machine, policy, resources, seatbelt, seccomp
from parley_cli.sandbox.proxy import Dial, SandboxProxy
from parley_cli.sandbox.spec import Spec

TMP: Final = Path("/tmp")
_SHARED_MEMORY: Final = Path("/dev/shm")
_LAUNCHER: Final = Path(launcher.__file__).read_text("utf-8")
_PORTS: Final = (3128, 4128)  # the proxy's and the gateway's on Linux, where the sandbox has a loopback of its own
_FIRST_UNPRIVILEGED_PORT: Final = 1_024


class Site(NamedTuple):
    """What is set aside for one run."""

    folder: Path  # outside the sandbox
    home: Path
    scratch: tuple[Path, ...]  # includes `home`
    proxy: Host
    gateway: Host
    listeners: list[socket.socket]  # on those two, unless the launcher is to listen


@contextmanager
def reserved(hosts: Sequence[Host]) -> Iterator[Site]:
    """Linux gives the sandbox its own files and network, so the scratch home can stand where the real one does.

    macOS can only allow and deny, so there it is a real folder, and proxy and gateway have real ports.
    """
    with ExitStack() as stack:
        # /tmp comes first, as the decoy sockets need a short path.
        folder = paths.real(Path(tempfile.mkdtemp(prefix="parley-", dir=TMP if os.access(TMP, os.W_OK) else None)))
        stack.callback(paths.remove_tree, folder)
        if machine.ON_MACOS:
            (home := folder / "home").mkdir()
            listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
            proxy, gateway = (Host(*each.getsockname()) for each in listeners)
            yield Site(folder, home, (home,), proxy, gateway, listeners)
        else:
            home, taken = paths.real(Path.home()), {host.port for host in hosts}
            free = (next(port for port in itertools.count(first) if port not in taken) for first in _PORTS)
            proxy, gateway = (Host("127.0.0.1", port) for port in free)
            yield Site(folder, home, (TMP, _SHARED_MEMORY, home), proxy, gateway, [])


class Session:
    """Prepares one sandboxed run, which lasts as long as `stack`. Raises Unconfinable if the sandbox is missing.

    The caller starts `command` with `descriptors` and no variables, then awaits `passes_self_test`. The handler's
    variables reach it through the launcher, so no key is ever on a command line.
    """

    meter: resources.Meter
    for_gateway: socket.socket  # on which the handler's connections to its gateway arrive

    def __init__(
        self, spec: Spec, site: Site, found: discovery.Discovered, stand_ins: Mapping[Host, Dial], stack: AsyncExitStack
    ) -> None:
        program = machine.program()
        self._stack, self._site = stack, site
        self._until_tested = stack.enter_context(ExitStack())
        self._until_started = stack.enter_context(ExitStack())
        outside = environment.with_owner_env(spec.env)
        self._proxy = SandboxProxy(spec.hosts, stand_ins, outside, environment.timing().request, spec.closed)
        stack.push_async_callback(self._proxy.close)
        others = [host for host in (*spec.hosts, *stand_ins) if host != site.gateway]
        self._forwarded = [] if machine.ON_MACOS else _forwardable(others)
        self._listen = [] if machine.ON_MACOS else [site.proxy, site.gateway, *self._forwarded]
        self._measured = [] if machine.ON_MACOS else ["/proc", *map(str, site.scratch)]

        decoy_share, decoy_view = decoys.share_and_view(site.folder)
        views = {**spec.views, decoy_share: decoy_view}
        needs = policy.Needs(
            home=site.home,
            scratch=site.scratch,
            readable=(*found.system, *found.programs),
            views={discovery.seen_at(share, views): copy for share, copy in views.items()},
            private=tuple(found.hidden),
            links=found.links,
            hosts=spec.hosts,
            proxy_port=site.proxy.port,
            gateway_port=site.gateway.port,
            preferences=spec.macos_preferences,
            variables={**found.variables, **spec.variables},
        )
        decided = policy.decide(needs)
        laid = decoys.laid_in(site.folder, discovery.seen_at(decoy_share, views), preferences=bool(decided.preferences))
        self._plan = {
            "decoys": self._until_tested.enter_context(laid),
            "folders": [str(policy.temporary_folder(site.home)), *spec.folders],
            "files": spec.files,
            "links": _links_to_real_home(site.home, spec, found),
            "folder": str(discovery.seen_at(found.folder, views) if found.folder else site.home),
            "listen": [(host.address, host.port) for host in self._listen],
            "measured": self._measured,
            "caps": resources.kernel_caps(spec.limits),
            "command": ["/bin/sh", "-c", spec.commands[0], "sh", *discovery.shared_folders(spec.views)],
            "variables": decided.variables,
        }

        self._ours, theirs = socket.socketpair()
        self._until_tested.enter_context(self._ours)
        self.descriptors = [self._until_started.enter_context(theirs).fileno()]
        if machine.ON_MACOS:
            options = seatbelt.arguments(decided)
        else:
            size = resources.scratch_cap(spec.limits) if machine.can_size_mounts(program) else None
            options = bubblewrap.arguments(decided, self._filter(), size)
        self.command = [program, *options, str(discovery.python()), "-ISB", "-c", _LAUNCHER, str(theirs.fileno())]

    async def passes_self_test(self, group: int) -> bool:
        """False if the sandbox never started, and has said why on standard error. Raises Unconfinable if it leaks."""
        self._until_started.close()
        with self._until_tested:
            report, descriptors = await self._exchange()
        if not report:
            return False
        if report != launcher.READY:
            raise machine.failed_self_test(report.decode(errors="replace").splitlines())
        if machine.ON_MACOS:
            listeners = self._site.listeners
            self.meter = resources.GroupMeter(group, self._site.folder)
        else:
            listeners = [socket.socket(fileno=each) for each in descriptors[: len(self._listen)]]
            proc, *mounts = descriptors[len(self._listen) :]
            for descriptor in (proc, *mounts):
                self._stack.callback(os.close, descriptor)
            self.meter = resources.NamespaceMeter(proc, mounts)
        for_proxy, self.for_gateway, *others = listeners
        await self._proxy.serve(for_proxy)
        for listener, host in zip(others, self._forwarded, strict=True):
            await self._proxy.forward(listener, host)
        return True

    async def _exchange(self) -> tuple[bytes, list[int]]:
        """Sends the launcher its plan, and gives its report."""
        loop, reported = asyncio.get_running_loop(), asyncio.Event()
        self._ours.setblocking(False)
        loop.add_reader(self._ours, reported.set)
        try:
            async with asyncio.timeout(3 * environment.timing().request):
                await loop.sock_sendall(self._ours, marshal.dumps(self._plan))
                await reported.wait()
            return socket.recv_fds(self._ours, 65_536, len(self._listen) + len(self._measured))[:2]
        except OSError:
            return b"", []
        finally:
            loop.remove_reader(self._ours)

    def _filter(self) -> int:
        """A descriptor from which bubblewrap reads the system call filter."""
        reading, writing = os.pipe()
        self._until_started.callback(os.close, reading)
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(seccomp.program(seccomp.PROCESSORS[os.uname().machine]))
        self.descriptors.append(reading)
        return reading


def _forwardable(hosts: list[Host]) -> list[Host]:
    """The launcher has no right to listen on a low port, so those are reached through the proxy alone."""
    local = (host for host in hosts if host.is_loopback and host.port >= _FIRST_UNPRIVILEGED_PORT)
    return list({(host.address, host.port): host for host in local}.values())


def _links_to_real_home(home: Path, spec: Spec, found: discovery.Discovered) -> dict[str, str]:
    """Where the scratch home stands apart from the real one, these make `~/dotfiles` and `~/.zshrc` resolve."""
    real_home, links = paths.real(Path.home()), dict[Path, Path]()
    if home == real_home:
        return {}
    # Shares come first: a link on the way to one would lead to its real files, which are closed.
    for path in [*sorted([*spec.aliases, *spec.views]), *sorted([*found.programs, *found.links])]:
        for start in filter(path.is_relative_to, (Path.home(), real_home)):
            link = home / path.relative_to(start)
            if not any(link.is_relative_to(other) or other.is_relative_to(link) for other in links):
                links[link] = discovery.seen_at(paths.real(path), spec.views)
    return {str(link): str(target) for link, target in links.items()}
