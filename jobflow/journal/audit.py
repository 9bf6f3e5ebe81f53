"""The file audit: one id for each canonical name, and what was done to that file in any run."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from jobflow.journal.store import Journal
from jobflow.model.values import to_json
from jobflow.text import storable

PAGE = 500


class FileEvent(NamedTuple):
    file_id: int
    run_id: int
    step: int
    component: str
    # What the file was called when the run took it up.
    name: str
    status: str
    message: str | None
    record_count: int | None


def identify(journal: Journal, project: str, names: Sequence[str]) -> list[int]:
    """The ids of canonical names. New ones are on disk before any row can be stored with them."""
    select = "SELECT id FROM files WHERE project = ? AND name = ?"
    ids = []
    with journal.transaction(sync=True) as connection:
        for key in ((project, storable(name)) for name in names):
            row = connection.execute(select, key).fetchone()
            ids.append(
                row[0]
                if row
                else connection.execute("INSERT INTO files VALUES (NULL, ?, ?)", key).lastrowid or 0
            )
    return ids


def note(journal: Journal, event: FileEvent) -> None:
    event = event._replace(name=storable(event.name), message=event.message and storable(event.message))
    journal.write("INSERT INTO file_events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *event, time.time())


def _moment(seconds: float | None) -> Any:
    return seconds and to_json(datetime.fromtimestamp(seconds, UTC))


def files(
    journal: Journal, project: str, pattern: str = "*", before: int | None = None
) -> Iterator[dict[str, Any]]:
    """Files whose canonical names match a glob, newest first, each with its latest event."""
    sql = (
        "SELECT id, files.name, status, message, time, run_id FROM files LEFT JOIN file_events ON file_events.rowid ="
        " (SELECT max(rowid) FROM file_events WHERE file_id = files.id)"
        " WHERE +project = ? AND files.name GLOB ? AND id < ? ORDER BY id DESC LIMIT ?"
    )
    before = before or 2**63 - 1
    while rows := journal.read(sql, project, pattern.replace("[", "[[]"), before, PAGE):
        for id, name, outcome, message, moment, run_id in rows:
            yield {
                "fileId": id,
                "name": name,
                "status": outcome,
                "message": message,
                "time": _moment(moment),
                "runId": run_id,
            }
        before = rows[-1]["id"]


def find(journal: Journal, project: str, wanted: str, canonical: str) -> dict[str, Any] | None:
    """A file by its canonical name, by a name under which it came, or by its id."""
    rows = journal.read(
        "SELECT id, name FROM files WHERE project = ?1 AND (name IN (?2, ?3) OR CAST(id AS TEXT) = ?2"
        " OR id IN (SELECT file_id FROM file_events WHERE name = ?2)) ORDER BY name != ?2, name != ?3 LIMIT 1",
        *(project, storable(wanted), storable(canonical)),
    )
    return {"fileId": rows[0]["id"], "name": rows[0]["name"]} if rows else None


def history(journal: Journal, file_id: int) -> list[dict[str, Any]]:
    """Every step on a file, oldest first."""
    rows = journal.read(
        "SELECT file_events.*, job, coalesce(root_id, id) AS root FROM file_events JOIN runs ON id = run_id"
        " WHERE file_id = ? ORDER BY file_events.rowid",
        file_id,
    )
    return [
        {
            "time": _moment(row["time"]),
            "runId": row["run_id"],
            "rootRunId": row["root"],
            "step": row["step"],
            "job": row["job"],
            "component": row["component"],
            "name": row["name"],
            "status": row["status"],
            "message": row["message"],
            "recordCount": row["record_count"],
        }
        for row in rows
    ]
