"""Keeps the triggers in step with the job files and the pauses, and lets each fire."""

import hashlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta

from jobflow.alerts import Alert, send
from jobflow.model.project import CONFIG_NAME, Project
from jobflow.model.triggers import FileTrigger, Trigger
from jobflow.server.database import ServerDatabase
from jobflow.server.queue import RunQueue
from jobflow.server.scheduler.arrivals import Watch
from jobflow.server.scheduler.catalogue import Catalogue, Scheduled
from jobflow.server.scheduler.deadlines import Deadlines
from jobflow.server.scheduler.deliveries import Deliveries
from jobflow.server.scheduler.firings import Firings
from jobflow.server.scheduler.store import Key, Store
from jobflow.server.scheduler.times import Timer

# Many jobs are looked over less often, so that looking takes at most this share of the time.
SCAN_SHARE = 0.05
MAX_SCAN_PAUSE_SECONDS = 30
REST_AFTER_REFUSAL_SECONDS = 60
# A run that ends just before its deadline is in the journal by then.
DEADLINE_MARGIN = timedelta(seconds=1)

log = logging.getLogger("jobflow.server")


class Scheduler:
    """`refresh`, `tick`, `hand_over` and `send_alerts` may each be slow without holding up the others."""

    def __init__(
        self,
        project: Project,
        database: ServerDatabase,
        queue: RunQueue,
        clock: Callable[[], datetime] | None = None,
    ) -> None:
        self.clock = clock or (lambda: datetime.now(UTC))
        self._seconds = (lambda: clock().timestamp()) if clock else time.monotonic
        self.store = Store(database)
        self.catalogue = Catalogue(project)
        self.firings = Firings(self.store, queue, self.clock)
        self.deliveries = Deliveries(self.store, self.firings)
        self.firings.on_refusal = self._rest
        self.guard = threading.RLock()
        self.jobs: dict[str, Scheduled] = {}
        self._deadlines = Deadlines(project, self.store)
        self._pauses = self.store.pauses()
        self._timers: dict[Key, Timer] = {}
        self._watches: dict[Key, Watch] = {}
        self._scanning = threading.Lock()
        self._next_scan: float | None = None
        self._suspects: set[str] = set()
        self._is_halted = False

    def refresh_if_due(self) -> None:
        if self._next_scan is None or time.monotonic() >= self._next_scan:
            self.refresh()

    def await_first_scan(self) -> None:
        if self._next_scan is None:
            self.refresh()

    def refresh(self) -> None:
        with self._scanning:
            started = time.thread_time()
            jobs = self.catalogue.scan(self.store.known_jobs())
            is_halted = bool(self.catalogue.problems)
            if self._next_scan is None or jobs != self.jobs or is_halted != self._is_halted:
                with self.guard:
                    self._fire_times()
                    with self.store.transaction():
                        self._adopt(jobs, is_halted)
                        self._deadlines.adopt(jobs, self.clock())
                    self.jobs, self._is_halted = jobs, is_halted
            self._report_problems()
            is_first, took = self._next_scan is None, time.thread_time() - started
            self._next_scan = time.monotonic() + (
                0 if is_first else min(took / SCAN_SHARE, MAX_SCAN_PAUSE_SECONDS)
            )

    def _report_problems(self) -> None:
        """Only those of two scans in a row, as one scan may catch a file half saved."""
        found = {name: job.problems for name, job in self.jobs.items() if job.problems}
        found |= {CONFIG_NAME: self.catalogue.problems} if self.catalogue.problems else {}
        now = self.clock().timestamp()
        for name in found.keys() & self._suspects:
            text = "\n".join(("Its triggers do not fire until this is mended.", *found[name]))
            profiles = [each.spec.profile for each in self.jobs.get(name, Scheduled(name)).plan.triggers]
            self.store.note_problem(Key(name), "job", text, now, next(filter(None, profiles), None))
        for row in self.store.problems():
            if row["about"] == "job" and row["job"] not in found:
                self.store.note_problem(Key(row["job"]), "job", None, now)
        self._suspects = set(found)

    def is_paused(self, key: Key) -> bool:
        return any(scope in self._pauses for scope in key.scopes())

    def is_held(self, key: Key) -> bool:
        job = self.jobs.get(key.job)
        return self._is_halted or self.is_paused(key) or bool(job and job.problems)

    def set_pause(self, key: Key, who: str | None) -> None:
        """`who` is None to end it."""
        self.await_first_scan()
        with self.guard:
            self._fire_times()
            with self.store.transaction():
                if who is None:
                    self.store.run("DELETE FROM pauses WHERE job = ? AND name = ?", *key)
                else:
                    values = *key, who, self.clock().timestamp()
                    self.store.run("INSERT OR IGNORE INTO pauses VALUES (?, ?, ?, ?)", *values)
                self._pauses = self.store.pauses()
                self._adopt(self.jobs, self._is_halted)

    def _adopt(self, jobs: dict[str, Scheduled], is_halted: bool) -> None:
        now, timers, watches = self.clock(), {}, {}
        for job, trigger, handled in self._with_state(jobs, now):
            key = Key(job.name, trigger.name)
            if is_halted or job.problems or self.is_paused(key) or not trigger.spec.enabled:
                continue
            if trigger.cron:
                timers[key] = Timer(
                    job, trigger, handled, self._timers[key].since if key in self._timers else now
                )
            elif isinstance(trigger.spec, FileTrigger):
                is_same = key in self._watches and self._watches[key].trigger is trigger
                watches[key] = (
                    self._watches.pop(key)
                    if is_same
                    else Watch(self.catalogue.project, trigger, self._seconds)
                )
        for key, watch in self._watches.items():
            watch.close()
            self.deliveries.troubles.pop(key, None)
        self._timers, self._watches = timers, watches

    def _with_state(
        self, jobs: dict[str, Scheduled], now: datetime
    ) -> Iterator[tuple[Scheduled, Trigger, float]]:
        """Each trigger, and up to when it has been handled: a new, edited or unpaused one starts from now."""
        rows = self.store.run("SELECT * FROM triggers WHERE version IS NOT NULL")
        stored = {Key(row["job"], row["name"]): row for row in rows}
        present = {
            Key(job.name, each.name): (job, each) for job in jobs.values() for each in job.plan.triggers
        }
        gone = [
            key for key in stored if key not in present and not (key.job in jobs and jobs[key.job].problems)
        ]
        for key in gone:
            self.store.run("UPDATE triggers SET version = NULL WHERE job = ? AND name = ?", *key)
            self.store.run("DELETE FROM problems WHERE job = ? AND name = ?", *key)
        for key, (job, trigger) in present.items():
            zone = trigger.cron and str(trigger.cron.zone)
            version = hashlib.sha256(ascii((trigger.spec, zone, self.is_paused(key))).encode()).hexdigest()
            is_same = key in stored and stored[key]["version"] == version
            if not is_same:
                self.store.run(
                    "INSERT OR REPLACE INTO triggers VALUES (?, ?, ?, ?)", *key, version, now.timestamp()
                )
                self.store.run("DELETE FROM problems WHERE job = ? AND name = ?", *key)
            if key not in stored and isinstance(trigger.spec, FileTrigger):
                self.store.inherit_arrivals(key)
            yield job, trigger, stored[key]["handled"] if is_same else now.timestamp()

    def tick(self) -> None:
        with self.guard:
            self._fire_times()
            for key, watch in self._watches.items():
                if look := watch.poll():
                    self.deliveries.receive(self.jobs[key.job], watch, look, self.clock())
            for job in self._deadlines.due(now := self.clock() - DEADLINE_MARGIN):
                triggers = self.jobs[job].plan.triggers
                is_paused = any(self.is_paused(Key(job, each.name)) for each in triggers)
                profile = next(filter(None, (each.spec.profile for each in triggers)), None)
                self._deadlines.judge(job, now, "Its schedule is paused." if is_paused else "", profile)

    def _fire_times(self) -> None:
        now = self.clock()
        if due := [timer for timer in self._timers.values() if timer.due <= now]:
            with self.store.transaction():
                for timer in due:
                    timer.fire(self.store, self.firings, now)
            for timer in due:
                timer.advance(now)

    def hand_over(self) -> None:
        if self._next_scan is not None:
            self.firings.hand_over(self.is_held)

    def _rest(self, key: Key) -> None:
        with self.guard:
            if key in self._watches:
                self._watches[key].rest(REST_AFTER_REFUSAL_SECONDS)

    def send_alerts(self) -> None:
        for id, event, job, cause, profile in self.store.run("SELECT * FROM notices ORDER BY id"):
            alert, project = Alert(event, job, cause), self.catalogue.project
            if profile in project.config.profiles and not self._is_halted:
                project = Project(project.root, profile)
            for line in (f"{alert.subject(None)}. {cause}", *send(project, alert)):
                log.warning("%s", line.replace("\n", " "))
            with self.store.transaction():
                self.store.run("DELETE FROM notices WHERE id = ?", id)

    def tidy(self) -> None:
        with self.store.transaction():
            self.store.prune(self.clock().timestamp())

    def close(self) -> None:
        with self.guard:
            for watch in self._watches.values():
                watch.close()
            self._watches = {}
