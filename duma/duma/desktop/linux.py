"""GTK's status icon, and notifications over D-Bus. Everything happens on GTK's main loop."""

import logging
import math
import signal
import warnings
from typing import Any, Final

import cairo  # type: ignore[import-not-found, unused-ignore]  # Comes with the duma-gtk extra only.
import gi

from duma.desktop import ICON, Actions
from duma.errors import Unavailable

gi.require_versions({"Gtk": "3.0", "Gdk": "3.0", "WebKit2": "4.1"})

from gi.repository import Gdk, Gio, GLib, Gtk  # noqa: E402

log = logging.getLogger(__name__)

# StatusIcon is deprecated, but its successor, AppIndicator, cannot report a click.
warnings.filterwarnings("ignore", r"Gtk\.StatusIcon", DeprecationWarning)

_NOTIFICATIONS: Final = "org.freedesktop.Notifications"
_ICON_SIZE: Final = 64


class Linux:
    gui: Final = "gtk"

    def __init__(self) -> None:
        if Gdk.Display.get_default() is None:
            raise Unavailable("There is no display, so there is no window.")
        GLib.set_prgname("duma")

    def install(self, actions: Actions, native_window: Any) -> None:
        self._notifier = _Notifier(actions)
        self._menu = Gtk.Menu()
        for label, action in [("Open Duma", actions.open), ("Quit", actions.quit)]:
            item = Gtk.MenuItem(label=label)
            item.connect("activate", lambda _, action=action: action())
            self._menu.append(item)
        self._menu.show_all()

        self._icon = Gtk.StatusIcon(title="Duma", pixbuf=_draw_icon(""))
        self._icon.connect("activate", lambda _: actions.open())
        self._icon.connect("popup-menu", self._pop_up_menu)

        # Some desktops have no tray, and Duma must still be able to quit there.
        keys = Gtk.AccelGroup()
        keys.connect(Gdk.KEY_q, Gdk.ModifierType.CONTROL_MASK, 0, lambda *_: actions.quit())
        native_window.add_accel_group(keys)
        for number in signal.SIGINT, signal.SIGTERM:
            GLib.unix_signal_add(GLib.PRIORITY_DEFAULT, number, actions.quit)

    def show_count(self, badge: str, tooltip: str) -> None:
        GLib.idle_add(self._redraw, badge, tooltip)

    def notify(self, title: str, text: str, question_id: str) -> None:
        GLib.idle_add(self._notifier.send, title, text, question_id)

    def _redraw(self, badge: str, tooltip: str) -> None:
        self._icon.set_from_pixbuf(_draw_icon(badge))
        self._icon.set_tooltip_text(tooltip)

    def _pop_up_menu(self, icon: Any, button: int, time: int) -> None:
        self._menu.popup(None, None, Gtk.StatusIcon.position_menu, icon, button, time)


class _Notifier:
    """Speaks the freedesktop.org notification protocol, without ever blocking on the daemon."""

    def __init__(self, actions: Actions) -> None:
        self._actions = actions
        self._questions: dict[int, str] = {}
        self._complained = False
        self._daemon: Any = None

    def send(self, title: str, text: str, question_id: str) -> None:
        def show(_: object, capabilities: list[str], __: object) -> None:
            body = GLib.markup_escape_text(text) if "body-markup" in capabilities else text
            hints = {"category": GLib.Variant("s", "im.received")}
            notification = "Duma", 0, ICON.as_uri(), title, body, ["default", "Open"], hints, -1
            self._daemon.Notify("(susssasa{sv}i)", *notification, result_handler=remember, error_handler=complain)

        def remember(_: object, number: int, __: object) -> None:
            self._questions[number] = question_id

        def complain(_: object, error: Any, __: object) -> None:
            self._complain(error)

        try:
            self._daemon = self._daemon or self._connect()
        except GLib.Error as error:
            self._complain(error)
        else:
            self._daemon.GetCapabilities(result_handler=show, error_handler=complain)

    def _connect(self) -> Any:
        flags = Gio.DBusProxyFlags.DO_NOT_LOAD_PROPERTIES | Gio.DBusProxyFlags.DO_NOT_AUTO_START_AT_CONSTRUCTION
        daemon = Gio.DBusProxy.new_for_bus_sync(
            Gio.BusType.SESSION, flags, None, _NOTIFICATIONS, "/org/freedesktop/Notifications", _NOTIFICATIONS
        )
        daemon.connect("g-signal", self._hear)
        return daemon

    def _hear(self, daemon: Any, sender: str, name: str, arguments: Any) -> None:
        # The daemon tells every program about every notification.
        if name == "ActionInvoked" and arguments[0] in self._questions:
            self._actions.open(self._questions[arguments[0]])
        elif name == "NotificationClosed":
            self._questions.pop(arguments[0], None)

    def _complain(self, error: Any) -> None:
        if not self._complained:
            log.warning("Notifications need a notification daemon, such as dunst: %s", error.message)
        self._complained = True


def _draw_icon(badge: str) -> Any:
    """The app's icon when idle. Otherwise the count fills it, as a corner is too small to read in a tray."""
    surface = cairo.ImageSurface(cairo.FORMAT_ARGB32, _ICON_SIZE, _ICON_SIZE)
    pen = cairo.Context(surface)
    if badge:
        _draw_count(pen, badge)
    else:
        picture = cairo.ImageSurface.create_from_png(str(ICON))
        # The picture has the wide margin that macOS expects, and a tray has no room for it.
        pen.translate(-0.1 * _ICON_SIZE, -0.1 * _ICON_SIZE)
        scale = 1.2 * _ICON_SIZE / picture.get_width()
        pen.scale(scale, scale)
        pen.set_source_surface(picture)
        pen.paint()
    return Gdk.pixbuf_get_from_surface(surface, 0, 0, _ICON_SIZE, _ICON_SIZE)


def _draw_count(pen: "cairo.Context[cairo.ImageSurface]", badge: str) -> None:
    middle = _ICON_SIZE / 2
    pen.set_source_rgb(1.0, 0.65, 0.34)
    pen.arc(middle, middle, middle - 1, 0, math.tau)
    pen.rectangle(1, middle, middle - 1, middle - 1)  # The speech bubble's corner.
    pen.fill()
    pen.set_source_rgb(0.1, 0.1, 0.1)
    pen.select_font_face("sans-serif", cairo.FONT_SLANT_NORMAL, cairo.FONT_WEIGHT_BOLD)
    pen.set_font_size(_ICON_SIZE * (0.86 - 0.15 * len(badge)))
    ink = pen.text_extents(badge)
    pen.move_to(middle - ink.width / 2 - ink.x_bearing, middle - ink.height / 2 - ink.y_bearing)
    pen.show_text(badge)
