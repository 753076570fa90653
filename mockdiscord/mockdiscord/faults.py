"""Failures that a caller has arranged for the app's requests to meet."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from aiohttp.web import Response

from mockdiscord.errors import DiscordError, RateLimited, phrase
from mockdiscord.model import Fault


class ArmedFault:
    """One arranged failure: which requests it applies to, and what it does to them."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault
        self.released = asyncio.Event()
        self._matched = 0
        self._hits = 0
        self._was_hit = asyncio.Condition()

    def matches(self, operation: str, user_id: str | None, body: bytes) -> bool:
        fault = self.fault
        if operation != fault.operation or fault.user not in (None, user_id):
            return False
        if fault.containing and fault.containing.encode() not in body:
            return False
        self._matched += 1
        return self._matched > fault.skip and (not fault.count or self._matched <= fault.skip + fault.count)

    def altered(self, body: Any) -> Any:
        """Makes a new object, so that the record keeps what the app sent."""
        if self.fault.replace and isinstance(body, dict) and isinstance(body.get("content"), str):
            return body | {"content": body["content"].replace(*self.fault.replace)}
        return body

    async def apply(self, perform: Callable[[], Awaitable[Response]]) -> Response:
        fault = self.fault
        fails = fault.status is not None or fault.retry_after is not None or fault.html
        if fault.hold != "after":
            await self._hit()
        await asyncio.sleep(fault.delay_before)
        try:
            response = await perform() if fault.take_effect or not fails else None
        finally:
            if fault.hold == "after":
                await self._hit()
        await asyncio.sleep(fault.delay_after)
        return self._fail() if fails or response is None else response

    async def wait_for_hits(self, hits: int) -> None:
        async with self._was_hit:
            await self._was_hit.wait_for(lambda: self._hits >= hits)

    async def _hit(self) -> None:
        async with self._was_hit:
            self._hits += 1
            self._was_hit.notify_all()
        if self.fault.hold:
            await self.released.wait()

    def _fail(self) -> Response:
        fault = self.fault
        if fault.html:
            status = fault.status or 502
            page = f"<!DOCTYPE html><title>{status}</title><h1>{phrase(status)}</h1>"
            return Response(status=status, text=page, content_type="text/html")
        if fault.retry_after is not None:
            raise RateLimited(fault.retry_after, code=fault.code)
        raise DiscordError(fault.status or 500, fault.code)
