"""A queue entry, as the server and the process that runs it both see it."""

import json
import sqlite3
from typing import Any, NamedTuple

from jobflow.errors import JobflowError
from jobflow.server.database import ServerDatabase
from jobflow.server.errors import HttpError, as_problem

WAITING = "WAITING"
# It has a place among the runs, but has done nothing yet, so it is safe to launch again.
STARTING = "STARTING"
# Synced to disk before the run's first step. It is never launched again.
STARTED = "STARTED"
ENDED = "ENDED"
REFUSED = "REFUSED"
CANCELLED = "CANCELLED"

PENDING = (WAITING, STARTING)


class Entry(NamedTuple):
    id: int
    key: str | None
    job: str
    profile: str | None
    started_by: str
    resumes: int | None
    alone: bool
    request: dict[str, Any] | None
    state: str
    run_id: int | None
    refusal: dict[str, Any] | None
    reported: bool
    submit_time: float

    @classmethod
    def of(cls, row: sqlite3.Row) -> "Entry":
        decoded = {name: row[name] and json.loads(row[name]) for name in ("request", "refusal")}
        return cls(**dict(row) | decoded)


def read_entry(database: ServerDatabase, id: int) -> Entry:
    for row in database.read("SELECT * FROM queue WHERE id = ?", id):
        return Entry.of(row)
    raise HttpError(404, f"There is no queue entry {id}.")


def refuse(database: ServerDatabase, id: int, error: JobflowError) -> None:
    database.change(
        "UPDATE queue SET state = ?, refusal = ?, request = NULL WHERE id = ? AND state IN (?, ?)",
        *(REFUSED, json.dumps(as_problem(error)), id, *PENDING),
    )
