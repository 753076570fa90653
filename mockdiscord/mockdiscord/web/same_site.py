"""Keeps other websites away from the surfaces that need no credentials."""

import ipaddress
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; frame-ancestors 'none'"
)


@web.middleware
async def same_site_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.raw_path.startswith("/api/"):
        return await handler(request)
    host = request.headers.get("host", "")
    if not _cannot_be_rebound(host) or request.headers.get("origin") not in (None, f"http://{host}"):
        raise web.HTTPForbidden(text="Open the mock as localhost or by IP address, and not from another site.")
    response = await handler(request)
    response.headers.update({"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"})
    return response


def _cannot_be_rebound(host: str) -> bool:
    """A website can point its own DNS name at this machine, but not an address or `localhost`."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or bool(ipaddress.ip_address(name))
    except ValueError:
        return False
