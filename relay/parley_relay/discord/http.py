"""One HTTP exchange with Discord, and what its failure means."""

import base64
import ssl
import urllib.request
from collections.abc import Mapping
from typing import Final, NamedTuple, Self, TypeVar
from urllib.parse import urlsplit

import aiohttp
import certifi
import msgspec

from parley_shared import __version__
from parley_shared.addresses import is_loopback

T = TypeVar("T")

# Longer than anyone waits, so that we hear of a send that lands late.
_TIMEOUT: Final = aiohttp.ClientTimeout(total=30, connect=5)
# Refusals that pass: DMs opened too fast, sending disabled for a while, and a block by Cloudflare.
_PASSING_CODES: Final = (40003, 40004, 40333)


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

    @property
    def passing(self) -> bool:
        """Whether the code says that the trouble is temporary, whatever the status."""
        return self.code in _PASSING_CODES

    @property
    def final(self) -> bool:
        """Whether Discord itself refused, so that the same request would be refused again."""
        return bool(self.code) and self.status in (400, 403, 404) and not self.passing


class _ErrorBody(msgspec.Struct):
    code: int | None = None


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    def parse(self, into: type[T]) -> T:
        """Raises DiscordError for any other status or body, such as a proxy's HTML page."""
        if 200 <= self.status < 300 and (parsed := self.json(into)) is not None:
            return parsed
        code = (self.json(_ErrorBody) or _ErrorBody()).code
        raise DiscordError(self.status, code, uncertain=not 300 <= self.status < 500)

    def json(self, into: type[T]) -> T | None:
        try:
            return msgspec.json.decode(self.body, type=into)
        except (msgspec.DecodeError, UnicodeError):
            return None


class Http:
    """On aiohttp, as httpx took two fifths of the relay's CPU for the two requests of an ask."""

    def __init__(self, base_url: str, public_url: str) -> None:
        self._api = f"{base_url}/api/v10"
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=_trust() if base_url.startswith("https") else True),
            headers={"User-Agent": f"DiscordBot ({public_url}, {__version__})"},
            timeout=_TIMEOUT,
            proxy=_proxy_for(base_url),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def request(
        self, method: str, path: str, headers: Mapping[str, str], data: bytes | dict[str, str] | None = None
    ) -> Response:
        """`data` is a body, or the fields of a form. Raises DiscordError if no response comes."""
        try:
            async with self._session.request(
                method, self._api + path, headers=headers, data=data, allow_redirects=False
            ) as response:
                return Response(response.status, response.headers, await response.read())
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            raise DiscordError from None
        except (aiohttp.ClientError, TimeoutError):
            raise DiscordError(uncertain=True) from None

    async def grant(self, application_id: str, client_secret: str, **form: str) -> Response:
        """OAuth's token request."""
        client = base64.b64encode(f"{application_id}:{client_secret}".encode()).decode()
        return await self.request("POST", "/oauth2/token", {"Authorization": f"Basic {client}"}, form)


def _trust() -> ssl.SSLContext:
    """The system's authorities, and certifi's for a Python that cannot find those."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def _proxy_for(url: str) -> str | None:
    if is_loopback(url) or urllib.request.proxy_bypass(urlsplit(url).netloc):
        return None
    return urllib.request.getproxies().get("https")
