"""The life of a question: asked, answered, transcribed and retrieved, or else withdrawn.

Everything runs on the server's event loop, and nothing awaits between a check and its write.
That alone makes the first of two sends win.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Final, TypeVar

from duma.drafts import Edit, apply_edit
from duma.errors import Conflict, NotFound, Refused
from duma.events import Asked, Changed, Drafted, Events, TranscriptionFailed
from duma.questions import (
    Answer,
    Draft,
    Question,
    Response,
    Status,
    Summary,
    Withdrawal,
    check_agent_id,
    check_question,
    compose_answer,
    compose_withdrawal,
)
from duma.store import Store

T = TypeVar("T")

_ANSWERED: Final = "This question has already been answered, and the first answer stands."


class Inbox:
    """Makes every change to a question, and wakes whoever is waiting for it. The tools and the page both use it."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.events = Events()
        # By question, until a page shows it: work resumed at launch can fail before there is a window or a page.
        self.unseen_failures: dict[str, TranscriptionFailed] = {}
        self._stored_at_launch = store.total()
        self._news = asyncio.Event()
        self._closing = False

    def ask(self, agent_id: str, title: str, body: str, options: Sequence[str], high_priority: bool) -> str:
        check_question(agent_id, title, body, options)
        id = self.store.add_question(agent_id, title, body, options, high_priority)
        self.events.publish(Asked(self.summary(id)))
        return id

    def asked_since_launch(self) -> list[Summary]:
        return self.store.asked_after(self._stored_at_launch)

    def summary(self, id: str) -> Summary:
        if summary := self.store.summary(id):
            return summary
        raise NotFound("There is no question with this id.")

    def question(self, id: str) -> Question:
        return self.store.in_full(self.summary(id))

    def require_unanswered(self, id: str) -> None:
        status = self.summary(id).status
        if status is Status.WITHDRAWN:
            raise Conflict("The agent has withdrawn this question, and no longer needs an answer.")
        if status is not Status.PENDING:
            raise Conflict(_ANSWERED)

    def open_to_drafts(self, id: str) -> Question:
        """Someone may be typing as the question is withdrawn, so only an answer ends its draft."""
        question = self.question(id)
        if question.answer:
            raise Conflict(_ANSWERED)
        return question

    def edit_draft(self, id: str, edit: Edit) -> Draft:
        question = self.open_to_drafts(id)
        draft = apply_edit(question.draft, edit)
        self.store.save_draft(id, draft, edit.cursor or question.cursor)
        self.events.publish(Drafted(self.summary(id)))
        return draft

    def respond(self, id: str, response: Response, voice_language: str | None = None) -> None:
        self.require_unanswered(id)
        if not all(self.store.are_alike(id, other) for other in response.also):
            raise Refused("Only a repeat of this question can be answered along with it.")
        repeats = [other for other in dict.fromkeys(response.also) if self.summary(other).status is Status.PENDING]
        answer = compose_answer(self.question(id).options, response, voice_language, time.time())
        self.store.add_answer(id, answer, repeats)
        for each in [id, *repeats]:
            self.announce(each)

    def withdraw(self, agent_id: str, id: str, reason: str = "") -> None:
        """Does nothing if an answer, or another withdrawal, came first."""
        if self.own_question(agent_id, id).status is Status.PENDING:
            self.store.withdraw(id, compose_withdrawal(reason, time.time()))
            self.announce(id)

    def settle_transcript(self, id: str, transcript: str, error: str | None = None) -> None:
        for each in self.store.add_transcript(id, transcript, error):
            self.announce(each)
        if error:
            self.unseen_failures[id] = TranscriptionFailed(self.summary(id))
            self.events.publish(self.unseen_failures[id])

    def mark_retrieved(self, id: str) -> None:
        if self.store.mark_retrieved(id):
            self.announce(id)

    def announce(self, id: str) -> None:
        """Tells listeners and waiting agents to look at this question again."""
        self.wake_waiters()
        self.events.publish(Changed(self.summary(id)))

    def outcome(self, id: str) -> Answer | Withdrawal | None:
        """How the question ended. An answer counts only once it is complete."""
        if self.summary(id).status.for_agents is Status.PENDING:
            return None
        return self.store.answer(id) or self.store.withdrawal(id)

    async def outcome_for(self, agent_id: str, id: str, wait_seconds: float) -> Answer | Withdrawal | None:
        """How one of the agent's own questions ended, or None if it does not end in time."""
        self.own_question(agent_id, id)
        return await self.wait_for(lambda: self.outcome(id), wait_seconds)

    def wake_waiters(self) -> None:
        self._news.set()
        self._news.clear()

    def release_waiters(self) -> None:
        """Ends every wait, now and from now on, so that the server can stop."""
        self._closing = True
        self._news.set()

    def own_question(self, agent_id: str, id: str) -> Summary:
        check_agent_id(agent_id)
        question = self.store.summary(id)
        if question is None or question.agent_id != agent_id:
            raise NotFound(
                "This agent_id has asked no question with this question_id."
                " Use the agent_id that you asked with; list_all_my_questions shows its questions."
            )
        return question

    async def wait_for(self, look: Callable[[], T | None], seconds: float) -> T | None:
        """Looks now and after each change, until `look` finds something or the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while (found := look()) is None and not self._closing:
                    await self._news.wait()
                return found
        return None
