"""Run a strict stand-in for Discord. The first line printed is its base URL."""

import argparse
import socket
import sys

import uvloop
from aiohttp import web

from mockdiscord.discord import Discord
from mockdiscord.web.app import create_app

BACKLOG = 4096


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m mockdiscord", description=__doc__)
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=0, help="port to listen on (default: any free one)")
    parser.add_argument("--no-rate-limits", action="store_true", help="start with rate limits lifted")
    parser.add_argument("--no-record", action="store_true", help="count requests but do not keep them")
    options = parser.parse_args()

    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family)
    except (OSError, OverflowError) as error:
        sys.exit(f"Cannot listen on {options.host} port {options.port}: {error}")

    host = f"[{options.host}]" if family == socket.AF_INET6 else options.host
    web.run_app(
        create_app(Discord(rate_limits=not options.no_rate_limits, record=not options.no_record)),
        sock=listener,
        backlog=BACKLOG,
        keepalive_timeout=300,  # Longer than clients keep theirs, so that closing races with nothing.
        handler_cancellation=True,  # Ends an event stream when its reader hangs up.
        shutdown_timeout=0.001,  # There is nothing to save, and streams and held requests would never finish.
        print=lambda _: print(f"http://{host}:{listener.getsockname()[1]}", flush=True),
        loop=uvloop.new_event_loop(),
    )


if __name__ == "__main__":
    main()
