"""Takes a firing from its trigger to its run.

A firing is stored in the transaction that uses up its time or its file, and reaches the run queue under its
own key. So a crash at any point neither loses nor doubles it.
"""

import json
import sqlite3
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from jobflow.errors import JobflowError
from jobflow.journal.store import JournalError
from jobflow.model.triggers import Trigger
from jobflow.server import entries
from jobflow.server.errors import HttpError, as_problem
from jobflow.server.queue import RunQueue
from jobflow.server.scheduler.catalogue import Scheduled
from jobflow.server.scheduler.store import CANCELLED, QUEUED, REFUSED, SKIPPED, STARTED, WAITING, Key, Store
from jobflow.text import storable

MAX_WAITING = 1000

Values = tuple[Mapping[str, Any], Mapping[str, Any]]


class Firings:
    def __init__(self, store: Store, queue: RunQueue, clock: Callable[[], datetime]) -> None:
        self._store, self._queue, self._clock = store, queue, clock
        self.on_refusal: Callable[[Key], None] = lambda key: None

    def is_busy(self, job: str) -> bool:
        """The stages are asked in the order in which a firing passes them, so that none slips through."""
        waiting = self._store.run("SELECT 1 FROM firings WHERE state = ? AND job = ? LIMIT 1", WAITING, job)
        return bool(waiting) or self._queue.is_busy(job)

    def room(self, key: Key) -> int:
        return MAX_WAITING - self._store.count_waiting(key)

    def add(self, job: Scheduled, trigger: Trigger, values: Values, *, may_skip: bool, **columns: Any) -> int:
        """Call it within a transaction."""
        key, now, overlap = Key(job.name, trigger.name), self._clock().timestamp(), trigger.spec.overlap
        if may_skip and overlap == "skip" and self.is_busy(job.name):
            reason = "The job still had a run waiting or alive."
            return self._store.add_firing(key, now, SKIPPED, reason=reason, **columns)
        if may_skip and self.room(key) <= 0:
            reason = f"{MAX_WAITING:,} earlier firings were still waiting."
            return self._store.add_firing(key, now, SKIPPED, reason=reason, **columns)
        request = {
            "parameters": values[0],
            "dictionary": values[1],
            "profile": trigger.spec.profile,
            "alone": overlap != "allow" or job.is_exclusive,
        }
        return self._store.add_firing(key, now, WAITING, request=json.dumps(request), **columns)

    def hand_over(self, is_held: Callable[[Key], bool]) -> None:
        """Those that run alone go one at a time, so that a pause holds back the rest."""
        sql = "SELECT job, name, min(id) AS first FROM firings WHERE state = ? GROUP BY job, name ORDER BY first"
        for job, name, first in self._store.run(sql, WAITING):
            if not is_held(Key(job, name)):
                self._submit(self._store.run("SELECT * FROM firings WHERE id = ?", first)[0])
        for firing in self._store.run("SELECT * FROM firings WHERE state = ?", QUEUED):
            self._follow(firing)

    def _submit(self, firing: sqlite3.Row) -> None:
        request, job = json.loads(firing["request"]), firing["job"]
        if request["alone"] and self._queue.is_waiting(job):
            return
        try:
            self._queue.submit(job, **request, started_by=f"trigger {firing['name']}", key=firing["key"])
        except JobflowError as error:
            is_full = isinstance(error, HttpError) and error.status == 429
            if not (is_full or isinstance(error, JournalError)):
                self._refuse(firing, as_problem(error), request["profile"])
        else:
            with self._store.transaction():
                self._store.run(
                    "UPDATE firings SET state = ?, request = NULL WHERE id = ?", QUEUED, firing["id"]
                )

    def _follow(self, firing: sqlite3.Row) -> None:
        entry = self._queue.find(firing["key"])
        if entry and entry.refusal:
            # The queue sends the alert for an entry that it has refused.
            self._refuse(firing, entry.refusal, entry.profile, alerts=False)
        elif entry and entry.run_id:
            self._store.note_problem(Key(firing["job"], firing["name"]), "run", None, 0)
            with self._store.transaction():
                self._end(firing, STARTED, run_id=entry.run_id)
        elif entry is None or entry.state == entries.CANCELLED:
            with self._store.transaction():
                self._end(firing, CANCELLED, "It was taken out of the queue.")

    def _refuse(
        self, firing: sqlite3.Row, problem: dict[str, Any], profile: str | None, *, alerts: bool = True
    ) -> None:
        key, reason = (
            Key(firing["job"], firing["name"]),
            f"{problem['message']} {problem['hint'] or ''}".strip(),
        )
        text = f'The trigger "{key.name}" could not start it. {reason}'
        self._store.note_problem(key, "run", text, self._clock().timestamp(), profile, alerts=alerts)
        self.on_refusal(key)
        with self._store.transaction():
            self._end(firing, REFUSED, storable(reason))
            # Its files have not had their run, so they are still to fire.
            for path in json.loads(firing["files"] or "[]"):
                self._store.forget_arrival(key, path)

    def _end(
        self, firing: sqlite3.Row, state: str, reason: str | None = None, run_id: int | None = None
    ) -> None:
        sql = (
            "UPDATE firings SET state = ?, reason = ?, run_id = ?, request = NULL, files = NULL WHERE id = ?"
        )
        self._store.run(sql, state, reason, run_id, firing["id"])
