"""The single window, and what the tray icon and notifications say and do."""

import re
from contextlib import ExitStack
from typing import Final

import webview

from duma.desktop import Platform
from duma.events import Asked, Changed, Event, Focus, Hidden, TranscriptionFailed
from duma.questions import Status, Summary
from duma.server.running import Running

NAME: Final = "Duma"

_MAX_BADGE: Final = 99
# Line breaks, control codes and direction overrides: each could make a notification say something else.
_NOT_TEXT: Final = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


def tray_text(unanswered: int) -> tuple[str, str]:
    """The badge and the tooltip."""
    if not unanswered:
        return "", f"{NAME}: nothing to answer"
    badge = str(unanswered) if unanswered <= _MAX_BADGE else f"{_MAX_BADGE}+"
    return badge, f"{NAME}: {unanswered:,} to answer"


class Window:
    """Follows the inbox, and is the `Actions` that a platform calls."""

    def __init__(self, running: Running, platform: Platform, cleanup: ExitStack) -> None:
        self._running = running
        self._platform = platform
        self._cleanup = cleanup
        self._quitting = False
        window = webview.create_window(
            NAME,
            running.url,
            width=1120,
            height=780,
            min_size=(360, 400),
            background_color="#1f1f1f",
            text_select=True,
        )
        assert window
        self._window = window
        window.events.before_show += self._install

    def run(self) -> None:
        """Takes over the main thread until the user quits."""
        webview.start(gui=self._platform.gui, icon=self._platform.icon)

    def open(self, question_id: str | None = None) -> None:
        self._running.publish(Focus(question_id))

    def quit(self) -> None:
        self._quitting = True
        self._window.destroy()

    def report_notifications(self, problem: str | None) -> None:
        self._running.report_notifications(problem)

    def clean_up(self) -> None:
        self._cleanup.close()

    def _install(self) -> None:
        self._platform.install(self, self._window.native)
        # Only now is there a way back to a hidden window.
        self._window.events.closing += self._may_close
        self._window.events.minimized += self._tell_hidden
        self._running.loop.call_soon_threadsafe(self._follow_inbox)

    def _follow_inbox(self) -> None:
        """The server is up before the window is, so some questions may have come already."""
        inbox = self._running.inbox
        self._cleanup.enter_context(inbox.events.listening(self._react))
        self._show_count()
        for question in inbox.asked_since_launch():
            if question.status is Status.PENDING:
                self._react(Asked(question))
        for failure in inbox.unseen_failures.values():
            self._react(failure)

    def _may_close(self) -> bool:
        if not self._quitting:
            self._window.hide()
            self._tell_hidden()
        return self._quitting

    def _tell_hidden(self) -> None:
        self._running.publish(Hidden())

    def _react(self, event: Event) -> None:
        match event:
            case Asked(question):
                self._show_count()
                self._notify(f"New question from {question.agent_id}", question)
            case Changed(question):
                self._show_count()
                # Word of a failed transcription must outlast the agent's collecting the answer.
                if question.status is not Status.PENDING and not question.transcription_failed:
                    self._platform.remove_notification(question.id)
            case TranscriptionFailed(question):
                self._notify(f"Transcription failed, so {question.agent_id} did not get what you said", question)
            case Focus():
                self._window.show()
                self._window.restore()

    def _notify(self, news: str, question: Summary) -> None:
        self._platform.notify(NAME, _NOT_TEXT.sub(" ", f"{news}: {question.title}").strip(), question.id)

    def _show_count(self) -> None:
        self._platform.show_count(*tray_text(self._running.inbox.store.count(Status.PENDING)))
