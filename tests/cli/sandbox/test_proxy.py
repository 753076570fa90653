"""The proxy, with real clients and servers on loopback. Only the tests' own chained proxy knows the `.test` names."""

import asyncio
import base64
import hashlib
import socket
import ssl
import subprocess
from contextlib import AsyncExitStack, suppress

import pytest

from parley_cli.base.hosts import Host
from parley_cli.sandbox.proxy import SandboxProxy
from rig.process import PATIENCE
from tests import needs

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello"
PASSWORD = "p@ss:w0rd"


@pytest.fixture
async def serve():
    """Starts a server that runs `converse(reader, writer)` for each connection, and gives its port."""
    async with AsyncExitStack() as stack:

        async def serve(converse, tls=None):
            async def each(reader, writer):
                with suppress(OSError, EOFError):
                    await converse(reader, writer)
                writer.close()

            server = await asyncio.start_server(each, "127.0.0.1", 0, ssl=tls)
            stack.callback(server.close)
            return server.sockets[0].getsockname()[1]

        yield serve


@pytest.fixture
async def site(serve):
    """Starts a web server, and gives its port and the heads of the requests that it gets."""

    async def site(tls=None):
        heads = []

        async def converse(reader, writer):
            heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
            writer.write(OK)

        return await serve(converse, tls), heads

    return site


@pytest.fixture
async def company(serve):
    """Starts the owner's own proxy, which sends every tunnel to one port. Gives its address and its requests."""

    async def company(port):
        heads = []

        async def copy(reader, writer):
            while data := await reader.read(65_536):
                writer.write(data)
            writer.close()

        async def converse(reader, writer):
            heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
            if base64.b64encode(f"bob:{PASSWORD}".encode()).decode() not in heads[-1]:
                writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
                return
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

        return f"http://bob:p%40ss%3Aw0rd@127.0.0.1:{await serve(converse)}", heads

    return company


@pytest.fixture
async def proxy(me):
    """Starts Parley's proxy alone, and gives a function that sends it bytes and returns the connection."""
    async with AsyncExitStack() as stack:

        async def proxy(*hosts, seconds=PATIENCE):
            made, listener = (
                SandboxProxy([*map(Host.parse, hosts)], {}, {}, seconds),
                socket.create_server(("127.0.0.1", 0)),
            )
            stack.push_async_callback(made.close)
            await made.serve(listener)

            async def send(text):
                reader, writer = await asyncio.open_connection(*listener.getsockname())
                stack.callback(writer.close)
                writer.write(text.encode("latin-1"))
                return reader, writer

            return send

        yield proxy


@pytest.fixture
def lookups(monkeypatch):
    """Each name that this process tries to resolve. None is found, and no query is sent."""
    names, resolve = [], socket.getaddrinfo

    def recording(name, *rest, **options):
        if name in ("127.0.0.1", "localhost"):
            return resolve(name, *rest, **options)
        names.append(name)
        raise socket.gaierror(socket.EAI_NONAME, "no such name")

    monkeypatch.setattr(socket, "getaddrinfo", recording)
    return names


@pytest.fixture
def tls(me, monkeypatch):
    """A server's context, whose certificate the owner trusts."""
    settings = me.write(
        "openssl.cnf", "[req]\ndistinguished_name=req\n[names]\nsubjectAltName=DNS:model.test,IP:127.0.0.1\n"
    )
    key, certificate = me.home / "key.pem", me.home / "certificate.pem"
    making = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -pkeyopt ec_param_enc:named_curve"
    making += " -subj /CN=model.test -extensions names"
    subprocess.run(
        [needs.program("openssl"), *making.split(), "-config", settings, "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    monkeypatch.setenv("CURL_CA_BUNDLE", str(certificate))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


def curl(*arguments):
    needs.program("curl")
    return f"curl -sS {' '.join(arguments)} 2>&1; echo"


async def reply(connection):
    with suppress(ConnectionError):
        return await connection[0].read()
    return b""


async def test_a_handler_reaches_listed_ports_by_tls_plain_http_and_directly(me, site, tls, caplog, lookups):
    (secure, _), (plain, heads), (unlisted, strays) = await site(tls), await site(), await site()
    attempts = [
        curl(f"https://127.0.0.1:{secure}/"),
        curl(f"'http://localhost:{plain}/v1?q=1'"),
        curl("--noproxy '*'", f"http://localhost:{plain}/direct"),
        curl(f"http://127.0.0.1:{unlisted}/"),
        curl("-o /dev/null -w %{http_connect}", "https://elsewhere.invalid/", "2>/dev/null") + " refused",
    ]
    said = await me.ask("; ".join(attempts), hosts=[f"127.0.0.1:{secure}", f"127.0.0.1:{plain}"])
    assert said.splitlines()[:4] == ["hello"] * 3 + [f"127.0.0.1:{unlisted} is not among this sandbox's hosts."]
    assert said.endswith("403refused")
    assert [head.split()[1] for head in heads] == ["/v1?q=1", "/direct"]
    assert "proxy-" not in heads[0].lower()
    assert strays == lookups == []
    assert "elsewhere.invalid:443, which is not in `hosts`" in caplog.text


@pytest.mark.parametrize("where", ["HTTPS_PROXY", "https_proxy", "[env]"])
async def test_the_owners_proxy_is_chained_to_and_never_shown(me, site, company, tls, monkeypatch, lookups, where):
    address, heads = await company((await site(tls))[0])
    if where != "[env]":
        monkeypatch.setenv(where, address)
    command = f"{curl('https://model.test/')}; {curl('https://other.test/')}; env"
    said = await me.ask(command, hosts=["model.test"], env={"HTTPS_PROXY": address} if where == "[env]" else {})
    assert said.startswith("hello\n")
    assert [head.split()[:2] for head in heads] == [["CONNECT", "model.test:443"]]
    assert "w0rd" not in said
    assert lookups == []


async def test_no_proxy_and_loopback_go_round_the_owners_proxy(me, site, company, monkeypatch, lookups):
    port, _ = await site()
    address, heads = await company(port)
    monkeypatch.setenv("HTTPS_PROXY", address)
    monkeypatch.setenv("NO_PROXY", "other.test, .inside.test")
    command = "; ".join(map(curl, ["http://a.inside.test/", f"http://127.0.0.1:{port}/", "http://model.test/"]))
    said = await me.ask(command, hosts=["a.inside.test:80", f"127.0.0.1:{port}", "model.test:80"])
    assert said.splitlines() == ["Parley could not reach a.inside.test:80.", "hello", "hello"]
    assert lookups == ["a.inside.test"]
    assert [head.split()[1] for head in heads] == ["model.test:80"]


@pytest.mark.parametrize("fault", ["wrong password", "hangs up", "talks nonsense", "bad port", "bad address"])
async def test_a_fault_of_the_owners_proxy_is_logged_without_its_password(
    me, serve, company, monkeypatch, caplog, lookups, fault
):
    async def faulty(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"\xff\x00 what\r\n\r\n" if fault == "talks nonsense" else b"")

    address = {
        "wrong password": (await company(0))[0].replace("p%40", "x"),
        "bad port": "http://bob:w0rd@127.0.0.1:port",
        "bad address": "http://bob:w0rd@[127.0.0.1",
    }.get(fault, f"http://bob:w0rd@127.0.0.1:{await serve(faulty)}")
    monkeypatch.setenv("HTTPS_PROXY", address)
    assert await me.ask(curl("http://model.test/"), hosts=["model.test:80"]) == "Parley could not reach model.test:80."
    assert "could not reach model.test:80" in caplog.text
    assert "w0rd" not in caplog.text
    assert lookups == []


@pytest.mark.parametrize(
    "target",
    ["model.test:80", "model.test:8443", "a.model.test", "model.test.evil.test", "xmodel.test", "model.tes", "[::1]:1"],
)
async def test_only_the_very_host_and_port_are_listed(proxy, lookups, target):
    send = await proxy("model.test")
    assert (await reply(await send(f"CONNECT {target} HTTP/1.1\r\n\r\n"))).startswith(b"HTTP/1.1 403 ")
    assert lookups == []


@pytest.mark.parametrize("target", ["model.test:443", "MODEL.test.:443"])
async def test_a_listed_host_is_looked_up_however_it_is_spelled(proxy, lookups, target):
    send = await proxy("Model.Test")
    assert (await reply(await send(f"CONNECT {target} HTTP/1.1\r\n\r\n"))).startswith(b"HTTP/1.1 502 ")
    assert lookups == ["model.test"]


@pytest.mark.parametrize(
    "line",
    [
        "",
        "\x16\x03\x01\xff",
        "GET / HTTP/1.1",
        "GET https://model.test/ HTTP/1.1",
        "GET http://model.test:443@evil.test/ HTTP/1.1",
        "GET http://[model.test/ HTTP/1.1",
        "CONNECT model.test:443",
        "CONNECT model.test:0 HTTP/1.1",
        "CONNECT model.test:99999 HTTP/1.1",
        "CONNECT model.test:443/path HTTP/1.1",
        "CONNECT model.test\x00.evil.test:443 HTTP/1.1",
        "CONNECT \x1b[2J:443 HTTP/1.1",
        f"CONNECT {'a' * 300}.test:443 HTTP/1.1",
    ],
    ids=lambda line: ascii(line[:50]),
)
async def test_a_malformed_request_is_refused(proxy, lookups, caplog, line):
    send = await proxy("model.test")
    assert (await reply(await send(f"{line}\r\n\r\n"))).startswith(b"HTTP/1.1 400 ")
    assert lookups == caplog.records == []


@pytest.mark.parametrize(("text", "seconds"), [("CONNECT ", 0.05), ("A" * 100_000, PATIENCE)], ids=["slow", "endless"])
async def test_a_request_that_never_ends_is_dropped(proxy, text, seconds):
    assert await reply(await (await proxy(seconds=seconds))(text)) == b""


async def test_a_second_request_on_a_connection_cannot_reach_another_host(proxy, serve, site):
    unlisted, strays = await site()

    async def keeps_alive(reader, writer):
        for _ in range(2):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(OK.replace(b"hello", b"first"))

    listed = await serve(keeps_alive)
    reader, writer = await (await proxy(f"127.0.0.1:{listed}"))(f"GET http://127.0.0.1:{listed}/ HTTP/1.1\r\n\r\n")
    await reader.readuntil(b"first")
    writer.write(f"GET http://127.0.0.1:{unlisted}/ HTTP/1.1\r\n\r\n".encode())
    assert (await reader.read()).endswith(b"first")
    assert strays == []


async def test_the_log_names_each_refused_host_once_and_cannot_be_flooded(proxy, caplog):
    send = await proxy()
    for number in [0, *range(30)]:
        await reply(await send(f"GET http://host{number}.invalid/private-words HTTP/1.1\r\n\r\n"))
    assert caplog.text.count("host0.invalid:80") == 1
    assert len(caplog.records) == 20
    assert "private-words" not in caplog.text


async def test_a_streamed_reply_arrives_as_it_is_sent(proxy, serve):
    seen = asyncio.Event()

    async def streams(reader, writer):
        writer.write(b"first")
        await seen.wait()
        writer.write(b"second")

    port = await serve(streams)
    reader, _ = await (await proxy(f"127.0.0.1:{port}"))(f"CONNECT 127.0.0.1:{port} HTTP/1.1\r\n\r\n")
    await reader.readuntil(b"first")
    seen.set()
    assert await reader.read() == b"second"


async def test_large_bodies_pass_whole_both_ways_even_after_the_client_stops_sending(proxy, serve):
    body = hashlib.shake_128().digest(8 * 2**20)

    async def echoes(reader, writer):
        writer.write(await reader.read())

    port = await serve(echoes)
    reader, writer = await (await proxy(f"127.0.0.1:{port}"))(f"CONNECT 127.0.0.1:{port} HTTP/1.1\r\n\r\n")
    writer.write(body)
    writer.write_eof()
    await reader.readuntil(b"\r\n\r\n")
    assert hashlib.sha256(await reader.read()).digest() == hashlib.sha256(body).digest()
