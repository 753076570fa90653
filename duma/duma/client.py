"""How Duma's other commands talk to the one that is running."""

import json
import ssl
from typing import Any, Final

import httpx

from duma.errors import Refused, Unavailable
from duma.questions import MAX_WAIT_SECONDS, TOO_LARGE
from duma.settings import address

# This revision of MCP has no handshake, so each call stands alone and a restart of Duma goes unnoticed.
_MCP_VERSION: Final = "2026-07-28"
_MCP_HEADERS: Final = {
    "Content-Type": "application/json",
    "MCP-Protocol-Version": _MCP_VERSION,
    "Mcp-Method": "tools/call",
}
_MCP_META: Final = {
    "io.modelcontextprotocol/protocolVersion": _MCP_VERSION,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class NoReply(Unavailable):
    """The request may or may not have been carried out."""


class NotRunning(NoReply):
    """Nothing listens on the port, so the request was certainly not carried out."""


class Client:
    """Calls the running Duma's MCP tools and local routes, over loopback."""

    def __init__(self, port: int) -> None:
        self.url = address(port)
        # No connection outlives its call, so Duma may come and go, and there is nothing to close.
        limits = httpx.Limits(max_keepalive_connections=0)
        no_authorities = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # or httpx would load them all, for plain HTTP
        self._http = httpx.AsyncClient(
            base_url=self.url, trust_env=False, timeout=MAX_WAIT_SECONDS + 8, limits=limits, verify=no_authorities
        )

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """The MCP result, as it came."""
        params = {"name": name, "arguments": arguments, "_meta": _MCP_META}
        headers = _MCP_HEADERS | {"Mcp-Name": name}
        # httpx's own encoder raises on a number such as 1e999, which is for the server to refuse.
        call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        reply = await self._request("POST", "/mcp", headers=headers, content=call)
        if "result" not in reply:
            raise self._stranger()
        return dict(reply["result"])

    async def wait(self, route: str, wait_seconds: float, **query: str | bool) -> dict[str, Any]:
        """Calls one of `Delivery`'s long polls. Empty if nothing comes in time."""
        found = await self._request("GET", f"/api/{route}", params={"wait_seconds": wait_seconds, **query})
        if found and not {"question_id", "status"} <= found.keys():
            raise self._stranger()
        return found

    async def mark_retrieved(self, question_id: str) -> None:
        await self._request("POST", f"/api/questions/{question_id}/retrieved")

    async def focus(self) -> None:
        await self._request("POST", "/api/focus")

    async def _request(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        try:
            response = await self._http.request(method, path, **options)
        except httpx.ConnectError:
            raise NotRunning(
                f"Duma is not running at {self.url}. Start it with `duma`, or name its port with --port."
            ) from None
        except httpx.HTTPError:
            raise NoReply(f"Duma at {self.url} did not reply. Check that it is still running.") from None
        if response.status_code == 204:
            return {}
        if response.status_code == 413:
            raise Refused(TOO_LARGE)
        try:
            body = dict(response.json())
        except (ValueError, TypeError):
            raise self._stranger() from None
        if response.is_success:
            return body
        if "error" not in body:
            raise self._stranger()
        raise (Refused if response.is_client_error else Unavailable)(str(body["error"]))

    def _stranger(self) -> Unavailable:
        return Unavailable(
            f"The program at {self.url} is not Duma, or is an older one that needs a restart."
            " Name Duma's port with --port or DUMA_PORT."
        )
