"""What a run ends with."""

import sqlite3
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from jobflow.ctl.types import Row
from jobflow.journal import status as statuses
from jobflow.journal.codec import parse_stored
from jobflow.model.values import milliseconds, to_json
from jobflow.runtime.failures import Failure


class RunResult(NamedTuple):
    run_id: int
    job: str
    # FINISHED_OK, ERROR, ABORTED or TIMEOUT; in the history also RUNNING and DEAD.
    status: str
    # The output entries.
    dictionary: Row
    warnings: list[str]
    failure: Failure | None
    start_time: datetime
    end_time: datetime | None
    # The state of each phase and component, and the number of records on each edge.
    tracking: Row
    label: str | None = None
    group: str | None = None
    # The runs that the job's `next` started.
    following: tuple["RunResult", ...] = ()
    # How long it lay between a failure and the resume.
    idle: timedelta = timedelta()

    @property
    def ok(self) -> bool:
        return self.status == statuses.FINISHED_OK

    @property
    def error(self) -> str | None:
        return self.failure and str(self.failure)

    @property
    def duration(self) -> timedelta | None:
        return self.end_time - self.start_time - self.idle if self.end_time else None

    @classmethod
    def from_journal(cls, row: sqlite3.Row, outputs: Row | None, *, is_alive: bool) -> "RunResult":
        return cls(
            row["id"],
            row["job"],
            statuses.DEAD if row["status"] == statuses.RUNNING and not is_alive else row["status"],
            outputs or {},
            parse_stored(row["warnings"] or "[]"),
            row["failure"] and Failure.from_json(parse_stored(row["failure"])),
            datetime.fromtimestamp(row["start_time"], UTC),
            row["end_time"] and datetime.fromtimestamp(row["end_time"], UTC),
            parse_stored(row["tracking"] or "{}"),
            row["label"],
            row["execution_group"],
            idle=timedelta(
                seconds=row["resume_time"] - row["start_time"] - row["worked"] if row["resume_time"] else 0
            ),
        )

    def to_json(self) -> dict[str, Any]:
        shown = {
            "runId": self.run_id,
            "job": self.job,
            "status": self.status,
            "dictionary": to_json(self.dictionary),
            "warnings": self.warnings,
            "error": self.error,
            "startTime": to_json(self.start_time),
            "endTime": to_json(self.end_time),
            "duration": None if self.duration is None else milliseconds(self.duration),
        }
        return shown | {"next": [each.to_json() for each in self.following]} if self.following else shown
