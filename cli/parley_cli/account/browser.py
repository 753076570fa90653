"""Sends a person to Discord in their browser, and catches the relay's redirect back to this machine."""

import os
import queue
import re
import socketserver
import sys
import threading
import time
import webbrowser
from contextlib import suppress
from html import escape
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Final
from urllib.parse import parse_qsl, urlsplit

from parley_cli.base.errors import Failure
from parley_shared import limits

# Discord's login needs JavaScript, and these would also take over the terminal.
_TEXT_BROWSERS: Final = frozenset({"elinks", "links", "links2", "lynx", "w3m", "www-browser"})
_OPENER_SECONDS: Final = 1
_REQUEST_SECONDS: Final = 10

_PAGE: Final = """<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="color-scheme" content="light dark">
<body style="font: 17px/1.55 system-ui, sans-serif; max-width: 42rem; margin: 3rem auto; padding: 0 1.25rem;
overflow-wrap: anywhere"><h1 style="font-size: 1.7rem; line-height: 1.2">{title}</h1><p>{text}</p>"""


def find() -> list[webbrowser.BaseBrowser]:
    """The browsers that might show Discord to whoever is at this terminal. `BROWSER` needs no display."""
    choices: list[str | None] = [choice for choice in os.environ.get("BROWSER", "").split(os.pathsep) if choice]
    if not choices and _has_display():
        choices = [None]  # the system's default
    found = []
    for choice in choices:
        with suppress(webbrowser.Error, ValueError):  # ValueError: an unclosed quote
            found.append(webbrowser.get(choice))
    return [browser for browser in found if Path(getattr(browser, "name", "")).name not in _TEXT_BROWSERS]


def _has_display() -> bool:
    if sys.platform == "darwin":
        return "SSH_CONNECTION" not in os.environ
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


class Visit(BaseHTTPRequestHandler):
    """A browser that has come back from the relay. It waits for `show`, so its page can say how the login ended."""

    server: "Loopback"
    timeout = _REQUEST_SECONDS

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        self.code, self.error = query.get("code"), query.get("error")
        if address.path != "/callback" or not (self.code or self.error):
            self.send_error(404)
            return
        self._shown = threading.Event()
        self.server.visits.put(self)
        self._shown.wait()

    def show(self, title: str, text: str, *, instead: str | None = None) -> None:
        """Words in backticks are set as code.

        `instead` is the address of a page that says the same, and will still be there when it is reloaded.
        """
        html = re.sub("`([^`]*)`", r"<code>\1</code>", escape(text))
        page = _PAGE.format(title=escape(title), text=html).encode()
        with suppress(OSError):  # the tab has been closed
            self.send_response(303 if instead else 200)
            if instead:
                self.send_header("Location", instead)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(page)))
            self.send_header("Referrer-Policy", "no-referrer")
            self.end_headers()
            self.wfile.write(page)
        self._shown.set()

    def log_message(self, format: str, *args: object) -> None:
        """The request line holds the code."""


class Loopback(socketserver.ThreadingTCPServer):
    """A local HTTP server that receives the browser when the relay redirects it back after a login."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Visit)
        self.port: int = self.server_address[1]
        self.visits: queue.SimpleQueue[Visit | None] = queue.SimpleQueue()  # None: no browser would start
        self._deadline = time.monotonic() + limits.LOGIN_LIFETIME
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def open(self, browsers: list[webbrowser.BaseBrowser], url: str) -> bool:
        """False if every browser failed at once. True does not prove that a window appeared."""
        failed = threading.Event()

        def try_each() -> None:
            with suppress(webbrowser.Error):
                if any(browser.open(url) for browser in browsers):
                    return
            failed.set()
            self.visits.put(None)

        # Some browsers' commands return only when their window closes.
        opener = threading.Thread(target=try_each, daemon=True)
        opener.start()
        opener.join(_OPENER_SECONDS)
        return not failed.is_set()

    def next_visit(self) -> Visit | None:
        try:
            return self.visits.get(timeout=max(self._deadline - time.monotonic(), 0))
        except queue.Empty:
            minutes = limits.LOGIN_LIFETIME // 60
            raise Failure(f"The login was not finished within {minutes} minutes. Run the same command again.") from None

    def handle_error(self, request: object, client_address: object) -> None:
        """A browser that hangs up early is no reason for a traceback."""
