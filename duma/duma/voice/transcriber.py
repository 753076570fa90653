"""Turns saved recordings into transcripts, through OpenAI's transcription API or the local model.

The database is the queue: an answer waits there as `transcribing`, so a restart picks it up again.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Final
from urllib.parse import urlsplit

import httpx
import msgspec

from duma.errors import Unavailable
from duma.events import Changed, Event
from duma.inbox import Inbox
from duma.loopback import is_loopback
from duma.questions import TRANSCRIPTION_FAILED, Status
from duma.settings import Settings
from duma.voice.engine import choose_engine
from duma.voice.local import LocalTranscripts
from duma.voice.recordings import Recordings

log = logging.getLogger(__name__)

# The service's own error text is never passed on, because it can quote the key.
_ADVICE: Final = {
    400: "Check DUMA_WHISPER_MODEL.",
    401: "Check OPENAI_API_KEY.",
    403: "Check that OPENAI_API_KEY may use this model.",
    404: "Check OPENAI_BASE_URL and DUMA_WHISPER_MODEL.",
    429: "Check the account's quota.",
}


class _Reply(msgspec.Struct):
    text: str


@dataclass
class Transcriber:
    """Settles every spoken answer that has been sent: with its words, or after two failures with the fallback."""

    inbox: Inbox
    recordings: Recordings
    settings: Settings
    local: LocalTranscripts
    timeout: float = 60
    pause: float = 1
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        for id in self.inbox.store.ids(Status.TRANSCRIBING):
            self._begin(id)
        try:
            with self.inbox.events.listening(self._notice):
                yield
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await self.local.aclose()

    def _notice(self, event: Event) -> None:
        if isinstance(event, Changed) and event.question.status is Status.TRANSCRIBING:
            self._begin(event.question.id)

    def _begin(self, id: str) -> None:
        task = asyncio.create_task(self._settle(id))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _settle(self, id: str) -> None:
        try:
            answer = self.inbox.store.answer(id)
            assert answer and answer.voice_language
            if answer.copy_of:
                return  # It has no recording of its own, and is settled along with the original.
            transcript, failure = await self._outcome(id, answer.voice_language)
            self.inbox.settle_transcript(id, transcript, failure)
        except Unavailable as error:
            log.warning("A transcript is put off until the next launch. %s", error)

    async def _outcome(self, id: str, language: str) -> tuple[str, str | None]:
        """What the agent gets, and the reason to show in the window if that is the fallback."""
        engine = choose_engine(self.settings)
        if engine.kind is None:
            return TRANSCRIPTION_FAILED, f"{engine.label}. {engine.advice}"
        transcribe = self.local.words if engine.kind == "local" else self._request
        try:
            try:
                words = await transcribe(id, language)
            except Unavailable:
                await asyncio.sleep(self.pause)
                words = await transcribe(id, language)
        except Unavailable as error:
            log.warning("Transcription failed twice. %s", error)
            return TRANSCRIPTION_FAILED, str(error)
        return (words, None) if words else (TRANSCRIPTION_FAILED, "No words were heard in the recording.")

    async def _request(self, id: str, language: str) -> str:
        settings = self.settings
        try:
            sound = self.recordings.path(id).read_bytes()
        except OSError as error:
            raise Unavailable(f"The recording could not be read: {error.strerror}.") from None
        language_field = "languages[]" if settings.model.startswith("gpt-transcribe") else "language"
        use_proxies = not is_loopback(urlsplit(settings.base_url).hostname)
        try:
            async with (
                asyncio.timeout(self.timeout),
                httpx.AsyncClient(timeout=None, trust_env=use_proxies) as http,
            ):
                response = await http.post(
                    f"{settings.base_url}/audio/transcriptions",
                    headers={"Authorization": f"Bearer {settings.api_key}"},
                    data={"model": settings.model, "response_format": "json", language_field: language},
                    files={"file": ("answer.wav", sound, "audio/wav")},
                )
        except TimeoutError:
            raise Unavailable(f"The service did not reply within {self.timeout:g} seconds.") from None
        except Exception as error:
            # Wider than httpx's own errors: a bad proxy or certificate setting must not strand the answer.
            raise Unavailable(
                f"The service could not be reached ({type(error).__name__}). Check the network and OPENAI_BASE_URL."
            ) from None
        return _transcript_in(response)


def _transcript_in(response: httpx.Response) -> str:
    if not response.is_success:
        advice = _ADVICE.get(response.status_code, "")
        raise Unavailable(f"The service answered with status {response.status_code}. {advice}".strip())
    try:
        text = msgspec.json.decode(response.content, type=_Reply).text.strip()
    except ValueError:
        raise Unavailable("The service's reply held no transcript. Check OPENAI_BASE_URL.") from None
    if not text:
        raise Unavailable("The service heard no words in the recording.")
    return text
