"""Starts a mock Discord, a relay, and two people who are contacts, one of them with a responder."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Final

import aiohttp
import tomli_w

from mockdiscord.client import MockDiscord
from mockdiscord.demo import owner
from mockdiscord.demo.processes import PATIENCE, Child, Children, DemoFailure, Output
from mockdiscord.demo.terminal import explain, heading, step
from mockdiscord.model import Message

ASKER: Final = "ada"
OWNER: Final = "bob"

_YOUR_AGENT: Final = (
    "It runs as you, with your own login, and can read whatever you can. "
    "Outside the demo, `parley install --share PATH` holds it to what you share."
)


class Demo:
    """The two people's machines, each a PARLEY_HOME. With no `handler`, the sample agent answers."""

    responder: Child
    confined: bool

    def __init__(self, children: Children, discord: MockDiscord, handler: str | None) -> None:
        self.discord = discord
        self.handler = handler
        self._children = children
        self._home = children.folder / "home"

    async def start(self) -> None:
        owner.furnish(self._home)
        relay = await self._start_relay()
        for person in (ASKER, OWNER):
            await self._log_in(relay, person)
        await self._connect()
        await self._start_responder()

    def ask(self, question: str, output: Output) -> Child:
        text = question.encode(errors="surrogateescape")
        return self._parley(ASKER, "ask", f"@{OWNER}", "-", stdin=text, output=output)

    async def press(self, card: Message, label: str) -> None:
        result = await self.discord.press_as_told(card, label, deadline=PATIENCE)
        if result.failure:
            raise DemoFailure(f"The relay did not take the press of {label}: {result.failure}. Run the demo again.")

    def _parley(self, person: str, *arguments: str, stdin: bytes = b"", output: Output = "logged") -> Child:
        env = {} if self.handler else owner.variables(self._home)  # a real agent needs the real home, for its login
        env["PARLEY_HOME"] = str(self._children.folder / person)
        if arguments[0] == "login":
            env["BROWSER"] = "echo"  # hands the link to the demo, which plays the browser
        return self._children.start("parley_cli", *arguments, env=env, stdin=stdin, output=output)

    async def _start_relay(self) -> str:
        port = _reserve_port()
        url = f"http://127.0.0.1:{port}"
        application = await self.discord.configure(
            redirect_uris=[f"{url}/oauth/callback"], interactions_url=f"{url}/discord/interactions"
        )
        settings = {
            "PARLEY_PUBLIC_URL": url,
            "PARLEY_TIMING": "acknowledge=15",  # a busy machine must not look like a sleeping laptop
            "DISCORD_BASE_URL": self.discord.base_url,
            "DISCORD_BOT_TOKEN": application.bot_token,
            "DISCORD_CLIENT_SECRET": application.client_secret,
        }
        relay = self._children.start("parley_relay", "serve", "--port", str(port), env=settings)
        await relay.says('"event":"listening"')
        step("parley-relay serve", f"the relay is at {url}")
        return url

    async def _log_in(self, relay: str, person: str) -> None:
        user = await self.discord.add_user(person)
        login = self._parley(person, "login", "--relay", relay)
        link = await login.says(r"http://\S+/oauth2/authorize\S+\n")
        callback = await self.discord.authorize(link.strip(), user)
        async with aiohttp.request("GET", callback, raise_for_status=True) as page:
            await page.read()
        await login.succeeds()
        step("parley login", f"{person} signs in with the mock Discord")

    async def _connect(self) -> None:
        invite = self._parley(OWNER, "invite", "--json")
        code = (await invite.says(r'(?<=/i/)\w+"')).rstrip('"')
        step("parley invite", f"{OWNER} gets the code {code}")
        await self._parley(ASKER, "join", code).succeeds()
        await self.press(await self.discord.wait_for_message(OWNER, button="Connect"), "Connect")
        await self.discord.wait_for_message(ASKER, text="now contacts")
        step(f"parley join {code}", f"{ASKER} uses it, and {OWNER} presses Connect")

    async def _start_responder(self) -> None:
        why_not = _YOUR_AGENT if self.handler else await self._test_sandbox()
        self.confined = not why_not
        self._configure(confined=self.confined)
        self.responder = self._parley(OWNER, "listen")
        await self.responder.says("Online as")
        whose = "your" if self.handler else "a sample"
        step("parley listen", f"{OWNER} is online, with {whose} agent and some dotfiles")
        if why_not:
            heading(f"{'Your' if self.handler else 'The sample'} agent is not confined")
            explain(why_not)

    async def _test_sandbox(self) -> str | None:
        """Why this machine cannot confine a handler, if it cannot."""
        self._configure(confined=True)
        test = self._parley(OWNER, "sandbox", output="errors logged")
        if await test.exits() != 0:
            step("parley sandbox", "this machine cannot confine an agent")
            return f"{test.text.strip()} The demo goes on without the sandbox, as its agent reads only made-up files."
        step("parley sandbox", f"the sandbox holds, and {OWNER} shares only {owner.SHARE}")
        return None

    def _configure(self, *, confined: bool) -> None:
        text = tomli_w.dumps(owner.settings(self._home, self.handler, confined=confined))
        (self._children.folder / OWNER / "config.toml").write_bytes(text.encode(errors="surrogateescape"))


@asynccontextmanager
async def running(handler: str | None) -> AsyncIterator[Demo]:
    heading("Setting up, all on this machine")
    with Children() as children:
        mock = children.start("mockdiscord", env={})
        async with MockDiscord((await mock.says(r"http://\S+\n")).strip(), timeout=PATIENCE) as discord:
            step("python -m mockdiscord", f"a mock Discord is at {discord.base_url}")
            demo = Demo(children, discord, handler)
            await demo.start()
            yield demo


def _reserve_port() -> int:
    """The relay must know its address before it starts. TIME_WAIT keeps the port from being given to others."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return int(listener.getsockname()[1])
