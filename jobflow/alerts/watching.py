"""Sees to the alerts of one top-level run, from its start to its end or death."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import TIMEOUT_MAX, Timer

from jobflow.alerts.outbox import sweep
from jobflow.model.alerts import alert_settings
from jobflow.model.project import Project
from jobflow.runtime.observer import LogEntry
from jobflow.runtime.run import Run

# Keeps the timer from firing just before the wall clock has reached the limit.
MARGIN_SECONDS = 0.05


@contextmanager
def watching(run: Run) -> Iterator[None]:
    """The run's end must be committed by the end of the block."""
    project, journal = run.session.project, run.session.journal
    settings = alert_settings(project.config, project.profile)
    limit = settings.warn_after if run.job.spec.warn_after is None else run.job.spec.warn_after

    def report() -> None:
        for problem in sweep(project):
            run.session.observer.logged(run, LogEntry(time.time(), "warn", None, problem))

    with ExitStack() as stack:
        if settings.channels:
            journal.write(
                "INSERT OR REPLACE INTO watched SELECT id, attempt, ?, profile, ? FROM runs WHERE id = ?",
                *(project.scope, time.time() + limit.total_seconds() if limit else None, run.id),
            )
            journal.commit(sync=True)
            try:
                stack.enter_context(_watcher(project))
            except OSError as error:
                run.log("warn", f"If this run dies, only the next will report it: {error.strerror}.")
        stack.callback(report)
        stack.enter_context(_after(0, report))
        if limit:
            stack.enter_context(_after(limit.total_seconds() + MARGIN_SECONDS, report))
        yield


@contextmanager
def _after(seconds: float, work: Callable[[], None]) -> Iterator[None]:
    timer = Timer(min(seconds, TIMEOUT_MAX), work)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


@contextmanager
def _watcher(project: Project) -> Iterator[None]:
    """A shell that waits for a line, and sweeps if this process is gone without having sent one."""
    command = [sys.executable, "-P", "-m", "jobflow.alerts", str(project.root)]
    with subprocess.Popen(
        ["/bin/sh", "-c", 'read line || exec "$@"', "jobflow-watcher", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as shell:
        try:
            yield
        finally:
            shell.communicate(b"\n")
