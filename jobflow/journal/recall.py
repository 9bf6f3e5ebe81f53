"""Reads back what a run recorded, in order to resume it."""

import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

from jobflow.ctl.types import Row
from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.journal.codec import Codec
from jobflow.journal.recorder import FACTS_UNDER, FAMILY
from jobflow.journal.store import Journal

_FAILED_IN_DOUBT = """(redo = 'failed' AND notes LIKE '%"inDoubt":%')"""


class RecordedStep(NamedTuple):
    number: int
    sequence: int
    status: str
    fingerprint: bytes
    destructive: bool
    redo: str | None
    child_id: int | None
    results: str | None
    notes: str | None


class Recall:
    def __init__(self, journal: Journal, codec: Codec) -> None:
        self._journal = journal
        self._codec = codec

    def run(self, run_id: int) -> sqlite3.Row:
        for row in self._journal.read("SELECT * FROM runs WHERE id = ?", run_id):
            return row
        raise JobflowError(f"There is no run {run_id} in {self._journal.path}.", "`jobflow runs` lists them.")

    def index(self, root_id: int) -> None:
        """Make steps findable by key. Done here and not while running, where it would slow each commit."""
        self._journal.read(
            "CREATE TEMP TABLE IF NOT EXISTS step_keys (run_id, component, token, number,"
            " PRIMARY KEY (run_id, component, token)) WITHOUT ROWID"
        )
        self._journal.read(
            f"{FAMILY} INSERT OR REPLACE INTO step_keys SELECT run_id, component, token, max(number)"
            " FROM steps WHERE run_id IN family GROUP BY run_id, component, token",
            root_id,
        )

    def step(self, run_id: int, component: str, token: bytes) -> RecordedStep | None:
        rows = self._journal.read(
            f"SELECT {', '.join(RecordedStep._fields)} FROM steps WHERE run_id = ?1 AND number ="
            " (SELECT number FROM step_keys WHERE run_id = ?1 AND component = ?2 AND token = ?3)",
            *(run_id, component, token),
        )
        return RecordedStep(*rows[0]) if rows else None

    def counter(self, run_id: int) -> int:
        return self._journal.read("SELECT max(sequence) FROM steps WHERE run_id = ?", run_id)[0][0] or 0

    def fact(self, run_id: int, key: str) -> list[Any]:
        """The recorded value, if there is one."""
        rows = self._journal.read("SELECT value FROM facts WHERE run_id = ? AND key = ?", run_id, key)
        return [self._codec.decode(row[0])["value"] for row in rows]

    def facts_under(self, run_id: int, prefix: str) -> list[Any]:
        self._journal.commit()
        rows = self._journal.read(f"SELECT value FROM facts WHERE {FACTS_UNDER}", run_id, prefix)
        return [self._codec.decode(row[0])["value"] for row in rows]

    def succeeded(self, run_id: int, component: str) -> list[tuple[int, int]]:
        """The number and sequence of its steps that took effect, even if they were run again since."""
        sql = "SELECT number, sequence FROM steps WHERE run_id = ? AND component = ? AND status IN (?, ?)"
        rows = self._journal.read(sql, run_id, component, status.FINISHED_OK, status.ASSUMED_OK)
        return [(number, sequence) for number, sequence in rows]

    def outputs(self, run_id: int, step: int, port: str) -> Iterator[list[Row] | str]:
        """The chunks that a step recorded for a port: rows, or the name of a file."""
        sql = "SELECT rows, file FROM outputs WHERE run_id = ? AND step = ? AND port = ? AND position = ?"
        position = 0
        while found := self._journal.read(sql, run_id, step, port, position):
            yield found[0]["file"] or self._codec.decode_all(found[0]["rows"])
            position += 1

    def watermarks(self, job: str, profile: str | None) -> Row:
        self._journal.commit()
        sql = "SELECT entries FROM watermarks WHERE job = ? AND profile = ?"
        rows = self._journal.read(sql, job, profile or "")
        return self._codec.decode(rows[0][0]) if rows else {}

    def watermarks_after(self, job: str, profile: str | None, run_id: int) -> tuple[int, Row] | None:
        """The run that left the job's watermarks, and those, if it came after this one."""
        sql = "SELECT run_id, entries FROM watermarks WHERE job = ? AND profile = ? AND run_id > ?"
        rows = self._journal.read(sql, job, profile or "", run_id)
        return (rows[0][0], self._codec.decode(rows[0][1])) if rows else None

    def in_doubt(self, root_id: int) -> list[sqlite3.Row]:
        """The steps that were in flight at a crash, or got no answer, and are unsafe to repeat."""
        return self._journal.read(
            f"{FAMILY} SELECT run_id, number, component, input, job, label, parameters"
            " FROM steps JOIN runs ON id = run_id"
            f" WHERE run_id IN family AND (steps.status = 'RUNNING' OR {_FAILED_IN_DOUBT}) AND NOT repeatable",
            root_id,
        )

    def has_failed_in_doubt(self, root_id: int) -> bool:
        """Whether a run, or one below it, failed for want of an answer to what is unsafe to repeat."""
        self._journal.commit()
        sql = f"{FAMILY} SELECT 1 FROM steps WHERE run_id IN family AND {_FAILED_IN_DOUBT} LIMIT 1"
        return bool(self._journal.read(sql, root_id))

    def jobs_called_by(self, root_id: int, component: str | None) -> list[str]:
        """The child jobs that a component ran, or that any did."""
        rows = self._journal.read(
            f"{FAMILY} SELECT DISTINCT job FROM steps JOIN runs ON id = child_id"
            " WHERE run_id IN family AND component = coalesce(?2, component)",
            *(root_id, component),
        )
        return [row[0] for row in rows]

    def settle(self, root_id: int, *, skip_in_doubt: bool, forced: dict[str, set[str]]) -> None:
        """Close what a crash left open, and mark the components of each job that `--from` reaches."""
        with self._journal.transaction(sync=True) as connection:
            if skip_in_doubt:
                connection.execute(
                    f"{FAMILY} UPDATE steps SET status = ?2, results = NULL, redo = NULL"
                    f" WHERE run_id IN family AND {_FAILED_IN_DOUBT} AND NOT repeatable",
                    (root_id, status.ASSUMED_OK),
                )
            connection.execute(
                f"{FAMILY} UPDATE steps SET status = iif(repeatable, 'ABORTED', ?2)"
                " WHERE run_id IN family AND status = 'RUNNING'",
                (root_id, status.ASSUMED_OK if skip_in_doubt else status.ABORTED),
            )
            connection.execute(
                f"{FAMILY} UPDATE runs SET status = 'ABORTED' WHERE id IN family AND id != ?1"
                " AND status = 'RUNNING'",
                (root_id,),
            )
            connection.executemany(
                f"{FAMILY} UPDATE steps SET redo = 'forced' WHERE component = ?3 AND redo IS NOT 'superseded'"
                " AND run_id IN (SELECT id FROM runs WHERE id IN family AND job = ?2)",
                [(root_id, job, component) for job, components in forced.items() for component in components],
            )

    def forget_replay(self, root_id: int) -> None:
        """Drop what only a resume needs."""
        for table in ("outputs", "facts"):
            self._journal.write(f"{FAMILY} DELETE FROM {table} WHERE run_id IN family", root_id)
