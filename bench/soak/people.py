"""The cast: askers, and owners with a real `parley listen` each, all behind links that can be cut."""

import asyncio
import random
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import httpx
import msgspec
import tomli_w

from bench.soak.faults import Link, Node
from bench.soak.history import Circumstances, LinkHistory
from parley_cli.relay.credentials import Credentials
from rig import accounts
from rig.process import Process
from rig.site import Site

ASKERS_PER_OWNER: Final = 3

# Records its run before anything else, then answers from the prompt's asker and question.
_HANDLER: Final = """
while read -r line; do case $line in
  "The question is from their contact "*) asker=${line#*contact }; asker=${asker%%.*};;
  ask-*) set -- $line; printf x >> "$1";;
esac; done
[ "$2" = succeed ] && echo "reply to $asker on $1"
"""


@dataclass
class Pair:
    """An asker, and the one owner whom they ask."""

    asker: Credentials
    owner: str
    runs: Path
    around: Circumstances


@dataclass
class Cast:
    """Everyone in the run."""

    nodes: list[Node]
    pairs: list[Pair]
    links: list[Link]
    responders: list[Process]


async def gather(site: Site, owners: int, rng: random.Random) -> Cast:
    cast, relay = Cast([*map(Node, site.nodes)], [], [], []), site.nodes[0].url
    outages = [node.outages for node in cast.nodes]

    async def behind_a_link(login: Credentials) -> tuple[Credentials, LinkHistory]:
        link = await site.stack.enter_async_context(Link([node.port for node in site.nodes], rng))
        cast.links.append(link)
        return msgspec.structs.replace(login, relay=link.url), link.history

    async with httpx.AsyncClient(timeout=60, trust_env=False) as http:
        for number in range(owners):
            owner = await accounts.log_in(http, site.discord, relay, await site.discord.add_user(f"owner{number}"))
            home = site.folder / owner.name
            login, responder_link = await behind_a_link(owner)
            cast.responders.append(_listen(site, home, login))
            for letter in "abcdefgh"[:ASKERS_PER_OWNER]:
                user = await site.discord.add_user(f"asker{number}{letter}")
                asker = await accounts.log_in(http, site.discord, relay, user)
                await accounts.connect(http, site.discord, owner, asker)
                login, asker_link = await behind_a_link(asker)
                cast.pairs.append(Pair(login, owner.name, home, Circumstances(asker_link, responder_link, outages)))
    await asyncio.gather(*(responder.says("Online as") for responder in cast.responders))
    return cast


def _listen(site: Site, home: Path, login: Credentials) -> Process:
    home.mkdir()
    (home / "credentials.json").write_bytes(msgspec.json.encode(login))
    (home / "config.toml").write_text(tomli_w.dumps({"command": _HANDLER, "cwd": str(home), "sandbox": False}))
    responder = Process([sys.executable, "-m", "parley_cli", "listen"], {"PARLEY_HOME": str(home)})
    site.stack.callback(responder.kill)
    return responder
