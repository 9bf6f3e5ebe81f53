"""What a diagram shows: jobs, each perhaps as one run left it."""

import sqlite3
from typing import NamedTuple

from jobflow.ctl.types import Row
from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.journal.codec import Codec, parse_stored
from jobflow.journal.recall import Recall
from jobflow.journal.store import Journal
from jobflow.masking import Masker
from jobflow.model.job import Edge, Job, Node
from jobflow.model.loader import Loader
from jobflow.model.project import Project
from jobflow.runtime.action import Action
from jobflow.runtime.history import open_history

# The components that call a job, each after the position of its own sheet.
Callers = tuple[tuple[int, str], ...]


class Look(NamedTuple):
    """A box is filled, so its text reads the same on a light and on a dark page."""

    fill: str
    line: str


PLAIN = Look("#f6f8fa", "#7d8590")
LOOKS = {
    "ok": Look("#dafbe1", "#2da44e"),
    "failed": Look("#ffebe9", "#e5534b"),
    "running": Look("#ddf4ff", "#218bff"),
    "stopped": Look("#fff8c5", "#bf8700"),
    "idle": Look("#d8dee4", "#7d8590"),
}
TEXT_COLOUR = "#1f2328"
EDGE_COLOUR = "#7d8590"
ERROR_COLOUR = "#e5534b"

_STATES = {
    status.FINISHED_OK: "ok",
    status.ERROR: "failed",
    status.RUNNING: "running",
    status.WAITING: "idle",
}


class Sheet(NamedTuple):
    job: Job
    title: str
    # The run's states and counts, if there is a run.
    tracking: Row | None = None
    is_over: bool = True
    callers: Callers = ()

    def tokens_on(self, edge: Edge) -> int | None:
        return None if self.tracking is None else int(self.tracking.get("edges", {}).get(edge.name, 0))

    def state(self, node: Node) -> str | None:
        """A key of LOOKS. A component that no token reached is idle, however it ended."""
        if self.tracking is None:
            return None
        recorded = self.tracking.get("components", {}).get(node.id, {})
        state = _STATES.get(recorded.get("status", status.WAITING), "stopped")
        if state == "failed" or recorded.get("failed"):
            return "failed"
        if node.incoming and not any(
            self.tokens_on(edge) for edges in node.incoming.values() for edge in edges
        ):
            return "idle"
        return "stopped" if state == "running" and self.is_over else state

    def caption(self, node: Node) -> str:
        """The line below a component's id."""
        state = self.state(node)
        return " · ".join(
            [str(node.type), *([] if node.enabled else ["disabled"]), *([state] if state else [])]
        )


def is_error(edge: Edge) -> bool:
    return edge.output == "error"


def shown_ports(node: Node, side: str) -> list[str]:
    """The connected ports of a side, but for the usual "in" or "out", which needs no label."""
    return [port for port in (node.incoming if side == "in" else node.outgoing) if port != side]


def sheets_of_job(job: Job, *, with_children: bool = False) -> list[Sheet]:
    sheets = [Sheet(job, job.name)]
    positions = {job: 0}
    for index, sheet in enumerate(sheets if with_children else ()):
        for node in sheet.job.nodes.values():
            if node.child and (not isinstance(node.component, Action) or node.component.runs_child):
                at = positions.setdefault(node.child, len(sheets))
                if at == len(sheets):
                    sheets.append(Sheet(node.child, node.child.name))
                sheets[at] = sheets[at]._replace(callers=(*sheets[at].callers, (index, node.id)))
    return sheets


def sheets_of_run(project: Project, run_id: int, *, with_children: bool = False) -> list[Sheet]:
    """The jobs as they were then. Of the runs that one component started, its last failed or else last one."""
    with open_history(project) as history:
        journal = history.journal
        runs: list[tuple[sqlite3.Row, Callers]] = [(Recall(journal, Codec(Masker())).run(run_id), ())]
        sheets: list[Sheet] = []
        for index, (run, callers) in enumerate(runs):
            sheets.append(_sheet(project, journal, run)._replace(callers=callers))
            if with_children:
                children = {row["caller"]: row for row in journal.read(_CHILDREN, run["id"])}
                known = sheets[index].job.nodes
                runs += [(row, ((index, id),)) for id, row in children.items() if id in known]
        return sheets


_CHILDREN = """
    SELECT runs.*, component AS caller FROM runs JOIN steps ON run_id = parent_id AND number = parent_step
    WHERE parent_id = ? ORDER BY runs.status != 'FINISHED_OK', id
"""


def _sheet(project: Project, journal: Journal, run: sqlite3.Row) -> Sheet:
    texts = journal.read("SELECT text FROM definitions WHERE digest = ?", run["definition"])
    job = Loader(project).as_it_was(run["job"], texts[0][0]) if texts else None
    if not (job and job.is_readable):
        raise JobflowError(f"The job that run {run['id']} recorded cannot be read any more.")
    outcome = run["status"]
    if outcome == status.RUNNING and not journal.is_alive(run["root_id"] or run["id"]):
        outcome = status.DEAD
    title = f"{run['job']} · run {run['id']} · {outcome}"
    return Sheet(job, title, parse_stored(run["tracking"] or "{}"), outcome != status.RUNNING)
