"""A project's history: opening it, applying its retention, and stopping the runs in it."""

import os
import signal
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.journal.codec import decode_masked
from jobflow.journal.history import History, Json, RunFilter
from jobflow.journal.pruning import Policy, prune
from jobflow.journal.store import Journal, JournalBusy
from jobflow.model.project import Project
from jobflow.runtime.daemons import request_kill
from jobflow.runtime.results import RunResult

# A long backlog is spread over several runs, so that none is held up for long.
MAX_PRUNED_AFTER_A_RUN = 1000
POLL_SECONDS = 0.02
SIGKILL_SECONDS = 10
SHORTEST_PATIENCE_SECONDS = 1


def _summarize(row: sqlite3.Row, is_alive: bool) -> Json:
    return RunResult.from_journal(row, decode_masked(row["outputs"]), is_alive=is_alive).to_json()


@contextmanager
def open_history(project: Project) -> Iterator[History]:
    """Never creates a journal: ask `Journal.exists` first where having none is no error."""
    if not Journal.exists(project.home):
        raise JobflowError(f"There are no runs in {project.home}.", "Run this inside the job's project.")
    with Journal(project.home) as journal:
        yield History(journal, _summarize)


def apply_retention(project: Project, journal: Journal, started: float) -> None:
    """For the end of a run that began at `started`, and that stays however short the retention is."""
    if retention := project.config.retention:
        before = min(started, time.time() - retention.total_seconds())
        prune(journal, Policy(RunFilter(project.scope), before), limit=MAX_PRUNED_AFTER_A_RUN)


def _comes_true(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True


def kill_run(history: History, run_id: int, seconds: float, *, force: bool = False) -> Json:
    """Ask a run to stop, wait for that, and give the run. If it is still RUNNING, it did not respond."""
    journal, run = history.journal, history.run(run_id)

    def has_ended() -> bool:
        if run["rootRunId"] == run_id:
            return not journal.is_alive(run_id)
        return bool(history.run(run_id)["status"] != status.RUNNING)

    if run["status"] == status.RUNNING:
        deadline = time.monotonic() + seconds
        journal.patience = max(seconds, SHORTEST_PATIENCE_SECONDS)
        try:
            request_kill(journal, run_id)
        except JournalBusy:
            if not force:
                raise
            # The run itself may be what is frozen in the middle of a commit.
            journal.forget_waiting()
        if not _comes_true(has_ended, deadline - time.monotonic()) and force:
            _kill_process(journal, history.run(run["rootRunId"]))
            _comes_true(has_ended, SIGKILL_SECONDS)
    return history.run(run_id)


def _kill_process(journal: Journal, root: Json) -> None:
    pid, run_id = root["pid"], root["runId"]
    if not journal.is_alive(run_id):
        return
    try:
        if _has_open(pid, journal.lock_path(run_id)):
            os.kill(pid, signal.SIGKILL)
        elif journal.is_alive(run_id):
            raise JobflowError(
                f"Process {pid} does not hold the lock of run {run_id}, so it was not killed.",
                "The run may be in another container, or a resume may be starting.",
            )
    except ProcessLookupError:
        pass
    except PermissionError:
        raise JobflowError(f"Process {pid} of run {run_id} belongs to another user.") from None


def _has_open(pid: int, path: Path) -> bool:
    """A recorded pid may be another program's by now. Only Linux can tell."""
    if not os.path.isdir("/proc/self/fd"):
        return True
    with suppress(FileNotFoundError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                if descriptor.samefile(path):
                    return True
    return False
