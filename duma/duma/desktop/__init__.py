"""The window, the tray icon and notifications.

`window.py` makes every decision. A `Platform` only draws things and reports clicks.
"""

import sys
from typing import Any, Final, Literal, Protocol

from duma import STATIC
from duma.errors import Unavailable
from duma.executable import FROZEN

ICON: Final = STATIC / "icon.png"
BUNDLE_ID: Final = "app.parley.duma"


class Actions(Protocol):
    """What a platform may ask for, from any thread."""

    def open(self, question_id: str | None = None) -> None: ...

    def quit(self) -> None: ...

    def report_notifications(self, problem: str | None) -> None:
        """Says in the window why notifications may not show, and the remedy. None means that they work."""

    def clean_up(self) -> None:
        """For a system that is about to end the process without returning from the main loop."""


class Platform(Protocol):
    """What differs between macOS and Linux."""

    gui: Literal["gtk", "cocoa"]  # The pywebview backend whose main loop this platform shares.
    icon: str | None  # The picture for the taskbar or Dock, unless the program has one built in.

    def install(self, actions: Actions, native_window: Any) -> None:
        """Puts up the tray icon. Called once, on the main thread, before anything else."""

    def show_count(self, badge: str, tooltip: str) -> None:
        """An empty badge means idle. Called from any thread."""

    def notify(self, title: str, text: str, question_id: str) -> None:
        """Shows `text` as plain text. A click opens the question. Called from any thread."""

    def remove_notification(self, question_id: str) -> None:
        """Takes the question's notification down, if it has one. Called from any thread."""


def load_platform() -> Platform:
    """Raises `Unavailable`, with the reason, where there can be no window."""
    try:
        if sys.platform == "darwin":
            from duma.desktop.macos import MacOS as Native
        else:
            from duma.desktop.linux import Linux as Native
    except (ImportError, ValueError) as error:
        if FROZEN:  # No extra can be added to a build.
            raise Unavailable(f"This build has no window ({error}).") from None
        library, extra = ("PyObjC", "duma") if sys.platform == "darwin" else ("GTK and WebKit", "duma-gtk")
        raise Unavailable(
            f"There is no window, as {library} did not load ({error})."
            f" To get one, install the `{extra}` extra as docs/duma.md describes."
        ) from None
    return Native()
