"""Writes one run's records."""

import json
import os
import time
from collections.abc import Iterable
from typing import Any

from jobflow.ctl.types import Row
from jobflow.journal import status
from jobflow.journal.codec import Codec
from jobflow.journal.locks import Lock
from jobflow.journal.store import Journal
from jobflow.text import storable

MAX_TRACED_TOKENS = 1000
# The facts of run ?1 whose keys start with ?2, as a range that the primary key can serve.
FACTS_UNDER = "run_id = ?1 AND key >= ?2 AND key < ?2 || char(1114111)"
# The run ?1 and all under its lock. Daemons hold their own, and are resumed on their own.
FAMILY = """
    WITH RECURSIVE family(id) AS (
        SELECT ?1 UNION ALL
        SELECT runs.id FROM runs JOIN family ON parent_id = family.id WHERE root_id IS NOT NULL
    )
"""
# When run ?1 ended or, if it died, when it or a run below it was last heard of.
_LAST_HEARD = f"""coalesce(end_time, (
    {FAMILY} SELECT max(coalesce(steps.end_time, steps.start_time)) FROM steps WHERE run_id IN family
), 0)"""


def create_run(journal: Journal, columns: dict[str, Any]) -> tuple[int, Lock | None]:
    """Add a run. One with no root gets its lock before anybody can see it, and so never looks dead."""
    columns = {**columns, "status": status.RUNNING, "start_time": time.time(), "pid": os.getpid()}
    sql = f"INSERT INTO runs ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    values = [storable(each) if isinstance(each, str) else each for each in columns.values()]
    with journal.transaction() as connection:
        while True:
            run_id = connection.execute(sql, values).lastrowid or 0
            if columns["root_id"]:
                return run_id, None
            # A journal that was restored or replaced knows nothing of later runs, whose files are still here.
            if not journal.folder_of(run_id).exists() and (lock := Lock.take(journal.lock_path(run_id))):
                return run_id, lock
            connection.execute("DELETE FROM runs WHERE id = ?", (run_id,))


class Recorder:
    def __init__(self, journal: Journal, codec: Codec, run_id: int, attempt: int) -> None:
        self._journal = journal
        self._codec = codec
        self._run_id = run_id
        self.attempt = attempt

    def _write(self, sql: str, *values: Any, unhurried: bool = False) -> None:
        """The run's id is parameter ?1."""
        self._journal.write(sql, self._run_id, *values, unhurried=unhurried)

    def commit(self, *, sync: bool = False) -> None:
        self._journal.commit(sync=sync)

    def reopened(self, definition: bytes, profile: str | None, parameters: Row, inputs: Row) -> None:
        self._write(
            "UPDATE runs SET status = 'RUNNING', attempt = ?2, pid = ?3, definition = ?4, profile = ?5,"
            " parameters = ?6, inputs = ?7, end_time = NULL, failure = NULL,"
            f" worked = worked + max(0, {_LAST_HEARD} - coalesce(resume_time, start_time)),"
            " resume_time = iif(?2 > 1, ?8, NULL) WHERE id = ?1",
            *(self.attempt, os.getpid(), definition, profile),
            *(self._codec.encode(parameters), self._codec.encode(inputs), time.time()),
        )
        self._write("DELETE FROM tokens WHERE run_id = ?1")
        # A daemon's own process reopens its first attempt, which may already have been asked to stop.
        if self.attempt > 1:
            self._write("DELETE FROM kill_requests WHERE run_id = ?1")
        self.commit()

    def chose_executor(self, executor: str) -> None:
        self._write("UPDATE runs SET executor = ?2 WHERE id = ?1", executor)

    def took_defaults(self, parameters: Row) -> None:
        self._write("UPDATE runs SET defaults = ?2 WHERE id = ?1", self._codec.encode(parameters))

    def progressed(self, tracking: Row) -> None:
        self._write("UPDATE runs SET tracking = ?2 WHERE id = ?1", json.dumps(tracking))

    def ended(
        self, outcome: str, outputs: Row, warnings: list[str], failure: Row | None, tracking: Row
    ) -> None:
        self._write(
            "UPDATE runs SET status = ?2, end_time = ?3, outputs = ?4, warnings = ?5, failure = ?6,"
            " tracking = ?7 WHERE id = ?1",
            *(outcome, time.time(), self._codec.encode(outputs), json.dumps(warnings) if warnings else None),
            *(failure and json.dumps(failure), json.dumps(tracking)),
        )

    def abandon_below(self) -> None:
        """End the runs below this one that a lost worker left open. Their steps stay in doubt."""
        self._write(
            "WITH RECURSIVE below(id) AS (SELECT id FROM runs WHERE parent_id = ?1 UNION ALL"
            " SELECT runs.id FROM runs JOIN below ON parent_id = below.id)"
            " UPDATE runs SET status = 'ABORTED', end_time = ?2 WHERE id IN below AND status = 'RUNNING'",
            time.time(),
        )

    def watermarks(self, job: str, profile: str | None, entries: Row) -> None:
        # A late resume of an old run must not take back what a newer run has reached.
        self._write(
            "INSERT INTO watermarks VALUES (?2, ?3, ?1, ?4) ON CONFLICT DO UPDATE"
            " SET run_id = excluded.run_id, entries = excluded.entries WHERE excluded.run_id >= run_id",
            *(job, profile or "", self._codec.encode(entries)),
        )

    def step_started(
        self,
        number: int,
        follows: int,
        component: str,
        token: bytes,
        fingerprint: bytes,
        repeatable: bool,
        child_id: int | None,
        row: Row,
        input: str,
    ) -> None:
        """A step that is unsafe to repeat is on disk before it acts."""
        self._write(
            "INSERT INTO steps (run_id, number, sequence, follows, component, token, attempt, status,"
            " fingerprint, repeatable, child_id, start_time, token_row, input)"
            " VALUES (?1, ?2, ?2, ?3, ?4, ?5, ?6, 'RUNNING', ?7, ?8, ?9, ?10, ?11, ?12)",
            *(number, follows, component, token, self.attempt, fingerprint, repeatable, child_id),
            *(time.time(), self._codec.encode(row), input),
        )
        if not repeatable:
            self.commit(sync=True)

    def step_became_unrepeatable(self, number: int) -> None:
        self._write("UPDATE steps SET repeatable = 0 WHERE run_id = ?1 AND number = ?2", number)
        self.commit(sync=True)

    def step_called(self, number: int, child_id: int) -> None:
        self._write("UPDATE steps SET child_id = ?3 WHERE run_id = ?1 AND number = ?2", number, child_id)

    def step_ended(
        self, number: int, sequence: int, outcome: str, destructive: bool, results: list[Row], notes: Row
    ) -> None:
        self._write(
            "UPDATE steps SET sequence = ?3, status = ?4, destructive = ?5, end_time = ?6, results = ?7,"
            " notes = ?8 WHERE run_id = ?1 AND number = ?2",
            *(number, sequence, outcome, destructive, time.time(), self._codec.encode_all(results)),
            self._codec.encode(notes) if notes else None,
        )
        self.commit(sync=outcome == status.PUBLISHING)

    def step_published(self, number: int) -> None:
        self._write("UPDATE steps SET status = 'FINISHED_OK' WHERE run_id = ?1 AND number = ?2", number)
        self.commit()

    def redo(self, numbers: Iterable[int], reason: str) -> None:
        for number in numbers:
            self._write("UPDATE steps SET redo = ?3 WHERE run_id = ?1 AND number = ?2", number, reason)

    def output(self, step: int, port: str, position: int, rows: list[Row] | None, file: str | None) -> None:
        encoded = None if rows is None else self._codec.encode_all(rows)
        self._write(
            "INSERT INTO outputs VALUES (?1, ?2, ?3, ?4, ?5, ?6)", step, port, position, encoded, file
        )
        self.commit()

    def fact(self, key: str, value: Any) -> None:
        self._write(
            "INSERT OR REPLACE INTO facts VALUES (?1, ?2, ?3)", key, self._codec.encode({"value": value})
        )

    def forget_facts(self, prefix: str) -> None:
        self._write(f"DELETE FROM facts WHERE {FACTS_UNDER}", prefix)

    def token(self, edge: str, position: int, id: bytes, parents: bytes, row: Row) -> None:
        self._write(
            "INSERT OR REPLACE INTO tokens VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            *(edge, position, id, parents, self._codec.encode(row)),
            unhurried=True,
        )

    def log(self, step: int | None, component: str | None, moment: float, level: str, message: str) -> None:
        self._write(
            "INSERT INTO logs VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            step,
            component,
            moment,
            level,
            storable(message),
        )


class Rehearsal(Recorder):
    """The recorder of a dry run, which writes nothing."""

    def _write(self, sql: str, *values: Any, unhurried: bool = False) -> None:
        pass
