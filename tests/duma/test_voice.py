"""From the virtual microphone to the stand-in for the transcription API."""

import asyncio
import io
import itertools
import json
import signal
import wave
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psutil
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from duma.inbox import Inbox
from duma.questions import Response
from duma.settings import Settings
from duma.store import Store
from duma.voice.local import LocalTranscripts
from duma.voice.recordings import Recordings
from duma.voice.transcriber import Transcriber
from tests.duma.harness import FALLBACK, PATIENCE, PENDING, DumaThread, answered, until
from tests.duma.sound import KEY, SILENCE, TONE


def start_speaking(duma, id):
    with duma.events() as next_event:
        duma.start_recording(id)
        next_event("voice", lambda voice: voice["recording"] and voice["recording"]["level"] > 0)


def speak(duma, microphone, id):
    with microphone.playing(TONE):
        start_speaking(duma, id)
        duma.record(id, "stop").raise_for_status()


def with_recording(duma):
    """A question whose recording is already on disk, for tests that begin after the microphone."""
    Recordings(duma.home / "audio").save(id := duma.ask(options=["a"]), TONE)
    return id


@pytest.fixture
def keyed(home, service):
    with DumaThread(home, api_key=KEY, base_url=service.url) as duma:
        yield duma


def test_speech_is_recorded_kept_and_transcribed_in_either_language(keyed, microphone, service):
    for language, words in [("hu", "Árvíztűrő tükörfúrógép"), ("en", "Go ahead")]:
        speak(keyed, microphone, id := keyed.ask())
        if language == "en":
            keyed.request("PUT", "/api/language", json={"language": "en"})
        keyed.answer(id)

        upload = service.next_upload()
        assert (upload.path, upload.authorization) == ("/v1/audio/transcriptions", f"Bearer {KEY}")
        assert upload.fields == {"model": "gpt-transcribe", "response_format": "json", "languages[]": language}
        assert upload.filename.endswith(".wav") and TONE[:800] in upload.sound
        upload.reply(text=f" {words}\n")
        assert keyed.await_answer(id) == answered(transcript=words)
        assert (keyed.home / "audio" / f"{id}.wav").read_bytes() == upload.sound


def test_a_recording_stops_itself_at_two_minutes(keyed, microphone, service):
    microphone.rush(TONE, 130)
    with keyed.events() as next_event:
        keyed.start_recording(id := keyed.ask())
        next_event("changed")
    keyed.answer(id)
    with wave.open(io.BytesIO(service.next_upload().sound)) as sound:
        assert sound.getparams()[:4] == (1, 2, 16_000, 120 * 16_000)
        assert sound.readframes(200 * 16_000) == TONE * 120


def test_sending_ends_a_recording_and_silence_is_never_sent(keyed, microphone, service):
    id, other = keyed.ask(), keyed.ask()
    with microphone.playing(SILENCE):
        keyed.start_recording(id)
        assert "already recording" in keyed.try_recording(other)
        refusal = keyed.send(id, text="typed")
    assert refusal.status_code == 422 and "only silence" in refusal.json()["error"]
    assert keyed.collect(id) == PENDING

    with microphone.playing(TONE):
        start_speaking(keyed, id)
        keyed.answer(id, text="typed")
    service.next_upload().reply(text="spoken")
    assert keyed.await_answer(id) == answered(text="typed", transcript="spoken")


def test_quitting_keeps_a_recording_and_kill_9_keeps_its_transcription(voiced, microphone, service):
    id = voiced.ask(options=["a"])
    voiced.request("PUT", "/api/language", json={"language": "en"})
    with microphone.playing(TONE):
        start_speaking(voiced, id)
        assert voiced.program.terminate() == 0
    voiced.start()
    voiced.answer(id, ["a"], "typed")
    interrupted = service.next_upload()

    voiced.restart()
    resumed = service.next_upload()
    assert (resumed.sound, resumed.fields["languages[]"]) == (interrupted.sound, "en")
    resumed.reply(text="spoken")
    assert voiced.await_answer(id) == answered(["a"], "typed", "spoken")


def test_a_transcription_that_fails_at_launch_is_told_to_pages_until_one_shows_it(keyed, home, service):
    def greetings(duma):
        with connect(f"ws://127.0.0.1:{duma.port}/api/events", proxy=None) as feed:
            duma.ask()
            return list(itertools.takewhile("asked".__ne__, (json.loads(event)["type"] for event in feed)))

    keyed.answer(id := with_recording(keyed))
    service.next_upload()
    keyed.stop()

    with DumaThread(home) as without_a_key:
        assert without_a_key.await_answer(id) == answered(transcript=FALLBACK)
        assert "transcription_failed" in greetings(without_a_key)
        without_a_key.question(id)
        assert "transcription_failed" not in greetings(without_a_key)


def test_quitting_while_the_microphone_hangs_leaves_nothing_running(voiced, microphone):
    microphone.hang()
    with ThreadPoolExecutor(1) as pool:
        start = pool.submit(voiced.try_recording, voiced.ask())
        (capture,) = until(psutil.Process(voiced.program.process.pid).children, "the capture process")
        try:
            voiced.program.process.send_signal(signal.SIGTERM)
            assert voiced.program.wait() == 0
            assert "Traceback" not in voiced.program.output
            assert isinstance(start.exception(), ConnectionClosed)
            until(lambda: not is_alive(capture), "the capture process to end")
        finally:
            with suppress(psutil.NoSuchProcess):
                capture.kill()


def test_a_send_does_not_wait_for_a_microphone_that_hangs(voiced, microphone):
    microphone.hang()
    with ThreadPoolExecutor(1) as pool:
        start = pool.submit(voiced.try_recording, id := voiced.ask())
        (capture,) = until(psutil.Process(voiced.program.process.pid).children, "the capture process")
        voiced.answer(id, text="typed")
        assert "before the microphone had opened" in start.result() and not is_alive(capture)
    assert voiced.collect(id) == answered(text="typed")


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_every_tool_says_pending_until_the_transcript_is_settled(keyed, service):
    keyed.answer(id := with_recording(keyed), ["a"], "typed")
    upload = service.next_upload()
    assert keyed.collect(id) == PENDING
    for tool in "list_my_pending_questions", "list_all_my_questions":
        assert [question["status"] for question in keyed.call(tool, agent_id="agent")["questions"]] == ["pending"]
    assert keyed.request("GET", "/api/uncollected?agent_id=agent").status_code == 204
    assert keyed.send(id, text="again").status_code == 409
    upload.reply(text="spoken")
    assert keyed.await_answer(id) == answered(["a"], "typed", "spoken")


def test_the_retry_can_succeed(keyed, service):
    keyed.answer(id := with_recording(keyed))
    service.next_upload().hang_up()
    service.next_upload().reply(text="second time lucky")
    assert keyed.await_answer(id) == answered(transcript="second time lucky")
    assert not keyed.question(id)["transcription_failed"]


@pytest.mark.parametrize(
    ("fail", "reason"),
    [
        (lambda upload: upload.reply(500), "status 500"),
        (lambda upload: upload.reply(401, error={"message": f"Wrong key {KEY}"}), "Check OPENAI_API_KEY"),
        (lambda upload: upload.reply(words="another API"), "no transcript"),
        (lambda upload: upload.reply(text=" "), "no words"),
        (lambda upload: upload.hang_up(), "could not be reached"),
        (None, "did not reply"),
    ],
)
async def test_exactly_one_retry_then_the_fallback(tmp_path, service, fail, reason):
    with closing(Store(tmp_path / "duma.db")) as store:
        inbox, recordings = Inbox(store), Recordings(tmp_path)
        settings = Settings(tmp_path, api_key=KEY, base_url=service.url)
        recordings.save(id := inbox.ask("agent", "Title", "Body", [], False), TONE)
        local, timeout = LocalTranscripts(recordings, settings), PATIENCE if fail else 0.05
        async with Transcriber(inbox, recordings, settings, local, timeout, pause=0).running():
            inbox.respond(id, Response([], "typed"), "hu")
            for _ in range(2 if fail else 0):
                fail(await asyncio.to_thread(service.next_upload))
            answer = await inbox.outcome_for("agent", id, PATIENCE)
    assert answer.for_agents() == answered(text="typed", transcript=FALLBACK)
    assert reason in answer.transcription_error and KEY not in answer.transcription_error
    assert not fail or service.uploads.empty()


def test_other_models_take_the_older_language_field(home, service):
    with DumaThread(home, api_key=KEY, base_url=service.url, model="whisper-1", language="de") as duma:
        duma.answer(with_recording(duma))
        assert service.next_upload().fields == {"model": "whisper-1", "response_format": "json", "language": "de"}
        assert duma.request("PUT", "/api/language", json={"language": "xx"}).status_code == 422


def test_with_no_key_nothing_is_uploaded(home, service):
    with DumaThread(home, base_url=service.url) as duma:
        duma.answer(id := with_recording(duma))
        assert duma.await_answer(id) == answered(transcript=FALLBACK)
    assert service.uploads.empty()
