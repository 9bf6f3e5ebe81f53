"""The durable queue of runs.

An entry's process holds the entry's lock for its whole life, and marks the entry STARTED before the run's
first step. So an entry whose lock is free is safe to launch exactly when it is not yet STARTED.
"""

import json
import math
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.journal.history import TOP_LEVEL, RunFilter
from jobflow.journal.locks import Lock, holder_of
from jobflow.journal.pruning import Policy, prune
from jobflow.journal.store import Journal, JournalError
from jobflow.model.project import Project
from jobflow.model.values import to_json
from jobflow.runtime.history import open_history
from jobflow.runtime.resume import ResumeRequest
from jobflow.server import entries
from jobflow.server.checks import check_resume, check_start
from jobflow.server.database import ServerDatabase
from jobflow.server.entries import Entry
from jobflow.server.errors import HttpError

MAX_WAITING = 10_000
# Each of these is a process.
MAX_WAITING_WITH_SECRETS = 32
MAX_LAUNCHES = 3
KEPT_SECONDS = 90 * 86_400
POLL_SECONDS = 0.02


class RunQueue:
    def __init__(self, project: Project, database: ServerDatabase, max_runs: int) -> None:
        self.max_runs = max_runs
        self._project = project
        self._database = database
        self._guard = threading.RLock()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._launches: Counter[int] = Counter()

    def submit(
        self,
        job: str,
        parameters: Mapping[str, Any],
        dictionary: Mapping[str, Any],
        profile: str | None,
        started_by: str,
        key: str | None = None,
        *,
        alone: bool = False,
    ) -> Entry:
        """Check a run and queue it, or raise JobflowError. A `key` seen before gives its first entry.

        `job` is a path from the project's root. With `alone` it waits while the job has another run.
        """
        if earlier := self.find(key):
            return earlier
        name, is_secret = check_start(Project(self._project.root, profile), job, parameters, dictionary)
        columns = {"key": key, "job": name, "profile": profile, "started_by": started_by, "alone": alone}
        return self._add(columns, {"parameters": dict(parameters), "dictionary": dict(dictionary)}, is_secret)

    def submit_resume(self, request: ResumeRequest, profile: str | None, started_by: str) -> Entry:
        name, is_secret = check_resume(Project(self._project.root, profile), request)
        values = {
            field: value for field, value in request._asdict().items() if field not in ("run_id", "ask")
        }
        columns = {"job": name, "profile": profile, "started_by": started_by, "resumes": request.run_id}
        with self._guard:
            if any(each.resumes == request.run_id for each in self._select(*entries.PENDING)):
                raise HttpError(409, f"A resume of run {request.run_id} is already in the queue.")
            return self._add(columns | {"alone": False}, values, is_secret)

    def _add(self, columns: dict[str, Any], request: dict[str, Any], is_secret: bool) -> Entry:
        request = to_json(request)
        with self._guard:
            if earlier := self.find(columns.get("key")):
                return earlier
            self._require_room(is_secret)
            stored = None if is_secret else json.dumps(request)
            columns = columns | {"request": stored, "state": entries.WAITING, "submit_time": time.time()}
            sql = f"INSERT INTO queue ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
            with self._database.transaction(sync=True) as connection:
                id = connection.execute(sql, list(columns.values())).lastrowid or 0
            if is_secret:
                self._launch(id, request)
        return self.entry(id)

    def _require_room(self, is_secret: bool) -> None:
        sql = "SELECT count(*), count(*) - count(request) FROM queue WHERE state = ?"
        waiting, with_secrets = self._database.read(sql, entries.WAITING)[0]
        if waiting >= MAX_WAITING or (is_secret and with_secrets >= MAX_WAITING_WITH_SECRETS):
            message = (
                f"At most {MAX_WAITING:,} runs may wait, and {MAX_WAITING_WITH_SECRETS} with secure values."
            )
            raise HttpError(429, message, "Cancel some, or raise --max-runs.")

    def entry(self, id: int) -> Entry:
        return entries.read_entry(self._database, id)

    def find(self, key: str | None) -> Entry | None:
        return next(map(Entry.of, self._database.read("SELECT * FROM queue WHERE key = ?", key)), None)

    def _select(self, *states: str) -> list[Entry]:
        sql = f"SELECT * FROM queue WHERE state IN ({', '.join('?' * len(states))}) ORDER BY id"
        return [Entry.of(row) for row in self._database.read(sql, *states)]

    def unfinished(self) -> list[Entry]:
        return self._select(*entries.PENDING, entries.STARTED)

    def unreported_refusals(self) -> list[Entry]:
        sql = "SELECT * FROM queue WHERE state = ? AND NOT reported"
        return [Entry.of(row) for row in self._database.read(sql, entries.REFUSED)]

    def mark_reported(self, id: int) -> None:
        self._database.change("UPDATE queue SET reported = 1 WHERE id = ?", id)

    def is_waiting(self, job: str) -> bool:
        sql = "SELECT 1 FROM queue WHERE state IN (?, ?) AND job = ? LIMIT 1"
        return bool(self._database.read(sql, *entries.PENDING, job))

    def is_alive(self, job: str) -> bool:
        """Whether the job has a live top-level run, wherever that was started."""
        with open_history(self._project) as history:
            return any(history.runs(RunFilter(self._project.scope, job, (status.RUNNING,))))

    def is_busy(self, job: str) -> bool:
        # In this order, since a run is in the journal before its entry stops waiting.
        return self.is_waiting(job) or self.is_alive(job)

    def cancel(self, id: int) -> Entry:
        sql = "UPDATE queue SET state = ?, request = NULL WHERE id = ? AND state = ?"
        if not self._database.change(sql, entries.CANCELLED, id, entries.WAITING):
            message = f"Queue entry {id} is not waiting: it is {self.entry(id).state}."
            raise HttpError(409, message, "A run that has started can be killed.")
        return self.entry(id)

    def await_start(self, id: int, seconds: float) -> Entry:
        """The entry once it has its run or its refusal. One that must wait its turn is given at once."""
        # The entry is stored and will run, so the caller must not hear of a failure. The next dispatch logs it.
        with suppress(JournalError, OSError):
            self.dispatch()
        deadline = time.monotonic() + seconds
        while (entry := self.entry(id)).state == entries.STARTING and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        return entry

    def dispatch(self) -> None:
        """Free the places of runs that have ended, and give them to the entries that have waited longest."""
        with self._guard:
            self._processes = [each for each in self._processes if each.poll() is None]
            for entry in self._select(entries.STARTING, entries.STARTED):
                self._tend(entry.id)
            placed = [each.job for each in self._select(entries.STARTING, entries.STARTED)]
            if len(placed) < self.max_runs:
                self._admit(placed)

    def _admit(self, placed: list[str]) -> None:
        busy = set(placed)
        sql = "SELECT id, job, alone FROM queue WHERE state = ? ORDER BY id"
        for id, job, alone in self._database.read(sql, entries.WAITING):
            if len(placed) >= self.max_runs:
                return
            if not (alone and (job in busy or self.is_alive(job))):
                self._move(id, entries.WAITING, entries.STARTING)
                self._tend(id)
                placed.append(job)
            busy.add(job)

    def _move(self, id: int, before: str, after: str) -> None:
        self._database.change("UPDATE queue SET state = ? WHERE id = ? AND state = ?", after, id, before)

    def _tend(self, id: int) -> None:
        path = self._database.lock_path(str(id))
        if holder_of(path) is not None:
            return
        # Read only now: with the lock free, no process can change it.
        entry = self.entry(id)
        if entry.state == entries.STARTING and not entry.resumes and path.exists():
            self._remove_unclaimed_runs(entry)
        if entry.state != entries.STARTING:
            self._move(id, entries.STARTED, entries.ENDED)
            del self._launches[id]
            path.unlink(missing_ok=True)
        elif entry.request is None:
            message = "The process that held this run's secure values ended before the run could start."
            entries.refuse(self._database, id, JobflowError(message, "Start it again."))
        elif self._launches[id] >= MAX_LAUNCHES:
            message = f"The run's process ended {MAX_LAUNCHES} times before the run could start."
            entries.refuse(
                self._database, id, JobflowError(message, "On the server, `jobflow run` shows why.")
            )
        else:
            self._launch(id, entry.request)

    def _remove_unclaimed_runs(self, entry: Entry) -> None:
        """A process that died between entering its run and marking the entry left a run that did nothing."""
        sql = (
            f"SELECT id, start_time FROM runs WHERE {TOP_LEVEL} AND job = ? AND status = ? AND started_by = ?"
            " AND start_time >= ? AND NOT EXISTS (SELECT 1 FROM steps WHERE run_id = id)"
        )
        with Journal(self._project.home) as journal:
            for id, start in journal.read(
                sql, entry.job, status.RUNNING, entry.started_by, entry.submit_time
            ):
                if not (
                    journal.is_alive(id) or self._database.read("SELECT 1 FROM queue WHERE run_id = ?", id)
                ):
                    only = RunFilter(self._project.scope, entry.job, (status.DEAD,), since=start)
                    prune(journal, Policy(only, before=math.nextafter(start, math.inf)))

    def _launch(self, id: int, request: dict[str, Any]) -> None:
        lock = Lock.take(self._database.lock_path(str(id)))
        assert lock
        try:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", "from jobflow.server.runner import main; main()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock.descriptor],
                start_new_session=True,
            )
            # It is only for people, and a full disk must not make every try start another process.
            with suppress(OSError):
                lock.sign(str(process.pid))
        finally:
            os.close(lock.descriptor)
        self._launches[id] += 1
        self._processes.append(process)
        order = {"id": id, "lock": lock.descriptor, "database": str(self._database.path), "request": request}
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin as pipe:
            pipe.write(json.dumps(order | {"root": str(self._project.root)}).encode())

    def tidy(self) -> None:
        """Forget old entries, and the locks of those that never ran."""
        with self._guard:
            sql = "DELETE FROM queue WHERE state IN (?, ?, ?) AND submit_time < ?"
            self._database.change(
                sql, entries.ENDED, entries.REFUSED, entries.CANCELLED, time.time() - KEPT_SECONDS
            )
            pattern = self._database.lock_path("*")
            for path in pattern.parent.glob(pattern.name):
                if path.name.removeprefix(pattern.name[:-1]).isdigit() and holder_of(path) is None:
                    path.unlink(missing_ok=True)
