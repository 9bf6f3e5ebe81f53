"""Child runs in processes of their own, which outlive the run that started them."""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from jobflow.journal.store import Journal

if TYPE_CHECKING:
    from jobflow.runtime.run import Run


def detach(run: "Run") -> None:
    """Hand an opened run to a new process. That inherits the run's lock, so the run never looks dead."""
    assert run.lock
    project, request = run.session.project, run.request
    run.recorder.commit(sync=True)
    run.release_exclusion()
    order = {
        "root": project.root,
        "profile": project.profile,
        "run_id": run.id,
        "descriptor": run.lock.descriptor,
        "given": (dict(request.parameters), dict(request.dictionary)),
        "masker": run.session.masker,
    }
    # Values travel through a pipe, since anyone can read a command line.
    with subprocess.Popen(
        [sys.executable, "-P", "-c", f"import {__name__} as daemons; daemons.main()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[run.lock.descriptor],
        start_new_session=True,
    ) as process:
        os.close(run.lock.descriptor)
        process.communicate(pickle.dumps(order))


def main() -> None:
    order = pickle.load(sys.stdin.buffer)
    # The starter reaps the first process at once; the second belongs to nobody.
    if os.fork():
        os._exit(0)
    os.set_inheritable(order["descriptor"], False)
    from jobflow.runtime.launch import continue_detached

    continue_detached(Path(order.pop("root")), **order)


def request_kill(journal: Journal, run_id: int) -> None:
    """Ask whichever process holds the run to abort it. It looks a few times a second."""
    journal.write("INSERT OR IGNORE INTO kill_requests VALUES (?)", run_id)
    journal.commit()


def daemons_below(journal: Journal, run_id: int) -> list[int]:
    """The live daemons that a run started, at any depth."""
    rows = journal.read(
        "WITH RECURSIVE below(id, root_id) AS (SELECT id, root_id FROM runs WHERE parent_id = ?"
        " UNION ALL SELECT runs.id, runs.root_id FROM runs JOIN below ON parent_id = below.id)"
        " SELECT id FROM below WHERE root_id IS NULL",
        run_id,
    )
    return [row[0] for row in rows if journal.is_alive(row[0])]
