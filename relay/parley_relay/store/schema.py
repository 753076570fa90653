"""Numbered migrations, in SQL that SQLite and PostgreSQL both take. Add to the list; never edit an entry."""

from typing import Final

from parley_relay.base.errors import StartupError, StorageFailed
from parley_relay.store.database import Database

MIGRATIONS: Final = [
    """
    CREATE TABLE accounts (
        id TEXT PRIMARY KEY,
        username TEXT NOT NULL,
        avatar TEXT,
        dm_channel TEXT
    );
    CREATE TABLE tokens (
        hash TEXT PRIMARY KEY,
        account TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE
    );
    CREATE INDEX tokens_by_account ON tokens (account);
    CREATE TABLE logins (
        hash TEXT PRIMARY KEY,
        challenge TEXT NOT NULL,
        port INTEGER,
        account TEXT,
        username TEXT,
        avatar TEXT,
        expires_at DOUBLE PRECISION NOT NULL
    );
    CREATE INDEX logins_by_expiry ON logins (expires_at);
    CREATE TABLE contacts (
        account TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
        contact TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
        PRIMARY KEY (account, contact)
    );
    CREATE INDEX contacts_by_contact ON contacts (contact);
    CREATE TABLE invites (
        hash TEXT PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        inviter TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
        expires_at DOUBLE PRECISION NOT NULL,
        redeemer TEXT REFERENCES accounts ON DELETE CASCADE,
        claimed_at DOUBLE PRECISION,
        card TEXT,
        channel TEXT,
        message TEXT
    );
    CREATE INDEX invites_by_inviter ON invites (inviter);
    CREATE INDEX invites_by_redeemer ON invites (redeemer);
    CREATE INDEX invites_by_expiry ON invites (expires_at);
    CREATE TABLE guesses (
        id TEXT PRIMARY KEY,
        account TEXT NOT NULL,
        address TEXT NOT NULL,
        expires_at DOUBLE PRECISION NOT NULL
    );
    CREATE INDEX guesses_by_account ON guesses (account);
    CREATE INDEX guesses_by_address ON guesses (address);
    CREATE TABLE asks (
        key TEXT PRIMARY KEY,
        asker TEXT NOT NULL,
        recipient TEXT NOT NULL,
        deadline DOUBLE PRECISION NOT NULL,
        node TEXT,
        attempt INTEGER NOT NULL,
        channel TEXT,
        messages TEXT NOT NULL,
        ending TEXT,
        running INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE nodes (
        id TEXT PRIMARY KEY,
        expires_at DOUBLE PRECISION NOT NULL
    )
    """,
    """
    CREATE TABLE guests (
        account TEXT PRIMARY KEY REFERENCES accounts ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
        expires_at DOUBLE PRECISION NOT NULL
    );
    CREATE TABLE admissions (id TEXT PRIMARY KEY);
    CREATE TABLE bans (id TEXT PRIMARY KEY);
    CREATE TABLE withdrawn_cards (channel TEXT NOT NULL, message TEXT NOT NULL);
    CREATE TABLE revocations (total BIGINT NOT NULL);
    INSERT INTO revocations VALUES (0)
    """,
    """
    CREATE TABLE issuer (id INTEGER PRIMARY KEY, mark TEXT NOT NULL);
    INSERT INTO issuer SELECT 1, '' WHERE EXISTS (SELECT 1 FROM accounts)
    """,
    """
    ALTER TABLE asks ADD COLUMN cards TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE asks ADD COLUMN next_card TEXT;
    ALTER TABLE asks ADD COLUMN stage TEXT;
    ALTER TABLE asks ADD COLUMN card TEXT;
    ALTER TABLE asks ADD COLUMN responder TEXT;
    ALTER TABLE asks ADD COLUMN confined INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE asks ADD COLUMN question_digest TEXT NOT NULL DEFAULT '';
    ALTER TABLE asks ADD COLUMN draft_digest TEXT NOT NULL DEFAULT '';
    ALTER TABLE asks ADD COLUMN gave_reason INTEGER NOT NULL DEFAULT 0
    """,
    """
    CREATE TABLE closings (
        account TEXT PRIMARY KEY REFERENCES accounts ON DELETE CASCADE,
        card TEXT NOT NULL,
        closed_at DOUBLE PRECISION NOT NULL
    );
    CREATE TABLE origin (id INTEGER PRIMARY KEY, identity TEXT NOT NULL, restored_at DOUBLE PRECISION);
    ALTER TABLE asks ADD COLUMN obstacle TEXT;
    ALTER TABLE asks ADD COLUMN began_at DOUBLE PRECISION;
    UPDATE asks SET began_at = deadline - 3600;
    -- A row of version 0.1 does not say how far its ask had got. Its cards close, and it goes back to gate 1.
    UPDATE asks SET cards = '[{"nonce":"","closed":"restarted","messages":["' || replace(messages, ' ', '","') || '"]}]'
        WHERE messages != '';
    UPDATE asks SET stage = 'offering', next_card = substr(key, length(key) - 15)
        WHERE stage IS NULL AND ending IS NULL;
    UPDATE asks SET stage = 'ended' WHERE stage IS NULL;
    ALTER TABLE asks DROP COLUMN messages;
    ALTER TABLE asks DROP COLUMN running
    """,
]


async def migrate(database: Database) -> None:
    async with database.schema_lock():
        await database.query("CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY)")
        count_applied = "SELECT count(*) FROM migrations"
        while (applied := await database.number(count_applied)) < len(MIGRATIONS):
            statements = [(sql,) for sql in MIGRATIONS[applied].split(";")]
            try:
                await database.transact(("INSERT INTO migrations VALUES ($1)", applied + 1), *statements)
            except StorageFailed:
                if await database.number(count_applied) == applied:  # otherwise another process has just done it
                    raise
    if applied > len(MIGRATIONS):
        raise StartupError("PARLEY_DATABASE was written by a newer Parley. Upgrade, or restore a backup.")
