"""Sends a person to Discord in their browser, and catches the relay's redirect back to this machine."""

import queue
import socketserver
import threading
import webbrowser
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Final
from urllib.parse import parse_qsl, urlsplit

from parley_cli.errors import Failure
from parley_shared import limits

_PAGE: Final = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Parley</title>
<meta name="color-scheme" content="light dark">
<body style="font: 17px/1.55 system-ui, sans-serif; max-width: 42rem; margin: 3rem auto; padding: 0 1.25rem">
<h1>{}</h1><p>You can close this tab and go back to your terminal.</p>"""


class Loopback(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Redirect)
        self.port: int = self.server_address[1]
        self.results: queue.SimpleQueue[dict[str, str] | None] = queue.SimpleQueue()

    def sign_in(self, url: str) -> str | None:
        """The login's code, or None if no browser opens."""
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        # Some browsers' commands return only when their window closes.
        threading.Thread(target=self._open, args=[url], daemon=True).start()
        try:
            result = self.results.get(timeout=limits.LOGIN_LIFETIME)
        except queue.Empty:
            raise Failure("The login was not finished within 10 minutes. Run `parley login` again.") from None
        finally:
            self.shutdown()
        if result is None or "code" in result:
            return result["code"] if result else None
        if result["error"] == "access_denied":
            raise Failure("The login was cancelled on Discord. Run `parley login` to start again.")
        raise Failure("Discord did not confirm who you are. Try again, and tell the relay's operator if this lasts.")

    def handle_error(self, request: object, client_address: object) -> None:
        """A browser that hangs up early is no reason for a traceback."""

    def _open(self, url: str) -> None:
        with suppress(webbrowser.Error):
            if webbrowser.open(url):
                return
        self.results.put(None)


class _Redirect(BaseHTTPRequestHandler):
    server: Loopback
    timeout = 10

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        result = dict(parse_qsl(address.query))
        if address.path != "/callback" or not result.keys() & {"code", "error"}:
            self.send_error(404)
            return
        page = _PAGE.format("Signed in with Discord" if "code" in result else "Not logged in").encode()
        try:
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(page)))
            self.send_header("Referrer-Policy", "no-referrer")
            self.end_headers()
            self.wfile.write(page)
        finally:
            self.server.results.put(result)

    def log_message(self, format: str, *args: object) -> None:
        """The request line holds the code."""
