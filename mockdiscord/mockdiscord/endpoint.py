"""Signs interactions and posts them to the app's interactions endpoint."""

import asyncio
import secrets
import ssl
import time

import aiohttp
import msgspec
from nacl.signing import SigningKey

from mockdiscord import views
from mockdiscord.journal import Journal
from mockdiscord.model import RESPONSE_DEADLINE, Json, Result, Signature, SignedInteraction, User
from mockdiscord.snowflake import snowflake

PING = PONG = 1


class Endpoint:
    """The mock's connection to the app: signs each interaction, posts it, and judges the response."""

    def __init__(self, owner: User, journal: Journal) -> None:
        self.application_id = snowflake()
        self.key = SigningKey.generate()
        self._owner = owner
        self._journal = journal

    def sign(self, url: str, fields: Json, signature: Signature = "good") -> SignedInteraction:
        envelope = {
            "id": snowflake(),
            "application_id": self.application_id,
            "token": secrets.token_urlsafe(48),
            "version": 1,
            "entitlements": [],
        }
        body = msgspec.json.encode(envelope | fields)
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "Discord-Interactions/1.0 (+https://discord.com)",
        }
        if signature != "missing":
            key = self.key if signature == "good" else SigningKey.generate()
            timestamp = str(int(time.time()))
            headers["X-Signature-Timestamp"] = timestamp
            headers["X-Signature-Ed25519"] = key.sign(timestamp.encode() + body).signature.hex()
        return SignedInteraction(url, headers, body)

    async def post(self, signed: SignedInteraction, deadline: float, user_id: str | None) -> Result:
        """Sets `failure` unless the answer is a 200 with JSON, in time."""
        # Loaded now, so that SSL_CERT_FILE may name a file that appears after the mock starts.
        tls = ssl.create_default_context() if signed.url.startswith("https") else True
        result, started = Result(), time.monotonic()
        try:
            async with (
                asyncio.timeout(deadline),
                aiohttp.request(
                    "POST", signed.url, headers=signed.headers, data=signed.body, allow_redirects=False, ssl=tls
                ) as response,
            ):
                body = await response.read()
        except TimeoutError:
            self.fail(result, user_id, f"No response within {deadline:g} s")
        except (aiohttp.ClientError, OSError) as error:
            result.failure = f"The endpoint could not be reached: {error}"
        else:
            _read(response, body, result)
        result.elapsed = time.monotonic() - started
        return result

    async def ping(self, url: str, signature: Signature) -> Result:
        fields = {"type": PING, "user": views.user(self._owner)}
        result = await self.post(self.sign(url, fields, signature), RESPONSE_DEADLINE, None)
        if result.status is None:
            return result
        if signature != "good":
            result.failure = None
            if result.status != 401:
                self.fail(result, None, f"A {signature} signature got {result.status}, not 401")
        elif result.failure or result.body != {"type": PONG}:
            self.fail(result, None, result.failure or 'A PING must get {"type": 1}')
        else:
            result.type = PONG
            self._journal.record("create_interaction_response", None, result.body).status = 200
        return result

    async def verification_failure(self, url: str) -> str | None:
        """Makes the checks that Discord makes when the URL is saved."""
        return (await self.ping(url, "good")).failure or (await self.ping(url, "bad")).failure

    def fail(self, result: Result, user_id: str | None, problem: str) -> None:
        result.failure = problem
        self._journal.add_violation("create_interaction_response", user_id, problem)


def _read(response: aiohttp.ClientResponse, body: bytes, result: Result) -> None:
    result.status = response.status
    try:
        result.body = msgspec.json.decode(body)
    except ValueError:
        result.body = body.decode(errors="replace")
        result.failure = "The response is not JSON"
    if not response.headers.get("content-type", "").startswith("application/json"):
        result.failure = "The response's Content-Type is not application/json"
    if result.status != 200:
        result.failure = f"The endpoint answered {result.status}, not 200"
