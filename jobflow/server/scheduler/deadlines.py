"""Alerts when a job has not succeeded by its `expectBy`. It goes by the store, so a broken file changes nothing."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

from jobflow.journal import status
from jobflow.journal.store import Journal
from jobflow.model.cron import Cron
from jobflow.model.project import Project, find_zone
from jobflow.server.scheduler.catalogue import Scheduled
from jobflow.server.scheduler.store import Store

# How many of the deadlines that passed while the server was down are looked into.
MAX_LOOKED_INTO = 100

_LONG_AGO = datetime(1970, 1, 2, tzinfo=UTC)
_SECOND = timedelta(seconds=1)


class Deadlines:
    def __init__(self, project: Project, store: Store) -> None:
        self._project, self._store = project, store
        self._next: dict[str, tuple[Cron, datetime]] = {}

    def adopt(self, jobs: dict[str, Scheduled], now: datetime) -> None:
        """A new or changed deadline counts from now."""
        stored = {row["job"]: row for row in self._store.run("SELECT * FROM deadlines")}
        for name, job in jobs.items():
            row = stored.pop(name, None)
            if cron := job.plan.deadline:
                if not row or (row["cron"], row["zone"]) != (cron.expression, str(cron.zone)):
                    values = name, cron.expression, str(cron.zone), now.timestamp()
                    self._store.run("INSERT OR REPLACE INTO deadlines VALUES (?, ?, ?, ?, NULL)", *values)
            elif row and not job.problems:
                stored[name] = row
        for name in stored:
            self._store.run("DELETE FROM deadlines WHERE job = ?", name)
        self._next = {}
        for row in self._store.run("SELECT * FROM deadlines"):
            cron = Cron(row["cron"], find_zone(row["zone"]))
            self._next[row["job"]] = cron, next(cron.after(datetime.fromtimestamp(row["handled"], UTC)))

    def due(self, now: datetime) -> list[str]:
        return [job for job, (_, due) in self._next.items() if due <= now]

    def judge(self, job: str, now: datetime, remark: str, profile: str | None) -> None:
        """One alert, however many deadlines have passed."""
        cron, due = self._next[job]
        passed = cron.latest(due - _SECOND, now, MAX_LOOKED_INTO)
        spans = list(pairwise([*cron.latest(_LONG_AGO, passed[0] - _SECOND, 1), *passed]))
        missed = self._without_success(job, spans)
        with self._store.transaction():
            last_missed = missed[-1][1].timestamp() if missed and missed[-1] == spans[-1] else None
            sql = "UPDATE deadlines SET handled = ?, missed = ? WHERE job = ?"
            self._store.run(sql, now.timestamp(), last_missed, job)
            if missed:
                start, end = (f"{each.astimezone(cron.zone):%Y-%m-%d %H:%M:%S}" for each in missed[-1])
                cause = f"It was expected to succeed by {end} ({cron.zone}), and had not since {start}."
                others = f"It also missed {len(missed) - 1} of the deadlines before." if missed[1:] else ""
                self._store.notify("late", job, " ".join(filter(None, (cause, others, remark))), profile)
        self._next[job] = cron, next(cron.after(now))

    def _without_success(
        self, job: str, spans: list[tuple[datetime, datetime]]
    ) -> list[tuple[datetime, datetime]]:
        if not spans or not Journal.exists(self._project.home):
            return spans
        with Journal(self._project.home) as journal:
            rows = journal.read(
                "SELECT end_time FROM runs WHERE job = ? AND status = ? AND coalesce(project, '') = ? AND end_time > ?",
                *(job, status.FINISHED_OK, self._project.scope, spans[0][0].timestamp()),
            )
        ends = [datetime.fromtimestamp(row[0], UTC) for row in rows]
        return [(start, end) for start, end in spans if not any(start < each <= end for each in ends)]
