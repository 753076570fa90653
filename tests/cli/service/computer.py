"""An owner's machine, with a service manager's stand-in."""

import asyncio
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rig.process import PATIENCE, Process
from tests import needs

STANDIN = [sys.executable, "-IS", str(Path(__file__).with_name("standin.py"))]

# Awkward for a unit, a plist and a shell, and too long for a socket's address.
AWKWARD = 'o\'hara & "co" 100%h ${HOME} $USER \\é ' + "long" * 15

DEFINITIONS = {
    "launchctl": "Library/LaunchAgents/parley.responder.plist",
    "systemctl": ".config/systemd/user/parley.service",
}


class Computer:
    """Gives a person a home folder, a Python and a PATH of their own. Only what a test puts there is on that PATH."""

    def __init__(self, person):
        self.person = person
        self.state = person.home / "manager"
        self.home = person.home / AWKWARD
        self.bin = self.home / "bin"
        parley_home = self.home / ".parley"
        for folder in (self.state, self.bin, parley_home):
            folder.mkdir(parents=True)
        for tool in ("cat", "sed", "sleep"):
            (self.bin / tool).symlink_to(shutil.which(tool))
        if sys.platform == "linux":
            (self.bin / "bwrap").symlink_to(needs.program("bwrap"))
        (self.home / "venv").symlink_to(sys.prefix)
        self.python = self.home / "venv/bin/python"
        person.home = parley_home
        person.env |= {"HOME": str(self.home), "PARLEY_HOME": str(parley_home), "PATH": str(self.bin), "USER": "bob"}
        person.env["PARLEY_TIMING"] = f"acknowledge={PATIENCE},grace={PATIENCE},backoff=1"
        if person.login:
            person.use_relay(person.login.relay)

    def add_program(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def add_manager(self, program):
        self.program = program
        self.definition = self.home / DEFINITIONS[program]
        self.add_program(program, f'exec {shlex.join([*STANDIN, str(self.state), program])} "$@"')

    def break_manager(self, faults):
        (self.state / "faults.json").write_text(json.dumps(faults))

    def record(self, name):
        """The manager's `calls`, or the service's `exits`."""
        return (self.state / name).read_text().splitlines() if (self.state / name).exists() else []

    async def parley(self, *arguments, status=0, python=sys.executable, **env):
        """`self.python` has an awkward path, but starts more slowly."""
        command = [python, "-m", "parley_cli", *arguments]
        process = Process(command, {**self.person.env, **env}, self.home, may_fork=python == sys.executable)
        self.person.world.adopt(process)
        assert await process.exits() == status, process.output
        return process

    async def status(self, **env):
        return json.loads((await self.parley("status", "--json", **env)).stdout)

    async def summary(self):
        status = await self.status()
        return {key for key in ("installed", "running", "online") if status[key]}

    @property
    def log(self):
        return (self.person.home / "responder.log").read_text()

    def shut_down(self):
        subprocess.run([*STANDIN, self.state, "halt"], check=True, timeout=PATIENCE)


@pytest.fixture
async def computer_of(bare_world):
    computers = []

    def make(person, manager=None):
        computers.append(computer := Computer(person))
        if manager:
            computer.add_manager(manager)
        return computer

    yield make
    for computer in computers:
        await asyncio.to_thread(computer.shut_down)  # the service may say goodbye through a proxy on this loop
