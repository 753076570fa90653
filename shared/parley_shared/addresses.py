"""What counts as an address that secrets may be sent to."""

import ipaddress
import re
from urllib.parse import urlsplit

_DEFAULT_PORTS = {"http": 80, "https": 443}


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def canonical(text: str) -> str:
    """One spelling for each address, so that two can be compared. Raises ValueError, saying what is wrong."""
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else f"https://{text}")
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise ValueError("it is not a web address") from None
    if parts.scheme not in _DEFAULT_PORTS or not re.fullmatch(r"[\w.:-]+", host):
        raise ValueError("it is not a web address")
    if "@" in parts.netloc or parts.query or parts.fragment or not re.fullmatch(r"[\w./~-]*", parts.path, re.A):
        raise ValueError("it may hold only a host, a port and a plain path")
    netloc = f"[{host}]" if ":" in host else host
    if port not in (None, _DEFAULT_PORTS[parts.scheme]):
        netloc += f":{port}"
    address = f"{parts.scheme}://{netloc}{parts.path.rstrip('/')}"
    if parts.scheme == "http" and not is_loopback(address):
        raise ValueError("plain http is accepted for loopback only; use https")
    return address
