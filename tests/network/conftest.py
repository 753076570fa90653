"""An office whose machines reach the relay and Discord only through a proxy, and only with a private authority."""

import asyncio
import socket
import ssl
import sys
from pathlib import Path

import httpx
import pytest

from rig.authority import Authority
from rig.ports import free_port
from rig.process import PATIENCE, Process
from tests import needs
from tests.relay.hosting.conftest import Host
from tests.world import eventually

NAMES = ("relay.test", "discord.test", "proxy.test")
PASSWORD = "marlin-fish"

CADDYFILE = """
{{
    admin off
    auto_https off
    default_bind 127.0.0.1
}}
{address} {{
    {tls}
    reverse_proxy 127.0.0.1:{port} {{
        {options}
    }}
}}
"""


async def listening(port):
    def accepts():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    await eventually(accepts)


async def start_caddy(world, address, own_port, port, *, tls="", options=""):
    folder = world.folder / f"caddy-{own_port}"
    folder.mkdir()
    (folder / "Caddyfile").write_text(CADDYFILE.format(address=address, tls=tls, port=port, options=options))
    env = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(folder))
    world.adopt(Process([needs.program("caddy"), "run"], env, folder))
    await listening(own_port)


class Office:
    """The servers listen on 127.0.0.1. To its machines their names mean 127.0.0.2, so going direct is refused."""

    def __init__(self, world, hosts_folder):
        needs.linux("a hosts file that only one process reads")
        self.world = world
        self._hosts_folder = hosts_folder
        self.authority = Authority(world.folder / "authority")
        self._tls = self.authority.server_context(NAMES)
        self.trust = ssl.create_default_context(cafile=self.authority.variables["SSL_CERT_FILE"])
        self.outside = self._hosts("outside", f"127.0.0.1 {' '.join(NAMES)}")
        self.machine = self._hosts("inside", "127.0.0.2 relay.test discord.test\n127.0.0.1 proxy.test")
        self.machine["SSL_CERT_FILE"] = self.authority.variables["SSL_CERT_FILE"]

    def _hosts(self, name, lines):
        library = next(Path("/usr/lib").glob("*/libnss_wrapper.so"), None) or pytest.skip("needs libnss-wrapper")
        (self._hosts_folder / name).write_text(f"{lines}\n")
        return {"LD_PRELOAD": str(library), "NSS_WRAPPER_HOSTS": str(self._hosts_folder / name)}

    async def proxy(self, scheme):
        """Starts one that wants a login, and gives its address."""
        port = free_port()
        if scheme == "socks5":
            command = [needs.program("microsocks"), "-i", "127.0.0.1", "-p", str(port), "-u", "ada", "-P", PASSWORD]
        else:
            config = self.world.folder / f"tinyproxy-{port}"
            config.write_text(f"Listen 127.0.0.1\nPort {port}\nTimeout 600\nBasicAuth ada {PASSWORD}\n")
            command = [needs.program("tinyproxy"), "-d", "-c", config]
        self.world.adopt(Process(command, self.outside))
        await listening(port)
        if scheme == "https":
            port = await self._behind_tls(port)
        return f"{scheme}://ada:{PASSWORD.replace('-', '%2D')}@proxy.test:{port}"

    async def _behind_tls(self, port):
        async def copy(source, sink):
            try:
                while data := await source.read(65_536):
                    sink.write(data)
            except OSError:
                pass
            finally:
                sink.close()

        async def serve(reader, writer):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

        server = await asyncio.start_server(serve, "127.0.0.1", 0, ssl=self._tls)
        self.world.stack.callback(server.close)
        return server.sockets[0].getsockname()[1]

    async def publish(self, name, port, options=""):
        """Puts a local port behind TLS, and gives its address."""
        own_port, folder = free_port(), self.world.folder / "authority"
        url = f"https://{name}:{own_port}"
        tls = f"tls {folder}/server.pem {folder}/server.key"
        await start_caddy(self.world, url, own_port, port, tls=tls, options=options)
        return url

    async def open_relay(self, variables):
        """Starts a relay on one of its machines. Gives its host, whose `url` is the public address."""
        world, host = self.world, Host(self.world)
        mock_port = int(world.mock.url.rpartition(":")[2])
        host.discord = await self.publish("discord.test", mock_port, "header_up Host {upstream_hostport}")
        relay = world.new_relay(DISCORD_BASE_URL=host.discord, **self.machine, **variables)
        host.url = relay.settings["PARLEY_PUBLIC_URL"] = await self.publish("relay.test", relay.port)
        host.write_env()
        await relay.start()
        await world.use(relay)
        # The test's own requests, which stand for a browser, have a proxy of their own.
        own_proxy = (await self.proxy("http")).replace("proxy.test", "127.0.0.1")
        browser = httpx.AsyncClient(proxy=own_proxy, verify=self.trust, timeout=PATIENCE, trust_env=False)
        world.http = await world.stack.enter_async_context(browser)
        return host


@pytest.fixture(autouse=True)
def no_settings_of_our_own(monkeypatch):
    for name in ("https_proxy", "http_proxy", "all_proxy", "no_proxy", "ssl_cert_file", "ssl_cert_dir"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def office(bare_world, tmp_path_factory):
    # The hosts files keep their paths from test to test, so that programs can fork from the same process.
    yield Office(bare_world, tmp_path_factory.getbasetemp())
    said = [process.output for process in bare_world.processes if process.popen.args[0] == sys.executable]
    assert "marlin" not in "".join([*said, *(relay.log for relay in bare_world.relays)])
