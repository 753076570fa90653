"""A host's mishaps: a second relay, the wrong folder, a disk that takes no writes, and faults that nobody foresaw."""

import asyncio
import json
import resource
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from parley_relay.base.errors import StorageFailed
from parley_relay.store import Store
from rig.process import PATIENCE
from tests import needs
from tests.relay.hosting.conftest import Host, query, words
from tests.world import cause_of, eventually

CUT_OFF = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
             WHERE datname = current_database() AND pid != pg_backend_pid()"""
LOCKS = """SELECT pid FROM pg_locks JOIN pg_database ON oid = database
           WHERE locktype = 'advisory' AND datname = current_database()"""
EMPTY = "THE DATABASE IS NEW AND EMPTY"


@pytest.fixture(params=["sqlite", "postgres"])
async def database(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "shared.db")
    return await (await asyncio.to_thread(request.getfixturevalue, "postgres")).new_database()


@pytest.fixture
async def host(bare_world):
    """With an app that people can log in to."""
    return Host(bare_world)


async def refusal(relay):
    process = relay.launch()
    assert await process.exits() == 1
    return process.stderr


async def readiness(host, status):
    """What `/readyz` says, once it gives this status."""

    async def reached():
        response = await host.world.http.get(f"{host.url}/readyz")
        return response.status_code == status and response.text

    return await eventually(reached)


async def test_a_second_lone_relay_refuses_to_start_and_disturbs_nothing(host, database):
    world = host.world
    first = await world.start_relay(PARLEY_DATABASE=database)
    ada, bob = await world.friends()
    await bob.listen()
    asking = ada.ask(bob)
    card = await bob.card("Run")

    same = database
    if not database.startswith("postgres"):
        (same := world.folder / "another name.db").symlink_to(database)
    second = world.new_relay(PARLEY_DATABASE=str(same))
    assert "Another relay is already using" in await refusal(second)
    assert bob.name in (await host.run("people", PARLEY_DATABASE=database)).stdout
    assert (await host.run("admit", "123456789012345678", PARLEY_DATABASE=database)).status == 0

    await world.discord.press(card, "Run")
    await bob.press("Approve")
    assert await asking.exits() == 0
    await first.restart()
    assert "Another relay is already using" in await refusal(second)


async def test_a_lone_relay_and_a_cluster_keep_each_other_out(bare_world, postgres, redis):
    database = await postgres.new_database()
    lone = bare_world.new_relay(PARLEY_DATABASE=database)
    node = bare_world.new_relay(PARLEY_DATABASE=database, PARLEY_REDIS_URL=redis.url, PARLEY_CLUSTER_KEY="k" * 16)
    await node.start()
    assert "set PARLEY_REDIS_URL on all of them" in await refusal(lone)
    node.stop()
    await lone.start()
    assert "Another relay" in await refusal(node)


async def test_a_lost_claim_is_taken_again_and_a_relay_that_was_replaced_meanwhile_stops(bare_world, postgres):
    database = await postgres.new_database()
    first = await bare_world.start_relay(PARLEY_DATABASE=database, PARLEY_TIMING="grace=3")
    before = await query(database, LOCKS)

    async def held_anew():
        return await query(database, LOCKS) not in ([], before)

    await query(database, CUT_OFF)
    await eventually(held_anew)

    async def expired():
        return not await query(database, LOCKS)

    first.process.signal(signal.SIGSTOP)  # to the server, as if its machine had died
    await eventually(expired)
    second = await bare_world.start_relay(PARLEY_DATABASE=database)
    first.process.signal(signal.SIGCONT)
    assert await first.process.exits() == 1
    assert "Another relay is already using" in first.log
    assert (await bare_world.http.get(f"{second.url}/readyz")).status_code == 200


async def test_of_two_backups_to_one_name_at_once_one_is_refused(host):
    await (await Store.open(str(host.folder / "parley.db"))).close()
    with closing(sqlite3.connect(host.folder / "parley.db")) as database:
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        slow = host.start("backup", "copy.db")
        await eventually(lambda: list(host.folder.glob("copy.db*")))  # it has begun, and waits for our lock
        slow.signal(signal.SIGSTOP)
    assert "Wrote copy.db" in (await host.run("backup", "copy.db")).stdout
    written = (host.folder / "copy.db").stat()
    slow.signal(signal.SIGCONT)
    assert (await slow.exits(), slow.stdout) == (1, "")
    assert "copy.db exists already" in slow.stderr
    assert [path.stat() for path in host.folder.glob("copy.db*")] == [written]


async def test_after_a_start_in_the_wrong_folder_everyone_is_back_unaided(host):
    world = host.world
    relay = await world.start_relay()
    ada, bob = await world.friends()
    cy, dee = await world.person("cy"), await world.person("dee")
    for person in (bob, cy, dee):
        person.configure()
    service, logged_out, banned = (
        person.start("listen", "--service", PARLEY_TIMING="backoff=1") for person in (bob, cy, dee)
    )

    async def logs(person, text, times=1):
        log = person.home / "responder.log"
        await eventually(lambda: log.exists() and log.read_text().count(text) >= times)

    await asyncio.gather(*(logs(person, "Online as") for person in (bob, cy, dee)))
    right, relay.folder = relay.folder, host.folder
    await relay.restart()
    warning = json.loads(relay.process.stderr.splitlines()[0])
    assert EMPTY in warning["event"]
    assert (warning["level"], warning["database"]) == ("warning", str(host.folder / "parley.db"))
    await world.person("eve")  # as the host might, to see what is wrong
    await asyncio.gather(*(logs(person, "This login is from another database") for person in (bob, cy, dee)))
    asking = ada.ask(bob, "Which editor?", "--json")
    assert await cause_of(asking) == "storage_failed"
    assert "another database" in asking.stderr
    assert (await ada.api("GET", "/v1/account")).status_code == 401

    # These two are revoked while they are away, so they learn of it only as an unknown token.
    for away in (logged_out, banned):
        away.signal(signal.SIGSTOP)
    relay.folder = right
    await relay.restart()
    assert EMPTY not in relay.process.output
    await cy.api("DELETE", "/v1/token")
    assert (await host.run("ban", dee.name, PARLEY_DATABASE=str(right / "parley.db"))).status == 0
    for away in (logged_out, banned):
        away.signal(signal.SIGCONT)
    assert (await logged_out.exits(), await banned.exits()) == (0, 0)

    await logs(bob, "Online as", 2)
    asking = ada.ask(bob)
    await bob.press("Run")
    await bob.press("Approve")
    assert (await asking.exits(), service.status) == (0, None)


@needs.linux_only("a mount namespace and /proc")
async def test_a_full_disk_shows_in_readiness_and_in_doctor(host):
    needs.sandbox()
    host.write_env(PARLEY_DATABASE=(disk := host.world.folder / "disk") / "parley.db")
    relay = host.world.new_relay(PARLEY_DATABASE=str(disk / "parley.db"))
    relay.port = host.port
    # A small disk of the relay's own, which we reach through its process.
    own_disk = ["--dev-bind", "/", "/", "--size", str(4 * 2**20), "--tmpfs", str(disk), "--die-with-parent"]
    relay.program = [needs.program("bwrap"), *own_disk, "sh", "-c", 'echo $$; exec "$@"', "sh", *relay.program]
    await relay.start()
    await readiness(host, 200)
    filler = Path(f"/proc/{relay.process.stdout.strip()}/root{disk}/filler")
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(4 * 2**20))
    assert "is full" in await readiness(host, 503)
    doctor = await host.run("doctor")
    assert "FAIL The relay is not ready: The disk that holds its database is full" in words(doctor)
    filler.unlink()
    await readiness(host, 200)


@needs.linux_only("prlimit")
async def test_a_disk_that_refuses_writes_shows_in_readiness_and_in_doctor(host):
    host.write_env()
    relay = await host.serve()
    await readiness(host, 200)
    limits = resource.prlimit(relay.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(relay.pid, resource.RLIMIT_FSIZE, (0, limits[1]))  # writes fail, as on a disk gone read-only
    await readiness(host, 503)
    assert "refused a write. It may be full, read-only or failing" in words(await host.run("doctor"))
    resource.prlimit(relay.pid, resource.RLIMIT_FSIZE, limits)
    await readiness(host, 200)


async def test_a_read_only_postgres_shows_in_readiness(host, postgres):
    database = await postgres.new_database()
    host.write_env(PARLEY_DATABASE=database)
    await host.serve()
    await query(database, f"ALTER DATABASE {database.rpartition('/')[2]} SET default_transaction_read_only = on")
    await query(database, CUT_OFF)

    async def named():
        return "read-only" in await readiness(host, 503)

    await eventually(named)


async def test_a_periodic_job_outlives_an_unexpected_exception(host):
    host.write_env(PARLEY_TIMING="grace=0.1")
    relay = await host.serve()
    with closing(sqlite3.connect(host.folder / "parley.db", isolation_level=None, timeout=PATIENCE)) as database:
        database.execute("UPDATE revocations SET total = 'as a newer version might write it'")
        await relay.says('"event":"periodic job failed"', times=2)
        assert '"error":"ValueError"' in relay.stderr
        assert "newer version" not in relay.stderr

        database.execute("INSERT INTO nodes (id, expires_at) VALUES ('long gone', 1)")
        await eventually(lambda: not database.execute("SELECT 1 FROM nodes").fetchall())


@pytest.mark.parametrize("unstorable", ["\ud800", 2**70], ids=["lone surrogate", "huge number"])
async def test_a_write_that_raises_anything_fails_alone(database, unstorable):
    store = await Store.open(database)
    try:
        async with asyncio.timeout(PATIENCE):
            writes = (store.database.query("INSERT INTO bans VALUES ($1)", who) for who in ("1", unstorable, "2"))
            first, bad, last = await asyncio.gather(*writes, return_exceptions=True)
        assert (first, type(bad), last) == ([], StorageFailed, [])
        assert len(await store.database.query("SELECT id FROM bans")) == 2
    finally:
        await store.close()
