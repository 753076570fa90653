"""Starts Duma, with a window or without, and keeps it going until the user ends it."""

import logging
import os
import signal
import threading
import webbrowser
from contextlib import ExitStack, suppress

from duma.demo import start_agents
from duma.desktop import load_platform
from duma.errors import Unavailable
from duma.server.running import Running, serving
from duma.settings import Settings

log = logging.getLogger(__name__)


def run_server(settings: Settings) -> None:
    with ExitStack() as cleanup, suppress(KeyboardInterrupt):
        _start(settings, cleanup)
        _sleep_until_interrupted()


def run_app(settings: Settings, cleanup: ExitStack, *, demo: bool = False) -> None:
    """Whatever must be undone at the end goes on `cleanup`, since macOS quits without unwinding."""
    with suppress(KeyboardInterrupt):
        running = _start(settings, cleanup)
        if demo:
            start_agents(running.port)
        try:
            platform = load_platform()
        except Unavailable as reason:
            log.warning("%s\nAnswer in a browser instead, at %s", reason, running.url)
            if demo and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
                threading.Thread(target=webbrowser.open, args=[running.url], daemon=True).start()
            _sleep_until_interrupted()
        else:
            from duma.desktop.window import Window

            Window(running, platform, on_exit=cleanup.close).run()


def _start(settings: Settings, cleanup: ExitStack) -> Running:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    running = cleanup.enter_context(serving(settings))
    print(f"Duma is at {running.url} and its MCP tools at {running.url}/mcp. Ctrl+C ends it.", flush=True)
    return running


def _sleep_until_interrupted() -> None:
    threading.Event().wait()
