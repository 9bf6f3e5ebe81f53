"""Finds what there is to report, and sends each alert once. The journal holds all of the state."""

import json
import sqlite3
import time

from jobflow.alerts.alert import MAX_CAUSE_LENGTH, Alert
from jobflow.alerts.channels import SEND_SECONDS, Delivery
from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.journal.store import Journal
from jobflow.model.alerts import alert_settings
from jobflow.model.project import Project
from jobflow.runtime.results import RunResult
from jobflow.text import storable

# An alert that one process is sending is left alone by the others for this long.
CLAIM_SECONDS = 3 * SEND_SECONDS
IMMEDIATE_TRIES = 3
LONGEST_PAUSE_SECONDS = 900
GIVE_UP_SECONDS = 7 * 86_400

_RESUMED = "has since been resumed"
_WATCHED = (
    "SELECT runs.*, watched.attempt AS watched_attempt, watched.profile AS watched_profile, overlong_time"
    " FROM watched CROSS JOIN runs ON id = run_id WHERE watched.project = ?"
)


def sweep(project: Project) -> list[str]:
    """Report runs that ended badly, died or are overlong, and retry unsent alerts. Gives the problems met."""
    return _work(project, None) if Journal.exists(project.home) else []


def send(project: Project, alert: Alert) -> list[str]:
    """Record an alert and send it, or leave it to a later sweep. Gives the problems met."""
    return _work(project, alert)


def _work(project: Project, alert: Alert | None) -> list[str]:
    if not project.config.has_alerts:
        return []
    try:
        with Journal(project.home) as journal:
            journal.patience = SEND_SECONDS
            outbox = _Outbox(project, journal)
            if alert:
                with journal.transaction(sync=True) as connection:
                    outbox.add(connection, alert, project.profile)
            outbox.collect()
            return outbox.deliver()
    except (JobflowError, OSError) as error:
        return [f"Alerts could not be sent: {error}"]


def _alert_for_end(row: sqlite3.Row) -> Alert | None:
    run = RunResult.from_journal(row, None, is_alive=False)
    if row["attempt"] != row["watched_attempt"]:
        return Alert("dead", run.job, "Its process was lost.", run.run_id, status.DEAD, _RESUMED)
    if run.status == status.DEAD:
        event, cause = "dead", f"Its process ({row['pid']}) is gone: it was killed, or the machine went down."
    elif run.ok:
        event, cause = "warning", "\n".join(run.warnings)
    else:
        event, cause = "aborted" if run.status == status.ABORTED else "failed", run.error or run.status
    return Alert(event, run.job, cause, run.run_id, run.status) if cause else None


class _Outbox:
    def __init__(self, project: Project, journal: Journal) -> None:
        self._project = project
        self._journal = journal
        self._scope = project.scope

    def add(self, connection: sqlite3.Connection, alert: Alert, profile: str | None) -> None:
        settings = alert_settings(self._project.config, profile)
        alert = alert._replace(job=storable(alert.job), cause=storable(alert.cause[:MAX_CAUSE_LENGTH]))
        for channel in settings.channels if settings.wants(alert.event) else ():
            connection.execute(
                "INSERT INTO alerts (run_id, project, profile, channel, alert, time, due_time)"
                " VALUES (?, ?, ?, ?, ?, ?, 0)",
                (alert.run_id, self._scope, profile, channel, json.dumps(alert._asdict()), time.time()),
            )

    def _is_over(self, row: sqlite3.Row) -> bool:
        is_running = row["status"] == status.RUNNING and row["attempt"] == row["watched_attempt"]
        return not (is_running and self._journal.is_alive(row["id"]))

    def _has_news(self, row: sqlite3.Row) -> bool:
        return self._is_over(row) or (
            row["overlong_time"] is not None and row["overlong_time"] <= time.time()
        )

    def collect(self) -> None:
        if not any(map(self._has_news, self._journal.read(_WATCHED, self._scope))):
            return
        # No run can record its end during this transaction, so one without its lock is dead.
        with self._journal.transaction() as connection:
            for row in filter(self._has_news, connection.execute(_WATCHED, (self._scope,)).fetchall()):
                if self._is_over(row):
                    alert, change = _alert_for_end(row), "DELETE FROM watched"
                else:
                    cause = "It has passed its warnAfter limit, and is still running."
                    alert = Alert("overlong", row["job"], cause, row["id"], status.RUNNING)
                    change = "UPDATE watched SET overlong_time = NULL"
                connection.execute(
                    f"{change} WHERE run_id = ? AND attempt = ?", (row["id"], row["watched_attempt"])
                )
                if alert:
                    self.add(connection, alert, row["watched_profile"])

    def deliver(self) -> list[str]:
        problems, broken = [], set()
        sql = "SELECT rowid, * FROM alerts WHERE due_time <= ? AND project = ? ORDER BY due_time, time"
        for row in self._journal.read(sql, time.time(), self._scope):
            route = row["profile"], row["channel"]
            if route in broken or not self._claim(row):
                continue
            alert = Alert(**json.loads(row["alert"]))
            delivery = Delivery(self._under(row["profile"]), self._with_sequel(alert), row["time"])
            is_sent, problem = delivery.attempt(row["channel"])
            message = self._record(row, alert, is_sent, problem)
            if problem:
                problems.append(message)
            if not is_sent:
                broken.add(route)
        return problems

    def _with_sequel(self, alert: Alert) -> Alert:
        """An alert that was held up must not send anyone to resume a run that has been."""
        sql = "SELECT id, status FROM runs WHERE id = ?"
        for run in self._journal.read(sql, alert.run_id) if alert.is_resumable else ():
            if run["status"] == status.FINISHED_OK:
                return alert._replace(sequel="has since succeeded")
            if run["status"] == status.RUNNING and self._journal.is_alive(run["id"]):
                return alert._replace(sequel=_RESUMED)
        return alert

    def _under(self, profile: str | None) -> Project:
        profile = profile if profile in self._project.config.profiles else None
        return self._project if profile == self._project.profile else Project(self._project.root, profile)

    def _claim(self, row: sqlite3.Row) -> bool:
        with self._journal.transaction() as connection:
            claimed = connection.execute(
                "UPDATE alerts SET tries = tries + 1, due_time = ? WHERE rowid = ? AND tries = ? AND due_time = ?",
                (time.time() + CLAIM_SECONDS, row["rowid"], row["tries"], row["due_time"]),
            )
            return claimed.rowcount == 1

    def _record(self, row: sqlite3.Row, alert: Alert, is_sent: bool, problem: str | None) -> str:
        now, due, outcome = time.time(), None, "was sent" if is_sent else "was given up"
        if not is_sent and now - row["time"] < GIVE_UP_SECONDS:
            due = now + min(max(row["tries"] + 1 - IMMEDIATE_TRIES, 0) * 60, LONGEST_PAUSE_SECONDS)
            outcome = "could not be sent, and will be tried again"
        message = f'The {row["channel"]} alert "{alert.subject(None)}" {outcome}. {problem or ""}'.strip()
        self._journal.write(
            "UPDATE alerts SET due_time = ?, sent_time = ? WHERE rowid = ?",
            due,
            now if is_sent else None,
            row["rowid"],
        )
        self._journal.write(
            "INSERT INTO logs SELECT id, NULL, NULL, ?, ?, ? FROM runs WHERE id = ?",
            *(now, "warn" if problem else "info", storable(message), alert.run_id),
        )
        self._journal.commit(sync=True)
        return message
