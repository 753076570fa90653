"""Sets the stage: a mock Discord, a relay, and two people who are contacts, one of them with a responder."""

import shlex
import socket
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import httpx
import tomli_w

from mockdiscord.client import MockDiscord
from mockdiscord.demo.processes import PATIENCE, Child, Children, DemoFailure
from mockdiscord.demo.terminal import heading, step
from mockdiscord.model import Message

ASKER: Final = "ada"
OWNER: Final = "bob"

_DOTFILES: Final = Path(__file__).with_name("dotfiles")  # shipped without their dots, so that no tool skips them
_SAMPLE_HANDLER: Final = shlex.join([sys.executable, "-m", "mockdiscord.demo.agent"])
_CONTEXT: Final = "Answer from my dotfiles, which are the hidden files in the current folder."


@dataclass(frozen=True)
class Stage:
    discord: MockDiscord
    responder: Child
    _machines: "_Machines"

    async def ask(self, question: str, *, on_terminal: bool) -> Child:
        text = question.encode(errors="surrogateescape")
        return await self._machines.parley(ASKER, "ask", f"@{OWNER}", "-", stdin=text, on_terminal=on_terminal)


@dataclass(frozen=True)
class _Machines:
    """A PARLEY_HOME for each person."""

    folder: Path
    children: Children

    async def parley(self, person: str, *arguments: str, stdin: bytes = b"", on_terminal: bool = False) -> Child:
        env = {"PARLEY_HOME": str(self.folder / person)}
        if arguments[0] == "login":
            env["BROWSER"] = "echo"  # hands the link to the demo, which plays the browser
        return await self.children.start("parley_cli", *arguments, env=env, stdin=stdin, on_terminal=on_terminal)


@asynccontextmanager
async def set_stage(handler: str | None) -> AsyncIterator[Stage]:
    heading("Setting up, all on this machine")
    with tempfile.TemporaryDirectory(prefix="parley-demo-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        async with Children(folder) as children:
            mock = await children.start("mockdiscord", env={})
            async with MockDiscord((await mock.says(r"http://\S+\n")).strip(), timeout=PATIENCE) as discord:
                step("python -m mockdiscord", f"a mock Discord is at {discord.base_url}")
                machines, relay = _Machines(folder, children), await _start_relay(children, discord)
                for person in (ASKER, OWNER):
                    await _log_in(machines, discord, relay, person)
                await _connect(machines, discord)
                yield Stage(discord, await _start_responder(machines, handler), machines)


async def press(discord: MockDiscord, card: Message, label: str) -> None:
    result = await discord.press(card, label, deadline=PATIENCE)
    if result.failure:
        raise DemoFailure(f"The relay did not take the press of {label}: {result.failure}. Run the demo again.")


def copy_dotfiles(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for sample in _DOTFILES.iterdir():
        (folder / f".{sample.name}").write_bytes(sample.read_bytes())


async def _start_relay(children: Children, discord: MockDiscord) -> str:
    port, application = _reserve_port(), await discord.application()
    url = f"http://127.0.0.1:{port}"
    settings = {
        "PARLEY_PUBLIC_URL": url,
        "PARLEY_TIMING": "acknowledge=15",  # a busy machine must not look like a sleeping laptop
        "DISCORD_BASE_URL": discord.base_url,
        "DISCORD_BOT_TOKEN": application.bot_token,
        "DISCORD_CLIENT_SECRET": application.client_secret,
    }
    await discord.configure(
        redirect_uris=[f"{url}/oauth/callback"],
        interactions_url=f"{url}/discord/interactions",
        integration_types=[0, 1],
    )
    relay = await children.start("parley_relay", "serve", "--port", str(port), env=settings)
    await relay.says('"event":"listening"')
    step("parley-relay serve", f"the relay is at {url}")
    return url


async def _log_in(machines: _Machines, discord: MockDiscord, relay: str, person: str) -> None:
    user = await discord.add_user(person)
    login = await machines.parley(person, "login", "--relay", relay)
    link = await login.says(r"http://\S+/oauth2/authorize\S+\n")
    async with httpx.AsyncClient(follow_redirects=True, timeout=PATIENCE, trust_env=False) as browser:
        (await browser.get(await discord.authorize(link.strip(), user))).raise_for_status()
    await login.succeeds()
    step("parley login", f"{person} signs in with the mock Discord")


async def _connect(machines: _Machines, discord: MockDiscord) -> None:
    invite = await machines.parley(OWNER, "invite", "--json")
    code = (await invite.says(r'(?<=/i/)\w+"')).rstrip('"')
    step("parley invite", f"{OWNER} gets the code {code}")
    await (await machines.parley(ASKER, "join", code)).succeeds()
    await press(discord, await discord.wait_for_message(OWNER, button="Connect"), "Connect")
    await discord.wait_for_message(ASKER, text="now contacts")
    step(f"parley join {code}", f"{ASKER} uses it, and {OWNER} presses Connect")


async def _start_responder(machines: _Machines, handler: str | None) -> Child:
    dotfiles = machines.folder / "dotfiles"
    copy_dotfiles(dotfiles)
    config = {"command": handler or _SAMPLE_HANDLER, "context": _CONTEXT, "cwd": str(dotfiles)}
    (machines.folder / OWNER / "config.toml").write_bytes(tomli_w.dumps(config).encode(errors="surrogateescape"))

    responder = await machines.parley(OWNER, "listen")
    await responder.says("Online as")
    step("parley listen", f"{OWNER} is online, with {'your' if handler else 'a sample'} agent and some dotfiles")
    return responder


def _reserve_port() -> int:
    """The relay must know its address before it starts. TIME_WAIT keeps the port from being given to others."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return int(listener.getsockname()[1])
