"""All of Duma's SQL. A method that writes returns only when its change is on disk."""

import json
import sqlite3
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Final

from msgspec.structs import asdict

from duma.errors import Unavailable
from duma.home import DISK_FULL, is_full
from duma.migrations import MIGRATIONS, migrate
from duma.questions import Answer, Cursor, Draft, Question, Status, Summary, Withdrawal, fingerprint_of, preview_of

_MAX_REPEATS: Final = 100
_ALIKE: Final = (
    "SELECT other.id FROM questions AS it JOIN questions AS other USING (fingerprint)"
    " WHERE it.id = ? AND other.number != it.number"
)


class Store:
    """Opened on one thread and then used by one other, never by two at once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._explaining_failure():
            self._db = sqlite3.connect(path, check_same_thread=False)
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            migrate(self._db)
            self._db.execute("PRAGMA foreign_keys = ON")

    def close(self) -> None:
        self._db.close()

    def add_question(self, agent_id: str, title: str, body: str, options: Sequence[str], high_priority: bool) -> str:
        id, fingerprint, preview = uuid.uuid4().hex, fingerprint_of(agent_id, title, body, options), preview_of(body)
        self._run(
            "INSERT INTO questions"
            " (id, agent_id, status, high_priority, asked_at, fingerprint, title, preview, options, body)"
            " VALUES (?, ?, 'pending', ?, ?, ?, ?, ?, ?, ?)",
            *(id, agent_id, high_priority, time.time(), fingerprint, title, preview, json.dumps(options), body),
        )
        return id

    def add_answer(self, id: str, answer: Answer, repeats: Sequence[str]) -> None:
        status = Status.TRANSCRIBING if answer.voice_language else Status.ANSWERED
        options = json.dumps(answer.selected_options)
        ticked = None if answer.ticked is None else json.dumps(answer.ticked)
        with self._explaining_failure(), self._db as db:
            for each, copy_of in ({id: None} | dict.fromkeys(repeats, id)).items():
                db.execute(
                    "INSERT INTO answers"
                    " (question_id, copy_of, answered_at, voice_language, selected_options, ticked, text_response)"
                    " VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (each, copy_of, answer.answered_at, answer.voice_language, options, ticked, answer.text_response),
                )
                db.execute("UPDATE questions SET status = ? WHERE id = ?", (status, each))
                db.execute("DELETE FROM drafts WHERE question_id = ?", (each,))

    def add_transcript(self, id: str, transcript: str, error: str | None) -> list[str]:
        """The questions that this completes: this one, and the repeats that were answered with it."""
        ids = [id, *self._values("SELECT question_id FROM answers WHERE copy_of = ?", id)]
        with self._explaining_failure(), self._db as db:
            for each in ids:
                db.execute(
                    "UPDATE answers SET voice_transcript = ?, transcription_error = ? WHERE question_id = ?",
                    (transcript, error, each),
                )
                db.execute("UPDATE questions SET status = 'answered' WHERE id = ?", (each,))
        return ids

    def withdraw(self, id: str, withdrawal: Withdrawal) -> None:
        """The draft stays, so that someone who was answering keeps what they typed."""
        sql = "UPDATE questions SET status = 'withdrawn', withdrawn_at = ?, withdrawal_reason = ? WHERE id = ?"
        self._run(sql, withdrawal.withdrawn_at, withdrawal.reason, id)

    def mark_retrieved(self, id: str) -> bool:
        """Whether that changed anything."""
        with self._explaining_failure(), self._db as db:
            sql = "UPDATE questions SET status = 'retrieved' WHERE id = ? AND status = 'answered'"
            return db.execute(sql, (id,)).rowcount > 0

    def save_draft(self, id: str, draft: Draft, cursor: Cursor | None) -> None:
        sql = "REPLACE INTO drafts VALUES (?, ?, ?, ?)"
        self._run(sql, id, json.dumps(draft.ticked), draft.text, cursor and json.dumps(cursor))

    def save_preference(self, name: str, value: str) -> None:
        self._run("REPLACE INTO preferences VALUES (?, ?)", name, value)

    def preference(self, name: str) -> str | None:
        return self._value("SELECT value FROM preferences WHERE name = ?", name)

    def summary(self, id: str) -> Summary | None:
        return next(iter(self._summaries("id = ?", id)), None)

    def in_full(self, summary: Summary) -> Question:
        id = summary.id
        [(body, options, text, ticked, cursor)] = self._run(
            "SELECT body, options, text, ticked, cursor FROM questions LEFT JOIN drafts ON question_id = id"
            " WHERE id = ?",
            id,
        )
        return Question(
            **asdict(summary),
            body=body,
            options=json.loads(options),
            draft=Draft(text or "", json.loads(ticked or "[]")),
            cursor=json.loads(cursor or "null"),
            answer=self.answer(id),
            withdrawal=self.withdrawal(id),
            repeats=self._values(
                f"{_ALIKE} AND other.status = 'pending' ORDER BY other.number LIMIT ?", id, _MAX_REPEATS
            ),
            answered_before=self._value(
                f"{_ALIKE} AND other.status IN ('answered', 'retrieved') ORDER BY other.number DESC LIMIT 1", id
            ),
        )

    def are_alike(self, id: str, other: str) -> bool:
        return self._value(f"{_ALIKE} AND other.id = ?", id, other) is not None

    def withdrawal(self, id: str) -> Withdrawal | None:
        sql = "SELECT withdrawn_at, withdrawal_reason FROM questions WHERE id = ? AND status = 'withdrawn'"
        return next((Withdrawal(*row) for row in self._run(sql, id)), None)

    def answer(self, id: str) -> Answer | None:
        rows = self._run(
            "SELECT selected_options, text_response, answered_at, voice_language, voice_transcript,"
            " transcription_error, copy_of, ticked FROM answers WHERE question_id = ?",
            id,
        )
        if not rows:
            return None
        options, text, at, language, transcript, error, copy_of, ticked = rows[0]
        return Answer(json.loads(options), text, at, language, transcript, error, copy_of, json.loads(ticked or "null"))

    def page(self, offset: int, limit: int) -> list[Summary]:
        """A slice of the list. The inner query skips rows within the index alone."""
        order = "ORDER BY tier, number DESC"
        return self._summaries(
            f"number IN (SELECT number FROM questions {order} LIMIT ? OFFSET ?) {order}", limit, offset
        )

    def position(self, id: str) -> int:
        """How many rows of the list are above this question."""
        return self._number(
            "SELECT (SELECT count(*) FROM questions WHERE tier < it.tier)"
            " + (SELECT count(*) FROM questions WHERE tier = it.tier AND number > it.number)"
            " FROM questions AS it WHERE id = ?",
            id,
        )

    def total(self) -> int:
        # Nothing is ever deleted, so the last number is the count, and finding it takes no scan.
        return self._number("SELECT max(number) FROM questions")

    def count(self, status: Status) -> int:
        return self._number("SELECT count(*) FROM questions WHERE status = ?", status)

    def newest(self, status: Status) -> str | None:
        return self._value("SELECT id FROM questions WHERE status = ? ORDER BY number DESC LIMIT 1", status)

    def ids(self, status: Status) -> list[str]:
        return self._values("SELECT id FROM questions WHERE status = ? ORDER BY number", status)

    def oldest_of(self, agent_id: str, status: Status, limit: int) -> list[str]:
        sql = "SELECT id FROM questions WHERE agent_id = ? AND status = ? ORDER BY number LIMIT ?"
        return self._values(sql, agent_id, status, limit)

    def listing(self, agent_id: str, statuses: Sequence[Status], limit: int) -> bytes:
        """The agent's newest questions, oldest first, as the JSON that it gets. A `limit` of 0 gives them all.

        This alone may run on any thread. It has its own connection, and SQLite works without the interpreter's lock.
        """
        sql = """
            SELECT CAST(json_group_array(json_object(
                'question_id', id, 'short_description', title, 'status', replace(status, 'transcribing', 'pending')
            )) AS BLOB)
            FROM (SELECT id, title, status FROM questions WHERE number IN (
                SELECT number FROM questions WHERE agent_id = ? AND status IN (SELECT value FROM json_each(?))
                ORDER BY number DESC LIMIT ?
            ) ORDER BY number)
        """
        with self._explaining_failure(), closing(sqlite3.connect(self._path)) as db:
            return bytes(db.execute(sql, (agent_id, json.dumps(statuses), min(limit, 2**62) or -1)).fetchone()[0])

    def asked_after(self, total: int) -> list[Summary]:
        """The questions that have come since there were this many."""
        return self._summaries("number > ? ORDER BY number", total)

    def _summaries(self, where: str, *parameters: object) -> list[Summary]:
        return [
            Summary(id, agent_id, title, preview, bool(high_priority), Status(status), asked_at, *map(bool, marks))
            for id, agent_id, title, preview, high_priority, status, asked_at, *marks in self._run(
                "SELECT id, agent_id, title, preview, high_priority, status, asked_at,"
                " EXISTS (SELECT 1 FROM answers WHERE question_id = id AND transcription_error IS NOT NULL),"
                " EXISTS (SELECT 1 FROM drafts WHERE question_id = id AND "
                "  (trim(text, char(9, 10, 13, 32)) != '' OR ticked != '[]')),"
                " status = 'pending' AND EXISTS (SELECT 1 FROM questions AS other"
                "  WHERE fingerprint = it.fingerprint AND status = 'pending' AND number != it.number)"
                f" FROM questions AS it WHERE {where}",
                *parameters,
            )
        ]

    def _value(self, sql: str, *parameters: object) -> str | None:
        return next(iter(self._values(sql, *parameters)), None)

    def _values(self, sql: str, *parameters: object) -> list[str]:
        return [value for (value,) in self._run(sql, *parameters)]

    def _number(self, sql: str, *parameters: object) -> int:
        return int(self._value(sql, *parameters) or 0)

    def _run(self, sql: str, *parameters: object) -> list[Any]:
        with self._explaining_failure(), self._db as db:
            return db.execute(sql, parameters).fetchall()

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise Unavailable(f"Cannot use {self._path}: {_cause_and_remedy(error, self._path)}") from None


def mark_retrieved_in(path: Path, id: str) -> bool:
    """For another process, while Duma is down. False if the file is out of reach or newer, or lacks this answer."""
    sql = (
        "UPDATE questions SET status = 'retrieved' WHERE id = ? AND status IN ('answered', 'retrieved')"
        " AND (SELECT user_version FROM pragma_user_version) <= ?"
    )
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as db, db:
        return db.execute(sql, (id, max(MIGRATIONS))).rowcount > 0
    return False


def _cause_and_remedy(error: sqlite3.Error, path: Path) -> str:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return f"{error}. Quit, then restore a backup, or move the file away to start afresh."
    if code == sqlite3.SQLITE_BUSY:
        return "another program has locked it. Close that program, then try again."
    # With no room for its side files, SQLite reports only an I/O error, or a file that it cannot open.
    if code == sqlite3.SQLITE_FULL or is_full(path.parent):
        return DISK_FULL
    return f"{error}. Check that the disk is not full, over quota or read-only, then try again."
