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

from gi.repository import Gdk, Gio, GLib, GObject, Gtk, WebKit2  # noqa: E402

log = logging.getLogger(__name__)

# StatusIcon is deprecated, but its successor, AppIndicator, cannot report a click.
warnings.filterwarnings("ignore", r"Gtk\.StatusIcon", DeprecationWarning)

_NOTIFICATIONS: Final = "org.freedesktop.Notifications"
_ICON_SIZE: Final = 64
_NO_DAEMON: Final = "Notifications cannot be shown. Start a notification daemon, such as dunst."


class Linux:
    """The `Platform` for GTK."""

    gui: Final = "gtk"
    icon: Final = ICON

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

        _restore_context_menu(native_window)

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

    def remove_notification(self, question_id: str) -> None:
        GLib.idle_add(self._notifier.remove, question_id)

    def _redraw(self, badge: str, tooltip: str) -> None:
        self._icon.set_from_pixbuf(_draw_icon(badge))
        self._icon.set_tooltip_text(tooltip)

    def _pop_up_menu(self, icon: Any, button: int, time: int) -> None:
        self._menu.popup(None, None, Gtk.StatusIcon.position_menu, icon, button, time)


class _Notifier:
    """Speaks the freedesktop.org notification protocol, without ever blocking on the daemon."""

    def __init__(self, actions: Actions) -> None:
        self._actions = actions
        self._questions: dict[int, str] = {}  # By the daemon's number for each notification.
        self._on_their_way: set[str] = set()
        self._failing = False
        self._daemon: Any = None

    def send(self, title: str, text: str, question_id: str) -> None:
        def show(_: object, capabilities: list[str], __: object) -> None:
            body = GLib.markup_escape_text(text) if "body-markup" in capabilities else text
            hints = {"category": GLib.Variant("s", "im.received")}
            notification = "Duma", 0, ICON.as_uri(), title, body, ["default", "Open"], hints, -1
            self._daemon.Notify("(susssasa{sv}i)", *notification, result_handler=remember, error_handler=fail)

        def remember(_: object, number: int, __: object) -> None:
            self._report(None)
            self._questions[number] = question_id
            if question_id in self._on_their_way:
                self._on_their_way.remove(question_id)
            else:  # It was removed before the daemon had given it a number.
                self._close(number)

        def fail(_: object, error: Any, __: object) -> None:
            self._on_their_way.discard(question_id)
            self._report(error)

        try:
            self._daemon = self._daemon or self._connect()
        except GLib.Error as error:
            self._report(error)
        else:
            self._on_their_way.add(question_id)
            self._daemon.GetCapabilities(result_handler=show, error_handler=fail)

    def remove(self, question_id: str) -> None:
        self._on_their_way.discard(question_id)
        for number, id in self._questions.items():
            if id == question_id:
                self._close(number)

    def _close(self, number: int) -> None:
        # A handler makes the call asynchronous. An error only means that the notification has gone already.
        self._daemon.CloseNotification("(u)", number, result_handler=lambda *_: None)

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

    def _report(self, error: Any) -> None:
        failing = error is not None
        if failing != self._failing:
            self._failing = failing
            self._actions.report_notifications(_NO_DAEMON if failing else None)
            if failing:
                log.warning("%s (%s)", _NO_DAEMON, error.message)


def _restore_context_menu(window: Any) -> None:
    """pywebview suppresses the menu, and Copy with it. Duma allows it on a selection and in the text box."""
    web_view = window
    while not isinstance(web_view, WebKit2.WebView):
        web_view = web_view.get_child()
    signal_id = GObject.signal_lookup("context-menu", WebKit2.WebView)
    if handler := GObject.signal_handler_find(web_view, GObject.SignalMatchType.ID, signal_id, 0, None, None, None):
        web_view.disconnect(handler)

    def suppress(view: Any, menu: Any, event: Any, clicked: Any) -> bool:
        action = WebKit2.ContextMenuAction
        for item in menu.get_items():
            if item.get_stock_action() not in (action.CUT, action.COPY, action.PASTE, action.SELECT_ALL):
                menu.remove(item)
        return not (clicked.context_is_selection() or clicked.context_is_editable())

    web_view.connect("context-menu", suppress)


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
