"""What the scheduler must still know after a restart."""

import json
import sqlite3
import uuid
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from jobflow.server.database import ServerDatabase
from jobflow.text import storable

# Under a day, so that a nightly job is reported each night.
REMINDER_SECONDS = 20 * 3600
KEPT_FIRINGS = 1000
KEPT_KEY_SECONDS = 7 * 86_400

# A firing waits here, then in the run queue, and then its run has started.
WAITING, QUEUED, STARTED = "waiting", "queued", "started"
REFUSED, SKIPPED, MISSED, CANCELLED = "refused", "skipped", "missed", "cancelled"


class Key(NamedTuple):
    """A trigger; or, for a pause, a job or everything."""

    job: str = ""
    name: str = ""

    def scopes(self) -> tuple["Key", ...]:
        return self, Key(self.job), Key()


class Store:
    """Write only within `transaction`."""

    def __init__(self, database: ServerDatabase) -> None:
        self._database = database
        self.run = database.read

    def transaction(self) -> AbstractContextManager[object]:
        return self._database.transaction(sync=True)

    def pauses(self) -> dict[Key, sqlite3.Row]:
        return {Key(row["job"], row["name"]): row for row in self.run("SELECT * FROM pauses")}

    def known_jobs(self) -> set[str]:
        sql = "SELECT job FROM triggers WHERE version IS NOT NULL UNION SELECT job FROM deadlines"
        return {row[0] for row in self.run(sql)}

    def add_firing(self, trigger: Key, time: float, state: str, **columns: Any) -> int:
        columns = {"key": uuid.uuid4().hex, **trigger._asdict(), "time": time, "state": state, **columns}
        values = [storable(each) if isinstance(each, str) else each for each in columns.values()]
        sql = f"INSERT INTO firings ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) RETURNING id"
        return int(self.run(sql, *values)[0][0])

    def count_waiting(self, trigger: Key) -> int:
        sql = "SELECT count(*) FROM firings WHERE state = 'waiting' AND job = ? AND name = ?"
        return int(self.run(sql, *trigger)[0][0])

    def firings(self, trigger: Key, limit: int) -> list[sqlite3.Row]:
        return self.run(
            "SELECT * FROM firings WHERE job = ? AND name = ? ORDER BY id DESC LIMIT ?", *trigger, limit
        )

    def arrivals(self, trigger: Key) -> dict[str, str]:
        rows = self.run("SELECT path, stamp FROM arrivals WHERE job = ? AND name = ?", *trigger)
        return {json.loads(path): stamp for path, stamp in rows}

    def note_arrival(self, trigger: Key, path: str, stamp: str) -> None:
        self.run("INSERT OR REPLACE INTO arrivals VALUES (?, ?, ?, ?)", *trigger, json.dumps(path), stamp)

    def forget_arrival(self, trigger: Key, path: str) -> None:
        self.run("DELETE FROM arrivals WHERE job = ? AND name = ? AND path = ?", *trigger, json.dumps(path))

    def inherit_arrivals(self, trigger: Key) -> None:
        """A renamed trigger, or one with a new pattern, must not fire again for the files that its job has had."""
        self.run(
            "INSERT OR IGNORE INTO arrivals SELECT job, ?2, path, stamp FROM arrivals WHERE job = ?1"
            " AND name IN (SELECT name FROM triggers WHERE job = ?1 AND version IS NULL)",
            *trigger,
        )

    def notify(self, event: str, job: str, cause: str, profile: str | None = None) -> None:
        self.run("INSERT INTO notices VALUES (NULL, ?, ?, ?, ?)", event, job, storable(cause), profile)

    def problems(self) -> list[sqlite3.Row]:
        return self.run("SELECT * FROM problems")

    def note_problem(
        self,
        key: Key,
        about: str,
        text: str | None,
        now: float,
        profile: str | None = None,
        *,
        alerts: bool = True,
    ) -> None:
        """Alerts when a problem begins, and about daily while it lasts. None says that it is over."""
        where = "FROM problems WHERE job = ? AND name = ? AND about = ?"
        row = next(iter(self.run(f"SELECT * {where}", *key, about)), None)
        is_news = not row or now >= row["alert_time"] + REMINDER_SECONDS
        if text is None and row:
            with self.transaction():
                self.run(f"DELETE {where}", *key, about)
        elif text is not None and (is_news or (row and row["text"] != storable(text))):
            with self.transaction():
                if is_news and alerts:
                    self.notify("refused", key.job, text, profile)
                values = *key, about, storable(text), row["alert_time"] if row and not is_news else now
                self.run("INSERT OR REPLACE INTO problems VALUES (?, ?, ?, ?, ?)", *values)

    def prune(self, now: float) -> None:
        self.run(
            """DELETE FROM firings WHERE state NOT IN ('waiting', 'queued') AND (digest IS NULL OR time < ?) AND id IN (
                SELECT id FROM (
                    SELECT id, row_number() OVER (PARTITION BY job, name ORDER BY id DESC) AS place FROM firings
                ) WHERE place > ?)""",
            *(now - KEPT_KEY_SECONDS, KEPT_FIRINGS),
        )
