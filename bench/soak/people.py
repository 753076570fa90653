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

from parley_cli.credentials import Credentials
from rig import accounts
from rig.process import Process
from rig.proxy import Proxy
from rig.site import Site

OWNERS: Final = 8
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
    asker: Credentials
    owner: str
    runs: Path


@dataclass
class Cast:
    pairs: list[Pair]
    links: list[Proxy]
    responders: list[Process]


async def gather(site: Site, rng: random.Random) -> Cast:
    cast, relay = Cast([], [], []), site.nodes[0].url

    async def behind_a_link(login: Credentials) -> Credentials:
        link = await site.stack.enter_async_context(Proxy([node.port for node in site.nodes], rng))
        cast.links.append(link)
        return msgspec.structs.replace(login, relay=link.url)

    async with httpx.AsyncClient(timeout=60, trust_env=False) as http:
        for number in range(OWNERS):
            owner = await accounts.log_in(http, site.discord, relay, await site.discord.add_user(f"owner{number}"))
            home = site.folder / owner.name
            cast.responders.append(_listen(site, home, await behind_a_link(owner)))
            for letter in "abcdefgh"[:ASKERS_PER_OWNER]:
                user = await site.discord.add_user(f"asker{number}{letter}")
                asker = await accounts.log_in(http, site.discord, relay, user)
                await accounts.connect(http, site.discord, owner, asker)
                cast.pairs.append(Pair(await behind_a_link(asker), owner.name, home))
    await asyncio.gather(*(responder.says("Online as") for responder in cast.responders))
    return cast


def _listen(site: Site, home: Path, login: Credentials) -> Process:
    home.mkdir()
    (home / "credentials.json").write_bytes(msgspec.json.encode(login))
    (home / "config.toml").write_text(tomli_w.dumps({"command": _HANDLER, "cwd": str(home)}))
    responder = Process([sys.executable, "-m", "parley_cli", "listen"], {"PARLEY_HOME": str(home)})
    site.stack.callback(responder.kill)
    return responder
