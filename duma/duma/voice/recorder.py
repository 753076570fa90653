"""The recorder that every page shares, as there is one microphone."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from duma.errors import Conflict, DumaError, Refused
from duma.events import Mishap, Recording, Voice
from duma.inbox import Inbox
from duma.settings import Settings
from duma.voice.recordings import Recordings
from duma.voice.take import MAX_SECONDS, Take

_LANGUAGE: Final = "voice_language"


@dataclass(frozen=True)
class _Session:
    question_id: str
    take: Take
    watcher: asyncio.Task[None]


class Recorder:
    def __init__(self, inbox: Inbox, recordings: Recordings, settings: Settings) -> None:
        self._inbox = inbox
        self._recordings = recordings
        self._languages = list(dict.fromkeys(["hu", "en", settings.language]))
        last_used = inbox.store.preference(_LANGUAGE)
        self._language = last_used if last_used in self._languages else settings.language
        self._warning = None if settings.api_key else _no_key_warning(settings)
        self._session: _Session | None = None
        self._mishap: Mishap | None = None
        # Opening and closing the device take time, and a send must not slip in between.
        self._turn = asyncio.Lock()

    def state(self) -> Voice:
        now = self._session
        recording = Recording(now.question_id, now.take.seconds, now.take.level) if now else None
        return Voice(self._language, self._languages, MAX_SECONDS, self._warning, recording, self._mishap)

    def seconds(self, question_id: str) -> float | None:
        return self._recordings.seconds(question_id)

    def choose_language(self, language: str) -> None:
        if language not in self._languages:
            raise Refused(f"The language must be one of: {', '.join(self._languages)}.")
        self._inbox.store.save_preference(_LANGUAGE, language)
        self._language = language
        self._publish()

    async def start(self, question_id: str) -> None:
        async with self._turn:
            self._inbox.require_unanswered(question_id)
            if self._session:
                raise Conflict("The microphone is already recording. Stop that recording first.")
            take = await Take.start(on_sound=self._publish)
            self._session = _Session(question_id, take, asyncio.create_task(self._watch(question_id, take)))
            self._mishap = None
            self._publish()

    async def stop(self, question_id: str) -> None:
        """Ends this question's recording, if one is running, and keeps it unless it is silent."""
        async with self._turn:
            session = self._session
            if session is None or session.question_id != question_id:
                return
            try:
                await session.take.stop()
                await asyncio.to_thread(self._keep, session)
                self._inbox.announce(question_id)
            except DumaError as error:
                self._mishap = Mishap(question_id, str(error))
                raise
            finally:
                self._session = None
                self._publish()

    async def hand_over(self, question_id: str) -> str | None:
        """Readies a question for sending. Gives the language of its recording, if it has one."""
        self._inbox.require_unanswered(question_id)
        await self.stop(question_id)
        return None if self.seconds(question_id) is None else self._language

    def discard(self, question_id: str) -> None:
        self._inbox.require_unanswered(question_id)
        self._recordings.discard(question_id)
        self._inbox.announce(question_id)

    async def aclose(self) -> None:
        """Quitting in mid-sentence keeps what was said."""
        async with self._turn:  # Lets a start that was cut short end its child process.
            session = self._session
        if session:
            with suppress(DumaError):
                await self.stop(session.question_id)
            await session.watcher

    def _keep(self, session: _Session) -> None:
        if session.take.silent:
            raise Refused(
                "The microphone gave only silence, so that recording was dropped."
                " Check that it is not muted and that Duma is allowed to use it."
            )
        self._recordings.save(session.question_id, session.take.samples)

    async def _watch(self, question_id: str, take: Take) -> None:
        """Keeps a take that ends by itself: at the cap, or as its device goes."""
        await take.ended
        if self._session and self._session.take is take:
            with suppress(DumaError):  # Pages hear of it as a mishap.
                await self.stop(question_id)

    def _publish(self) -> None:
        self._inbox.events.publish(self.state())


def _no_key_warning(settings: Settings) -> str:
    return (
        "With no API key, speech cannot be transcribed and your agent will not get the words."
        f" Add OPENAI_API_KEY to {settings.config_path} and restart Duma."
    )
