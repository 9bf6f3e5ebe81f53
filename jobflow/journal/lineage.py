"""The way up from a run to its callers, and down along its failure."""

from typing import Any

from jobflow.journal.codec import parse_stored
from jobflow.journal.store import Journal

Json = dict[str, Any]

_CALLER = """
    SELECT caller.id, caller.job, component FROM runs AS child JOIN runs AS caller ON caller.id = child.parent_id
    LEFT JOIN steps ON run_id = caller.id AND number = child.parent_step WHERE child.id = ?
"""
_FAILED_CHILDREN = """
    SELECT id, label, failure FROM runs INDEXED BY runs_by_parent
    WHERE parent_id = ? AND job = ? AND failure IS NOT NULL
"""


def callers_of(journal: Journal, run_id: int) -> list[Json]:
    """The runs above one, outermost first, each with the component that called."""
    callers = []
    while rows := journal.read(_CALLER, run_id):
        run_id, job, component = rows[0]
        callers.append({"runId": run_id, "job": job, "component": component})
    return callers[::-1]


def failure_of(journal: Journal, run: Json) -> Json | None:
    """A run's failure. Each frame of its path has its `runId`, unless that cannot be told."""
    rows = journal.read("SELECT failure FROM runs WHERE id = ? AND failure IS NOT NULL", run["runId"])
    if not rows or not run["error"]:
        return None
    failure: Json = parse_stored(rows[0][0])
    path, run_id = [], run["runId"]
    for depth, frame in enumerate(failure["path"]):
        if depth and run_id:
            run_id = _child_with(journal, run_id, failure["path"][depth:], failure["message"])
        path.append(frame | {"runId": run_id})
    return failure | {"path": path}


def _child_with(journal: Journal, run_id: int, path: list[Json], message: str) -> int | None:
    """Siblings may have failed too. The one is known by its message, to which a caller may add its label."""
    likeness = {}
    for id, label, stored in journal.read(_FAILED_CHILDREN, run_id, path[0]["job"]):
        failure = parse_stored(stored)
        if failure["path"] == path and failure["message"] in message:
            named = len(label) if label and label in message else 0
            likeness[id] = (named, len(failure["message"]), id)
    return max(likeness, key=likeness.__getitem__, default=None)
