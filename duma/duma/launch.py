"""Starts Duma, with a window or without, and keeps it going until the user ends it."""

import logging
import os
import signal
import threading
import time
import webbrowser
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from duma.demo import start_agents
from duma.desktop import load_platform
from duma.errors import Unavailable
from duma.server.running import Running, serving
from duma.settings import Settings

log = logging.getLogger(__name__)


def run_server(settings: Settings) -> None:
    with ExitStack() as cleanup, suppress(KeyboardInterrupt):
        _start(settings, cleanup, settings.home)
        _sleep_until_interrupted()


def run_app(settings: Settings, *, demo: bool) -> None:
    # All that must be undone goes on one stack, which the window can close: macOS quits without unwinding.
    with ExitStack() as cleanup, suppress(KeyboardInterrupt):
        folder = Path(cleanup.enter_context(TemporaryDirectory(prefix="duma-demo-"))) if demo else settings.home
        running = _start(settings, cleanup, folder)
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

            Window(running, platform, cleanup).run()


def _start(settings: Settings, cleanup: ExitStack, data_folder: Path) -> Running:
    signal.signal(signal.SIGTERM, _interrupt_once)
    running = cleanup.enter_context(serving(settings, data_folder))
    print(f"Duma is at {running.url} and its MCP tools at {running.url}/mcp. Ctrl+C ends it.", flush=True)
    return running


def _interrupt_once(*_: object) -> None:
    """A launcher may pass on a signal that we have also had, and the second must not cut the clean-up short."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    raise KeyboardInterrupt


def _sleep_until_interrupted() -> None:
    while True:
        time.sleep(0.1)  # A signal may land on any thread, but Python handles it only when this one wakes.
