"""Questions and answers, and the rules that they must meet. No I/O."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import Final

from msgspec import Struct

from duma.errors import Refused

MAX_AGENT_ID: Final = 200
MAX_TITLE: Final = 500
MAX_BODY: Final = 200_000
MAX_OPTIONS: Final = 50
MAX_OPTION: Final = 2_000
MAX_TEXT: Final = 200_000
MAX_REASON: Final = 2_000
MAX_WAIT_SECONDS: Final = 50
MAX_REQUEST_BYTES: Final = 4 * 1024 * 1024  # Room for the largest question, however it is escaped.
PREVIEW_LENGTH: Final = 160

TOO_LARGE: Final = (
    f"The request is over the limit of {MAX_REQUEST_BYTES // 2**20} MiB. Shorten it: the limit is {MAX_BODY:,}"
    f" characters for question_body, and {MAX_OPTIONS} proposed_answers of {MAX_OPTION:,} each."
)
TRANSCRIPTION_FAILED: Final = "user answered with voice input but transcription failed"


class Status(StrEnum):
    """A question only moves down this list.

    An answer without speech skips `TRANSCRIBING`, and only a pending question can be withdrawn.
    """

    PENDING = "pending"
    TRANSCRIBING = "transcribing"
    ANSWERED = "answered"
    RETRIEVED = "retrieved"
    WITHDRAWN = "withdrawn"

    @property
    def for_agents(self) -> "Status":
        """To an agent, an answer does not exist until it is complete."""
        return Status.PENDING if self is Status.TRANSCRIBING else self


class Summary(Struct, frozen=True):
    """A row of the list."""

    id: str
    agent_id: str
    title: str
    preview: str
    high_priority: bool
    status: Status
    asked_at: float
    transcription_failed: bool
    has_draft: bool
    repeated: bool  # It is unanswered, and so is another just like it from the same agent.

    def for_agents(self) -> dict[str, object]:
        return {"question_id": self.id, "short_description": self.title, "status": self.status.for_agents}


class Response(Struct, frozen=True):
    """What a page or a program sends, before it is checked."""

    selected_options: list[str] | None = None
    text_response: str | None = None
    ticked: list[int] | None = None  # Positions, which tell repeated labels apart when the answer is shown.
    also: list[str] = []  # Repeats that get the same answer. Any that is no longer pending is passed over.


class Answer(Struct, frozen=True):
    """What the person chose, typed or said in reply to a question."""

    selected_options: list[str]
    text_response: str | None
    answered_at: float
    voice_language: str | None = None
    voice_transcript: str | None = None
    transcription_error: str | None = None
    copy_of: str | None = None  # The question that was on screen, if this one was answered along with it.
    ticked: list[int] | None = None  # Positions among the options, if the sender gave them.

    def for_agents(self) -> dict[str, object]:
        return {
            "status": Status.ANSWERED,
            "selected_options": self.selected_options,
            "text_response": self.text_response,
            "voice_transcript": self.voice_transcript,
        }


# The start and end of the selection in a draft's text, as the page counts them.
Cursor = tuple[int, int]


class Draft(Struct, frozen=True):
    """Unsent input. Ticks are positions, because labels may repeat."""

    text: str = ""
    ticked: list[int] = []


class Withdrawal(Struct, frozen=True):
    """The agent no longer needs an answer."""

    withdrawn_at: float
    reason: str | None

    def for_agents(self) -> dict[str, object]:
        return {"status": Status.WITHDRAWN}


class Question(Summary, frozen=True):
    body: str
    options: list[str]
    draft: Draft
    cursor: Cursor | None  # Where the typing of the draft stopped.
    answer: Answer | None
    withdrawal: Withdrawal | None
    repeats: list[str]  # The unanswered questions that are just like this one, oldest first.
    answered_before: str | None  # The newest question just like this one that has an answer.


def check_question(agent_id: str, title: str, body: str, options: Sequence[str]) -> None:
    check_agent_id(agent_id)
    _check_label("question_short_description", title, MAX_TITLE)
    check_text("question_body", body, MAX_BODY)
    if len(options) > MAX_OPTIONS:
        raise Refused(f"proposed_answers has {len(options):,} options; the limit is {MAX_OPTIONS}. Offer fewer.")
    for index, option in enumerate(options):
        _check_label(f"proposed_answers[{index}]", option, MAX_OPTION)


def check_agent_id(agent_id: str) -> None:
    _check_label("agent_id", agent_id, MAX_AGENT_ID)


def compose_answer(offered: Sequence[str], response: Response, voice_language: str | None, now: float) -> Answer:
    selected, text = response.selected_options or [], response.text_response
    text = text if text and not text.isspace() else None
    check_text("The typed answer", text or "", MAX_TEXT)
    if not (selected or text or voice_language):
        raise Refused("The answer is empty. Tick an option, type something or record your voice.")
    return Answer(_in_offered_order(offered, selected), text, now, voice_language, ticked=response.ticked)


def compose_withdrawal(reason: str, now: float) -> Withdrawal:
    check_text("reason", reason, MAX_REASON)
    return Withdrawal(now, reason.strip() or None)


def fingerprint_of(agent_id: str, title: str, body: str, options: Sequence[str]) -> bytes:
    """Equal for repeats. The agent counts, as the same words from another project are another question."""
    return hashlib.sha256(json.dumps([agent_id, title.strip(), body.strip(), options]).encode()).digest()[:16]


def preview_of(body: str) -> str:
    return " ".join(body.split(maxsplit=PREVIEW_LENGTH)[:PREVIEW_LENGTH])[:PREVIEW_LENGTH]


def _in_offered_order(offered: Sequence[str], selected: Sequence[str]) -> list[str]:
    """A label comes back as often as it was both offered and selected."""
    wanted = Counter(selected)
    if strangers := [label for label in wanted if label not in offered]:
        raise Refused(f"The option {strangers[0][:80]!r} was never offered. Choose among those listed.")
    ordered = []
    for label in offered:
        if wanted[label]:
            wanted[label] -= 1
            ordered.append(label)
    return ordered


def _check_label(name: str, text: str, limit: int) -> None:
    if not text.strip():
        raise Refused(f"{name} is blank. Give it some text.")
    check_text(name, text, limit)


def check_text(name: str, text: str, limit: int) -> None:
    if len(text) > limit:
        raise Refused(f"{name} has {len(text):,} characters; the limit is {limit:,}. Shorten it.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise Refused(f"{name} is not valid Unicode. Remove the broken character.") from None
