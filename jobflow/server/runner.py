"""The process of one queue entry. It inherits the entry's lock, and needs no server from then on."""

import json
import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jobflow.errors import JobflowError
from jobflow.model.project import Project
from jobflow.runtime.observer import Observer
from jobflow.server import entries
from jobflow.server.database import ServerDatabase
from jobflow.server.entries import Entry

if TYPE_CHECKING:
    from jobflow.runtime.run import Run

POLL_SECONDS = 0.2


class _Claim(Observer):
    def __init__(self, database: ServerDatabase, id: int) -> None:
        self._database = database
        self._id = id
        self._is_made = False

    def run_started(self, run: "Run") -> None:
        if not self._is_made:
            self._is_made = True
            run.session.journal.flush(sync=True)
            sql = "UPDATE queue SET state = ?, run_id = ?, request = NULL WHERE id = ?"
            self._database.change(sql, entries.STARTED, run.id, self._id)


def _run(root: Path, entry: Entry, request: dict[str, Any], claim: _Claim) -> None:
    from jobflow.model.loader import Loader
    from jobflow.runtime.launch import Options, run_request
    from jobflow.runtime.resume import ResumeRequest, resume
    from jobflow.runtime.run import RunRequest

    project = Project(root, entry.profile)
    options = Options(claim, handles_signals=True, started_by=entry.started_by)
    if entry.resumes:
        resume(project, ResumeRequest(entry.resumes, **request), options)
    else:
        loader = Loader(project)
        job = loader.load(project.resolve(entry.job), request["parameters"])
        run_request(loader, RunRequest(job, **request, started_by=entry.started_by), options)


def main() -> None:
    order = json.load(sys.stdin)
    id, lock = order["id"], order["lock"]
    os.set_inheritable(lock, False)
    with ServerDatabase(Path(order["database"])) as database:
        # One that carries a secret is launched at once, and keeps it in memory until its turn.
        while (entry := entries.read_entry(database, id)).state == entries.WAITING and os.fstat(
            lock
        ).st_nlink:
            time.sleep(POLL_SECONDS)
        if entry.state == entries.STARTING:
            try:
                _run(Path(order["root"]), entry, order["request"], _Claim(database, id))
            except Exception as error:
                surprise = JobflowError(f"The run could not start: {type(error).__name__}.")
                entries.refuse(database, id, error if isinstance(error, JobflowError) else surprise)
