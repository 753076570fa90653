"""Remembers what is wrong with desktop notifications, for pages that open after it was found."""

from typing import Final

from starlette.requests import Request
from starlette.routing import Route

from duma.events import Event, NotificationsChecked, NotificationWarning
from duma.inbox import Inbox
from duma.server.json_routes import as_json

_DISMISSED: Final = "dismissed_notification_warning"


class NotificationWarnings:
    """A dismissed warning stays away, across restarts too: some people turn notifications off on purpose."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self.current = NotificationWarning(None)

    def routes(self) -> list[Route]:
        return [Route("/api/notification-warning", as_json(self.dismiss), methods=["DELETE"])]

    def hear(self, event: Event) -> None:
        if isinstance(event, NotificationsChecked):
            dismissed = self._inbox.store.preference(_DISMISSED)
            self._show(None if event.problem == dismissed else event.problem)

    async def dismiss(self, request: Request) -> None:
        if message := self.current.message:
            self._inbox.store.save_preference(_DISMISSED, message)
            self._show(None)

    def _show(self, message: str | None) -> None:
        if message != self.current.message:
            self.current = NotificationWarning(message)
            self._inbox.events.publish(self.current)
