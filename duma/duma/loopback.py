"""Which host names can only mean this computer."""

from ipaddress import ip_address


def is_loopback(hostname: str | None) -> bool:
    try:
        return hostname == "localhost" or ip_address(hostname or "").is_loopback
    except ValueError:
        return False
