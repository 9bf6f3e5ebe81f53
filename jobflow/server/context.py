"""What the routes and background tasks of one server share."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Self

from jobflow.errors import JobflowError
from jobflow.journal.locks import Lock, holder_of
from jobflow.journal.store import Journal
from jobflow.masking import mask_urls
from jobflow.model.project import Project
from jobflow.server.accounts import Accounts
from jobflow.server.audit import Audit
from jobflow.server.database import ServerDatabase, database_path
from jobflow.server.job_files import JobFiles
from jobflow.server.queue import RunQueue
from jobflow.server.scheduler.scheduler import Scheduler
from jobflow.server.scheduler.webhooks import Webhooks
from jobflow.server.throttle import Throttle

STOP_SECONDS = 5

log = logging.getLogger("jobflow.server")


class Server:
    def __init__(self, project: Project, max_runs: int | None = None) -> None:
        # As it was at the start. `current_project` sees later edits of jobflow.toml.
        self.project = project
        with ExitStack() as cleanup:
            self.database = cleanup.enter_context(ServerDatabase(database_path(project)))
            self.lock = self._take_lock()
            cleanup.callback(self.lock.release)
            self.journal = cleanup.enter_context(Journal(project.home))
            self._cleanup = cleanup.pop_all()
        self.accounts = Accounts(self.database)
        self.audit = Audit(self.database)
        self.throttle = Throttle()
        self.files = JobFiles(project, self.database.read("SELECT value FROM salt")[0][0])
        self.queue = RunQueue(project, self.database, max_runs or project.server.max_runs)
        self.scheduler = Scheduler(project, self.database, self.queue)
        self._cleanup.callback(self.scheduler.close)
        self.webhooks = Webhooks(self.scheduler, self.accounts)
        # The digests of one-time links that have yet to be used.
        self.links: set[bytes] = set()
        self.stopping = threading.Event()
        self._tasks: list[threading.Thread] = []

    def _take_lock(self) -> Lock:
        path = self.database.lock_path("process")
        if lock := Lock.take(path):
            return lock
        where = holder_of(path) or "just starting"
        raise JobflowError(f"{self.project.root} already has a server ({where}).", "Use that, or stop it.")

    def current_project(self, profile: str | None = None) -> Project:
        return Project(self.project.root, profile)

    def every(self, seconds: float, task: Callable[[], object]) -> None:
        """Call `task` in a thread of its own, now and after each pause, until the server stops."""

        def repeat() -> None:
            last_failure = None
            while not self.stopping.is_set():
                try:
                    task()
                    last_failure = None
                except Exception as error:
                    if str(error) != last_failure:
                        is_surprise = not isinstance(error, JobflowError)
                        log.error("A background task failed: %s", mask_urls(str(error)), exc_info=is_surprise)
                    last_failure = str(error)
                self.stopping.wait(seconds)

        self._tasks.append(thread := threading.Thread(target=repeat, daemon=True))
        thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stopping.set()
        for thread in self._tasks:
            thread.join(STOP_SECONDS)
        self._cleanup.close()
