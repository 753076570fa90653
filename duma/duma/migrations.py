"""The database's schema. Migration N takes `PRAGMA user_version` to N; a released one is never edited."""

import sqlite3
from typing import Final

MIGRATIONS: Final = {
    1: """
    CREATE TABLE questions (
        number        INTEGER PRIMARY KEY,  -- 1, 2, 3... in order of arrival
        id            TEXT NOT NULL UNIQUE,
        agent_id      TEXT NOT NULL,
        status        TEXT NOT NULL CHECK (status IN ('pending', 'transcribing', 'answered', 'retrieved')),
        high_priority INTEGER NOT NULL,
        asked_at      REAL NOT NULL,        -- Unix time
        title         TEXT NOT NULL,
        preview       TEXT NOT NULL,
        options       TEXT NOT NULL,        -- JSON array of labels
        body          TEXT NOT NULL,        -- last, so that reading the other columns never touches it
        tier          INTEGER GENERATED ALWAYS AS (
            CASE status WHEN 'pending' THEN 1 - high_priority WHEN 'retrieved' THEN 3 ELSE 2 END
        )
    );
    CREATE INDEX questions_in_list_order ON questions (tier, number DESC);
    CREATE INDEX questions_by_agent ON questions (agent_id, status);
    CREATE INDEX questions_by_status ON questions (status);

    CREATE TABLE answers (
        question_id         TEXT PRIMARY KEY REFERENCES questions (id),
        answered_at         REAL NOT NULL,
        voice_language      TEXT,           -- null when there was no speech
        transcription_error TEXT,
        voice_transcript    TEXT,
        selected_options    TEXT NOT NULL,  -- JSON array of labels
        text_response       TEXT
    );

    CREATE TABLE drafts (
        question_id TEXT PRIMARY KEY REFERENCES questions (id),
        ticked      TEXT NOT NULL,          -- JSON array of positions in questions.options
        text        TEXT NOT NULL
    );

    CREATE TABLE preferences (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    """,
}


def migrate(db: sqlite3.Connection) -> None:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > max(MIGRATIONS):
        raise sqlite3.DatabaseError("it was written by a newer Duma")
    for number, script in MIGRATIONS.items():
        if number > version:
            db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")
