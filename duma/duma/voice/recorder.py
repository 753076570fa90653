"""The recorder that every page shares, as there is one microphone."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Final, NamedTuple

from duma.errors import Conflict, DumaError, Refused
from duma.events import Changed, Event, Hidden, Mishap, Recording, Voice
from duma.inbox import Inbox
from duma.questions import Status
from duma.settings import Settings
from duma.voice.engine import choose_engine
from duma.voice.local import LocalTranscripts
from duma.voice.recordings import Recordings
from duma.voice.take import MAX_SECONDS, Take

_LANGUAGE: Final = "voice_language"
_INTERRUPTED: Final = "Recording stopped when the recorder left the screen. It goes with your answer unless discarded."


class _Session(NamedTuple):
    """The microphone's use, from the press of Record until what it heard is on disk."""

    question_id: str
    take: Take
    closing: asyncio.Task[DumaError | None]  # Gives the reason if the recording had to be dropped.


class Recorder:
    """Opens and closes the microphone, keeps what it heard, and tells the pages of each change."""

    def __init__(self, inbox: Inbox, recordings: Recordings, settings: Settings, local: LocalTranscripts) -> None:
        self._inbox = inbox
        self._recordings = recordings
        self._settings = settings
        self._local = local
        self._languages = list(dict.fromkeys(["hu", "en", settings.language]))
        last_used = inbox.store.preference(_LANGUAGE)
        self._language = last_used if last_used in self._languages else settings.language
        self._session: _Session | None = None
        self._mishap: Mishap | None = None

    def state(self) -> Voice:
        now, engine = self._live, choose_engine(self._settings)
        return Voice(
            language=self._language,
            languages=self._languages,
            max_seconds=MAX_SECONDS,
            warning=engine.advice and f"Your agent will not get the words. {engine.advice}",
            recording=Recording(now.question_id, now.take.seconds, now.take.level) if now else None,
            mishap=self._mishap,
            engine=engine,
            previews=self._local.previews(),
        )

    def seconds(self, question_id: str) -> float | None:
        return self._recordings.seconds(question_id)

    def choose_language(self, language: str) -> None:
        if language not in self._languages:
            raise Refused(f"The language must be one of: {', '.join(self._languages)}.")
        self._inbox.store.save_preference(_LANGUAGE, language)
        self._language = language
        if self._session:
            self.preview(self._session.question_id)
        self._publish()

    @asynccontextmanager
    async def recording(self, id: str) -> AsyncIterator[Take]:
        """Enters once sound is coming in. Leaving, even to quit, closes the microphone and keeps what it heard."""
        self._inbox.require_unanswered(id)
        if self._session:
            raise Conflict("The microphone is already recording. Stop that recording first.")
        take = Take(on_sound=self._publish)
        session = self._session = _Session(id, take, asyncio.create_task(self._close_when_ended(id, take)))
        try:
            await take.opened()
            self._mishap = None
            self._local.forget(id)
            self.preview(id)
            self._publish()
            yield take
        finally:
            take.end(interrupted=True)
            await asyncio.shield(session.closing)

    async def stop(self, question_id: str) -> None:
        """Ends this question's recording, if one is running, and keeps it unless it is silent."""
        if self._session and self._session.question_id == question_id:
            self._session.take.end()
            if error := await asyncio.shield(self._session.closing):
                raise error

    def preview(self, question_id: str) -> None:
        """Has the local model, if that is the engine, transcribe an unsent recording, or the one under way."""
        take = self._live.take if self._live and self._live.question_id == question_id else None
        unsent = self._inbox.summary(question_id).status is Status.PENDING and (take or self.seconds(question_id))
        if unsent and choose_engine(self._settings).kind == "local":
            self._local.begin(question_id, self._language, take).add_done_callback(lambda _: self._publish())
            self._publish()

    async def hand_over(self, question_id: str) -> str | None:
        """Readies a question for sending. Gives the language of its recording, if it has one."""
        self._inbox.require_unanswered(question_id)
        await self.stop(question_id)
        return None if self.seconds(question_id) is None else self._language

    def discard(self, question_id: str) -> None:
        self._inbox.require_unanswered(question_id)
        self._recordings.discard(question_id)
        self._local.forget(question_id)
        if self._mishap and self._mishap.question_id == question_id:
            self._mishap = None
        self._inbox.announce(question_id)
        self._publish()

    @property
    def _live(self) -> _Session | None:
        """The session, once its microphone has opened."""
        return self._session if self._session and self._session.take.seconds else None

    async def _close_when_ended(self, id: str, take: Take) -> DumaError | None:
        try:
            await take.ended
            if take.seconds:
                await self._keep(id, take)
            return None
        except DumaError as error:
            self._mishap = Mishap(id, str(error))
            self._local.forget(id)  # Or its words would pass for an earlier recording's.
            return error
        finally:
            self._session = None
            self._publish()

    async def _keep(self, id: str, take: Take) -> None:
        self._inbox.open_to_drafts(id)  # It may have been answered along with a repeat.
        if take.silent:
            raise Refused(
                "The microphone gave only silence, so that recording was dropped."
                " Check that it is not muted and that Duma is allowed to use it."
            )
        await asyncio.to_thread(self._recordings.save, id, take.samples)
        if take.interrupted:
            self._mishap = Mishap(id, _INTERRUPTED)
        self.preview(id)
        self._inbox.announce(id)

    def notice(self, event: Event) -> None:
        session = self._session
        match event:
            case Hidden() if session:
                session.take.end(interrupted=True)
            case Changed(question) if question.status is not Status.PENDING:
                if session and session.question_id == question.id:
                    session.take.end(interrupted=True)
                if question.status is not Status.TRANSCRIBING:
                    self._local.forget(question.id)

    def _publish(self) -> None:
        self._inbox.events.publish(self.state())
