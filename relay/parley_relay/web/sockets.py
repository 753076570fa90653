"""The CLI's two WebSockets."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket

from parley_relay.errors import LoginFromElsewhere, Refusal, Unavailable
from parley_relay.link import HangUp, Link, LinkClosed
from parley_relay.rooms.place import host_responder
from parley_relay.web.http import relay_of, token_hash_of, token_of
from parley_shared.wire import Close


async def ask(socket: WebSocket) -> None:
    relay = relay_of(socket)
    async with _opened(socket) as link:
        await relay.askers.host(link, await relay.accounts.authenticate(token_of(socket)))


async def listen(socket: WebSocket) -> None:
    relay, token_hash = relay_of(socket), token_hash_of(socket)
    async with _opened(socket) as link:
        await host_responder(relay.services, link, await relay.accounts.authenticate(token_of(socket)), token_hash)


@asynccontextmanager
async def _opened(socket: WebSocket) -> AsyncIterator[Link]:
    """Accepts even a stranger: a close code, unlike an HTTP status, cannot be mistaken for a proxy's."""
    link = Link(socket)
    try:
        await link.accept()
        with relay_of(socket).revocations.watching(link, token_hash_of(socket)):
            yield link
    except LinkClosed:
        pass
    except HangUp as hang_up:
        await link.close(hang_up.code, hang_up.reason)
    except (Unavailable, LoginFromElsewhere) as fault:  # a client of any version tries again after this code
        await link.close(Close.UNAVAILABLE, fault.message)
    except Refusal as refusal:
        await link.close(Close.UNAUTHORIZED, refusal.message)
    else:
        await link.close()


ROUTES = [WebSocketRoute("/v1/ask", ask), WebSocketRoute("/v1/listen", listen)]
