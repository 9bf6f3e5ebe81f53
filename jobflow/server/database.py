"""The server's own database. As in the journal, a released migration never changes: add another."""

import hashlib
import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from jobflow.journal.store import Database, JournalError, make_home
from jobflow.model.project import Project
from jobflow.server.scheduler import tables

MIGRATIONS = [
    """
    CREATE TABLE salt (value BLOB NOT NULL);
    INSERT INTO salt VALUES (randomblob(16));
    CREATE TABLE users (
        name TEXT PRIMARY KEY COLLATE NOCASE,
        role TEXT NOT NULL,
        password TEXT NOT NULL,     -- scrypt's parameters, salt and hash
        create_time REAL NOT NULL
    );
    CREATE TABLE sessions (
        digest BLOB PRIMARY KEY,
        user TEXT COLLATE NOCASE,   -- NULL for the one-time link
        expire_time REAL NOT NULL
    );
    CREATE TABLE tokens (
        name TEXT PRIMARY KEY COLLATE NOCASE,
        role TEXT NOT NULL,
        digest BLOB NOT NULL UNIQUE,
        created_by TEXT NOT NULL,
        create_time REAL NOT NULL
    );
    CREATE TABLE audit (
        id INTEGER PRIMARY KEY,
        time REAL NOT NULL,
        user TEXT NOT NULL,
        action TEXT NOT NULL,
        subject TEXT NOT NULL,
        details TEXT NOT NULL       -- JSON object
    );
    CREATE TABLE queue (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT UNIQUE,
        job TEXT NOT NULL,
        profile TEXT,
        started_by TEXT NOT NULL,
        resumes INTEGER,            -- the run that it resumes
        alone INTEGER NOT NULL,     -- it waits while the job has another run
        request TEXT,               -- JSON object; NULL if it holds a secret, and once it has started
        state TEXT NOT NULL,
        run_id INTEGER,
        refusal TEXT,               -- JSON object
        reported INTEGER NOT NULL DEFAULT 0,  -- somebody has been told of the refusal
        submit_time REAL NOT NULL
    );
    CREATE INDEX queue_by_state ON queue (state);
    """,
    tables.TABLES,
]


def database_path(project: Project) -> Path:
    """Projects that share a JOBFLOW_HOME do not share users."""
    if project.home.is_relative_to(project.root):
        return project.home / "server.sqlite"
    return project.home / f"server-{hashlib.sha256(os.fsencode(project.root)).hexdigest()[:12]}.sqlite"


class ServerDatabase(Database):
    noun = "server's database"
    migrations = MIGRATIONS

    def __init__(self, path: Path) -> None:
        # SQLite gives its other files the mode of this one, and reports it if there is none.
        with suppress(OSError):
            make_home(path.parent)
            path.touch(0o600, exist_ok=False)
        super().__init__(path)
        self._verified: tuple[int, int, int] | None = None

    def verify(self) -> None:
        """Reads the whole file afresh, as the open connection answers from its cache. Once for each change."""
        self.read("SELECT 1 FROM queue LIMIT 1")
        try:
            status = self.path.stat()
            if (version := (status.st_ino, status.st_size, status.st_ctime_ns)) == self._verified:
                return
            with closing(sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro", uri=True)) as fresh:
                if not status.st_size or fresh.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    raise sqlite3.DatabaseError("it is damaged")
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from error
        self._verified = version

    def _failure(self, error: Exception) -> JournalError:
        failure = super()._failure(error)
        if type(error) is not sqlite3.DatabaseError:
            return failure
        return JournalError(
            failure.message,
            "Restore it from `jobflow backup --server`, or move it away with its -wal and -shm files. Then the "
            "history stays, but users, tokens, pauses and waiting runs are gone, and present files fire again.",
        )

    def change(self, sql: str, *values: object) -> int:
        """Run one statement, sync it to disk, and give the number of rows that it changed."""
        with self.transaction(sync=True) as connection:
            return connection.execute(sql, values).rowcount

    def lock_path(self, name: str) -> Path:
        return self.home / "locks" / f"{self.path.stem}-{name}"
