"""The file audit: one id for each file, and what was done to that file in any run.

A file is stored as `source/canonical name`, or under that name alone if it has no source.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from jobflow.journal.codec import decode_masked
from jobflow.journal.recorder import FAMILY
from jobflow.journal.store import Journal
from jobflow.model.values import to_json
from jobflow.text import storable

PAGE = 500
# The name without its source: trimming all but slashes leaves the source.
_BARE_NAME = "substr(files.name, length(rtrim(files.name, replace(files.name, '/', ''))) + 1)"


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


class Load(NamedTuple):
    """A child run that loaded a file."""

    path: str
    job: str
    parameters: str
    start: float
    end: float


def full_name(source: str, canonical: str) -> str:
    return storable(f"{source}/{canonical}" if source else canonical)


def identify(
    journal: Journal, project: str, source: str, names: Sequence[str], is_in_source: Callable[[str], bool]
) -> list[int]:
    """The ids of a source's canonical names. New ones are on disk before any row can be stored with them.

    A file that has no source yet keeps its id and gains this source, if the history shows that it came from there.
    """
    with journal.transaction(sync=True) as connection:

        def known(name: str) -> int | None:
            row = connection.execute("SELECT id FROM files WHERE project = ? AND name = ?", (project, name))
            return next((id for (id,) in row), None)

        def add(name: str, bare_id: int | None) -> int:
            if bare_id and any(is_in_source(each.path) for each in loads(journal, bare_id)[:1]):
                connection.execute("UPDATE files SET name = ? WHERE id = ?", (name, bare_id))
                return bare_id
            return connection.execute("INSERT INTO files VALUES (NULL, ?, ?)", (project, name)).lastrowid or 0

        return [
            known(full_name(source, name)) or add(full_name(source, name), known(storable(name)))
            for name in names
        ]


def loads(journal: Journal, file_id: int) -> list[Load]:
    """Those that the history still has, newest first."""
    rows = journal.read(
        "SELECT inputs, job, parameters, start_time, time FROM file_events JOIN runs ON id = run_id"
        " WHERE file_id = ? AND record_count > 0 AND file_events.status = 'FINISHED_OK'"
        " ORDER BY file_events.rowid DESC",
        file_id,
    )
    found = (Load(decode_masked(inputs).get("path"), *rest) for inputs, *rest in rows)
    return [each for each in found if isinstance(each.path, str)]


def _named(id: int, stored: str) -> dict[str, Any]:
    source, _, name = stored.rpartition("/")
    return {"fileId": id, "name": name, "source": source}


def note(journal: Journal, event: FileEvent) -> None:
    event = event._replace(name=storable(event.name), message=event.message and storable(event.message))
    journal.write("INSERT INTO file_events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *event, time.time())


def later_run(journal: Journal, file_id: int, run_id: int, root_id: int) -> int | None:
    """A newer top-level run that has processed the file since this run last had it."""
    rows = journal.read(
        "SELECT coalesce(root_id, id) AS root FROM file_events JOIN runs ON id = file_events.run_id"
        " JOIN steps ON steps.run_id = id AND number = step"
        # Of a file's steps, this is the one that runs its child and then moves it.
        " WHERE file_id = ?1 AND file_events.status = 'FINISHED_OK' AND destructive AND child_id AND root > ?3"
        " AND file_events.rowid > (SELECT coalesce(max(rowid), 0) FROM file_events WHERE file_id = ?1 AND +run_id = ?2)"
        " ORDER BY root DESC LIMIT 1",
        *(file_id, run_id, root_id),
    )
    return rows[0]["root"] if rows else None


def can_wait(journal: Journal, file_id: int, name: str, run_id: int) -> bool:
    """Whether a file whose run failed can be left for a new one.

    No step may have done what must not be done twice. A name that has come before may come again, on top of it.
    """
    journal.commit()
    return not journal.read(
        f"{FAMILY} SELECT 1 FROM steps WHERE run_id IN family AND NOT repeatable AND child_id IS NULL UNION ALL"
        " SELECT 1 FROM file_events WHERE file_id = ?2 AND name = ?3 AND status = 'FINISHED_OK' AND record_count"
        " AND +run_id NOT IN family LIMIT 1",
        *(run_id, file_id, storable(name)),
    )


def _moment(seconds: float | None) -> Any:
    return seconds and to_json(datetime.fromtimestamp(seconds, UTC))


def files(
    journal: Journal, project: str, pattern: str = "*", before: int | None = None
) -> Iterator[dict[str, Any]]:
    """Files whose names match a glob, newest first, each with its latest event."""
    matched = "files.name" if "/" in pattern else _BARE_NAME
    sql = (
        "SELECT id, files.name, status, message, time, run_id FROM files LEFT JOIN file_events ON file_events.rowid ="
        " (SELECT max(rowid) FROM file_events WHERE file_id = files.id)"
        f" WHERE +project = ? AND {matched} GLOB ? AND id < ? ORDER BY id DESC LIMIT ?"
    )
    before = before or 2**63 - 1
    while rows := journal.read(sql, project, pattern.replace("[", "[[]"), before, PAGE):
        for id, name, outcome, message, moment, run_id in rows:
            yield {
                **_named(id, name),
                "status": outcome,
                "message": message,
                "time": _moment(moment),
                "runId": run_id,
            }
        before = rows[-1]["id"]


def find(journal: Journal, project: str, wanted: str, canonical: str) -> list[dict[str, Any]]:
    """The files of a canonical name, with or without a source; else those that came under it, or have that id."""
    for condition, value in (
        (f"?2 IN (name, {_BARE_NAME})", wanted),
        (f"?2 IN (name, {_BARE_NAME})", canonical),
        ("(CAST(id AS TEXT) = ?2 OR id IN (SELECT file_id FROM file_events WHERE name = ?2))", wanted),
    ):
        sql = f"SELECT id, name FROM files WHERE project = ?1 AND {condition} ORDER BY id DESC"
        if rows := journal.read(sql, project, storable(value)):
            return [_named(*row) for row in rows]
    return []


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
