"""Requests to Discord as the bot: paced, retried, and bounded by a deadline."""

import asyncio
import logging
from typing import Final, TypeVar

import httpx
import msgspec

from parley_relay import metrics
from parley_relay.discord.messages import Json
from parley_relay.discord.pacing import CONCURRENCY, Pacer
from parley_shared import __version__
from parley_shared.addresses import is_loopback

log = logging.getLogger(__name__)
T = TypeVar("T")

_ATTEMPTS: Final = 5
_FIRST_BACKOFF: Final = 0.25
_RESPONSE_SECONDS: Final = 30  # longer than anyone waits, so that we hear of a send that lands late
_BAD_TOKEN_PAUSE: Final = 60  # repeated 401s get an address banned


class DiscordError(Exception):
    """Discord did not do it, or did not say so.

    `status` is None if nothing came back, and `code` is Discord's own, if it gave one.
    `uncertain` means that the request may have taken effect all the same.
    """

    def __init__(self, status: int | None = None, code: int | None = None, *, uncertain: bool = False) -> None:
        super().__init__(f"HTTP {status}" + (f", code {code}" if code else "") if status else "no answer")
        self.status = status
        self.code = code
        self.uncertain = uncertain

    @classmethod
    def of(cls, response: httpx.Response) -> "DiscordError":
        try:
            code = msgspec.json.decode(response.content, type=_ErrorBody).code
        except msgspec.DecodeError:
            code = None
        return cls(response.status_code, code, uncertain=response.is_server_error or response.is_success)

    @property
    def final(self) -> bool:
        """Whether Discord itself refused, so that the same request would be refused again."""
        return bool(self.code) and self.status in (400, 403, 404) and self.code != 40003  # "too fast"


class _ErrorBody(msgspec.Struct):
    code: int | None = None


def http_client(base_url: str, public_url: str) -> httpx.AsyncClient:
    return httpx.AsyncClient(
        base_url=f"{base_url}/api/v10",
        headers={"User-Agent": f"DiscordBot ({public_url}, {__version__})"},
        timeout=httpx.Timeout(_RESPONSE_SECONDS, connect=5),
        limits=httpx.Limits(max_connections=2 * CONCURRENCY, max_keepalive_connections=CONCURRENCY),
        trust_env=not is_loopback(base_url),
    )


def parse(response: httpx.Response, into: type[T]) -> T:
    if response.is_success:
        try:
            return msgspec.json.decode(response.content, type=into)
        except msgspec.DecodeError:
            pass
    raise DiscordError.of(response)


class Rest:
    def __init__(self, http: httpx.AsyncClient, bot_token: str, pacer: Pacer) -> None:
        self._http = http
        self._headers = {"Authorization": f"Bot {bot_token}", "Content-Type": "application/json"}
        self._pacer = pacer

    async def request(self, route: str, into: type[T], body: Json | None = None, *, within: float, **ids: str) -> T:
        """Calls a route such as `POST /channels/{channel}/messages`. No attempt begins after `within` seconds."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + within
        failure, uncertain, attempts = DiscordError(), False, 0
        while attempts < _ATTEMPTS:
            try:
                return parse(await self._attempt(route, ids, body, deadline), into)
            except TimeoutError:
                break
            except httpx.HTTPError as error:
                unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout)
                failure = DiscordError(uncertain=not unsent)
            except DiscordError as error:
                failure = error
            uncertain |= failure.uncertain
            if failure.status == 429:
                continue  # the pacer knows how long to wait
            pause = _FIRST_BACKOFF * 2**attempts
            attempts += 1
            refused = failure.final or failure.status in (400, 401)
            if refused or attempts == _ATTEMPTS or loop.time() + pause > deadline:
                break
            await asyncio.sleep(pause)
        log.warning("discord request failed", extra={"route": route, "why": str(failure)})
        raise DiscordError(failure.status, failure.code, uncertain=uncertain)

    async def _attempt(self, route: str, ids: dict[str, str], body: Json | None, deadline: float) -> httpx.Response:
        method, path = route.format_map(ids).split()
        channel = ids.get("channel", "")
        content = None if body is None else msgspec.json.encode(body)
        async with self._pacer.turn(route, channel, deadline):
            try:
                response = await self._http.request(method, path, content=content, headers=self._headers)
            except httpx.HTTPError:
                metrics.DISCORD_REQUESTS.labels(route, "none").inc()
                raise
            metrics.DISCORD_REQUESTS.labels(route, response.status_code).inc()
            self._pacer.learn(route, channel, response)
        if response.status_code == 401:
            log.error("discord rejected DISCORD_BOT_TOKEN")
            self._pacer.pause(_BAD_TOKEN_PAUSE)
        return response
