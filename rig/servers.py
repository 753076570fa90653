"""Private PostgreSQL and Redis servers on loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path
from signal import SIGQUIT

import asyncpg

from rig.ports import free_port
from rig.process import Process


def postgres_path() -> str:
    """Debian keeps the server's programs off PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return os.pathsep.join([*map(str, debian), os.environ["PATH"]])


class Postgres:
    def __init__(self, program: str) -> None:
        self._program = Path(program).resolve()
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self.folder = Path(tempfile.mkdtemp(prefix="parley-postgres-"))
        self.port = free_port()
        if self._user:
            shutil.chown(self.folder, self._user)
        initdb = [str(self._program.with_name("initdb")), "-U", "parley", "-A", "trust", "-E", "UTF8", "--no-sync", "."]
        subprocess.run(initdb, user=self._user, cwd=self.folder, check=True, capture_output=True)
        self.start()

    def start(self) -> None:
        options = ["-D", ".", "-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-c", "lc_messages=C"]
        self.process = Process([self._program, *options], cwd=self.folder, user=self._user)
        self.process.block_until_said("ready to accept connections")

    def crash(self) -> None:
        self.process.stop(SIGQUIT)

    def close(self) -> None:
        self.crash()
        shutil.rmtree(self.folder, ignore_errors=True)

    async def new_database(self) -> str:
        server, name = f"postgresql://parley@127.0.0.1:{self.port}", f"relay_{secrets.token_hex(4)}"
        connection = await asyncpg.connect(f"{server}/postgres")
        await connection.execute(f"CREATE DATABASE {name}")
        await connection.close()
        return f"{server}/{name}"


class Redis:
    """With persistence switched on, so that anything stored would show in its files."""

    def __init__(self, program: str) -> None:
        self._program = program
        self.folder = Path(tempfile.mkdtemp(prefix="parley-redis-"))
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.start()

    def start(self) -> None:
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--appendonly", "yes", "--appendfsync", "always"]
        self.process = Process([self._program, *options], cwd=self.folder)
        self.process.block_until_said("Ready to accept connections")

    def crash(self) -> None:
        self.process.kill()

    def close(self) -> None:
        self.crash()
        shutil.rmtree(self.folder, ignore_errors=True)
