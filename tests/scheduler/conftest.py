import time
from datetime import datetime, timedelta

import pytest

from jobflow.model.project import Project
from jobflow.server.context import Server
from jobflow.server.scheduler.overview import Overview
from jobflow.server.scheduler.scheduler import Scheduler
from tests.projects import wait_until


class Rig:
    """A scheduler on a clock that the test moves, with a real queue whose runs start only on request."""

    def __init__(self, project):
        self.project = project
        self.now = datetime.fromisoformat("2024-06-01T00:00:30Z")
        self.server = self.scheduler = None

    def start(self, at=None):
        self.stop()
        self.now = datetime.fromisoformat(at) if at else self.now
        self.server = Server(Project.around(self.project.root))
        self.scheduler = Scheduler(
            self.server.project, self.server.database, self.server.queue, lambda: self.now
        )
        self.step()

    def stop(self):
        if self.server:
            self.scheduler.close()
            self.server.__exit__()
        self.server = None

    def step(self, **later):
        self.now += timedelta(**later)
        self.scheduler.refresh()
        self.scheduler.tick()
        self.scheduler.hand_over()

    def look(self, **later):
        """Let each file trigger have the one look that is then due."""
        self.step(**later)
        wait_until(
            lambda: (
                not any(each._thread and each._thread.is_alive() for each in self.scheduler._watches.values())
            )
        )
        self.step()

    def drain(self):
        """Take out of the queue all that would have run, and give it."""
        found = []
        while entries := self.scheduler.hand_over() or self.server.queue.unfinished():
            found += [each.request["parameters"] | each.request["dictionary"] for each in entries]
            for entry in entries:
                self.server.queue.cancel(entry.id)
        return found

    def run_all(self):
        while self.scheduler.hand_over() or self.server.queue.unfinished():
            self.server.queue.dispatch()
            time.sleep(0.02)

    def rows(self, sql):
        return [tuple(row) for row in self.server.database.read(sql)]

    def states(self):
        return [state for (state,) in self.rows("SELECT state FROM firings ORDER BY id")]

    def alerts(self):
        return self.rows("SELECT event, job, cause FROM notices")

    def jobs(self):
        scheduler = self.scheduler
        return Overview(scheduler.store, self.now, 1, scheduler.deliveries.troubles).whole(
            scheduler.jobs, ()
        )["jobs"]


@pytest.fixture
def rig(project):
    made = Rig(project)
    yield made
    made.stop()
