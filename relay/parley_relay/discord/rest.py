"""Requests to Discord as the bot: paced, retried, and bounded in time."""

import logging
from typing import Final, TypeVar

import msgspec

from parley_relay.base import metrics
from parley_relay.discord.http import DiscordError, Http, Response
from parley_relay.discord.messages import Json
from parley_relay.discord.pacing import Pacer
from parley_relay.discord.time_budget import TimeBudget

log = logging.getLogger(__name__)
T = TypeVar("T")

_ATTEMPTS: Final = 5
_FIRST_BACKOFF: Final = 0.25
_BAD_TOKEN_PAUSE: Final = 60  # repeated 401s get an address banned


class Rest:
    """Calls Discord's REST API with the bot's token, pacing each request and retrying temporary failures."""

    def __init__(self, http: Http, bot_token: str, pacer: Pacer) -> None:
        self._http = http
        self._headers = {"Authorization": f"Bot {bot_token}", "Content-Type": "application/json"}
        self.pacer = pacer

    async def request(self, route: str, into: type[T], body: Json | None = None, *, within: float, **ids: str) -> T:
        """Calls a route such as `POST /channels/{channel}/messages`, giving Discord `within` seconds for it."""
        with TimeBudget(within) as budget:
            return await self.request_with(budget, route, into, body, **ids)

    async def request_with(self, budget: TimeBudget, route: str, into: type[T], body: Json | None, **ids: str) -> T:
        """Raises DiscordError. No attempt begins once the budget has ended, but one that has left is awaited."""
        failure, attempts, pause = DiscordError(), 0, 0.0
        while attempts < _ATTEMPTS:
            try:
                if pause:
                    await budget.sleep(pause)
                return (await self._attempt(route, ids, body, budget)).parse(into)
            except TimeoutError:
                break
            except DiscordError as error:
                failure = error
            budget.uncertain |= failure.uncertain
            if failure.status == 429:
                pause = 0  # the pacer knows how long to wait
            elif failure.final or (failure.status in (400, 401) and not failure.temporary):
                break
            else:
                pause = _FIRST_BACKOFF * 2**attempts
                attempts += 1
        if not budget.withdrawn:
            log.warning("discord request failed", extra={"route": route, "why": str(failure)})
        raise DiscordError(failure.status, failure.code, uncertain=budget.uncertain, why=str(failure))

    async def _attempt(self, route: str, ids: dict[str, str], body: Json | None, budget: TimeBudget) -> Response:
        method, path = route.format_map(ids).split()
        channel = ids.get("channel", "")
        content = None if body is None else msgspec.json.encode(body)
        async with self.pacer.turn(route, channel, budget):
            budget.attempted = True
            try:
                response = await self._http.request(method, path, self._headers, content)
            except DiscordError:
                metrics.DISCORD_REQUESTS.labels(route, "none").inc()
                raise
            metrics.DISCORD_REQUESTS.labels(route, response.status).inc()
            self.pacer.learn(route, channel, response, budget)
        if response.status == 401:
            log.error("discord rejected DISCORD_BOT_TOKEN")
            self.pacer.pause(_BAD_TOKEN_PAUSE)
        return response
