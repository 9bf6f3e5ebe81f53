"""Reading runs, wherever they were started."""

import json
from collections.abc import Iterator
from datetime import date, datetime, time, tzinfo
from functools import reduce
from itertools import islice
from operator import getitem
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query

from jobflow.catalogue import family_of
from jobflow.journal.history import History, RunFilter
from jobflow.journal.lineage import callers_of, failure_of
from jobflow.model.job import Job
from jobflow.model.loader import Loader
from jobflow.runtime.action import Action
from jobflow.runtime.history import open_history
from jobflow.server.access import TheServer
from jobflow.server.checks import loading
from jobflow.server.design.report import report_of
from jobflow.server.errors import HttpError, reworded
from jobflow.server.models import LAST_ID, Cursor, Id, Json, Limit, Page, page, sendable
from jobflow.server.redaction import Redaction
from jobflow.server.routes import run_models as models

MAX_STEP_LOGS = 1000
# The later one, where the clock goes back at midnight.
_END_OF_DAY = time.max.replace(fold=1)

router = APIRouter(prefix="/api/runs", tags=["runs"])


def _history(server: TheServer) -> Iterator[History]:
    with open_history(server.project) as history:
        yield history


TheHistory = Annotated[History, Depends(_history)]


def _run(run_id: Id, server: TheServer, history: TheHistory) -> Json:
    sql = "SELECT 1 FROM runs WHERE id = ? AND coalesce(project, '') = ?"
    if not history.journal.read(sql, run_id, server.project.scope):
        raise HttpError(404, f"There is no run {run_id}.", "It may have been pruned.")
    return history.run(run_id)


TheRun = Annotated[Json, Depends(_run)]


def _moment(text: str | None, zone: tzinfo, time_of_a_date: time) -> float | None:
    if not text:
        return None
    try:
        if len(text) <= len("2024-06-01"):
            moment = datetime.combine(date.fromisoformat(text), time_of_a_date)
        else:
            moment = datetime.fromisoformat(text)
    except ValueError:
        raise HttpError(
            422, f'"{text}" is not a date.', "Write 2024-06-01 or 2024-06-01T05:30:00Z."
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()


def _filter(
    server: TheServer,
    job: str | None = None,
    status: Annotated[list[models.RunStatus] | None, Query()] = None,
    since: Annotated[
        str | None, Query(description="A date or time, by default in the project's zone.")
    ] = None,
    until: Annotated[str | None, Query(description="A date includes its whole day.")] = None,
) -> RunFilter:
    zone, statuses = server.project.zone, tuple(set(status or ()))
    return RunFilter(
        server.project.scope,
        job or None,
        statuses,
        _moment(since, zone, time.min),
        _moment(until, zone, _END_OF_DAY),
    )


Wanted = Annotated[RunFilter, Depends(_filter)]


def _joined(history: History, items: list[Json], key: str, columns: str) -> list[Json]:
    """Each item with some columns of the run that its `key` names."""
    sql = f"SELECT id, {columns} FROM runs WHERE id IN (SELECT value FROM json_each(?))"
    rows = history.journal.read(sql, json.dumps([item[key] for item in items]))
    by_id = {row["id"]: dict(row) for row in rows}
    return [by_id.get(item[key], {}) | item for item in items]


def _labelled(history: History, steps: list[Json]) -> list[Json]:
    return _joined(history, steps, "childRunId", "label AS childLabel")


@router.get("", response_model=Page[models.ListedRun])
def list_runs(history: TheHistory, wanted: Wanted, before: Cursor = LAST_ID, limit: Limit = 50) -> Any:
    """Top-level runs, newest first."""
    found = page(history.runs(wanted, before), limit, "runId")
    columns = "started_by AS startedBy, json_extract(failure, '$.message') AS cause"
    return found | {"items": _joined(history, found["items"], "runId", columns)}


@router.get("/jobs")
def list_jobs_with_runs(server: TheServer, history: TheHistory) -> list[str]:
    """The jobs that have top-level runs, deleted ones included."""
    return sorted(history.jobs(server.project.scope))


@router.get("/durations", response_model=Page[models.RunTime])
def list_durations(history: TheHistory, wanted: Wanted, before: Cursor = LAST_ID, limit: Limit = 200) -> Any:
    """How long runs took, newest first. Give `job`."""
    return page(history.runs(wanted, before), limit, "runId")


@router.get("/{run_id}", response_model=models.RunDetails)
def get_run(run: TheRun, history: TheHistory) -> Any:
    """Any run, a child too. While it is alive, `tracking` is renewed five times a second."""
    if (failure := failure_of(history.journal, run)) and failure["hint"]:
        failure["hint"] = reworded(failure["hint"])
    (run,) = _joined(history, [run], "runId", "resume_time AS resumeTime")
    return sendable(run | {"callers": callers_of(history.journal, run["runId"]), "failure": failure})


def _drawn_components(job: Job, redaction: Redaction) -> list[Json]:
    report = report_of(job)
    return [
        {
            "id": id,
            "type": str(node.type),
            "family": family_of(type(node.component)),
            "description": redaction.mask(node.description),
            "phase": node.phase,
            "disabled": not node.enabled,
            "action": isinstance(node.component, Action),
            "opens": bool(node.child or getattr(node.component, "runs_child", False)),
            "inputs": report.components[id].inputs,
            "outputs": report.components[id].outputs,
            "position": report.positions[id],
        }
        for id, node in job.nodes.items()
    ]


@router.get("/{run_id}/definition", response_model=models.Definition)
def get_definition(run: TheRun, server: TheServer, history: TheHistory) -> Any:
    project, text = server.current_project(), history.definition(run["runId"]) or ""
    with loading:
        job = Loader(project).as_it_was(run["job"], text)
    redaction = Redaction(project, text)
    text, components = redaction.text(), _drawn_components(job, redaction)
    if job.base:
        inner = reduce(getitem, job.base, json.loads(text))
        text = json.dumps({"kind": job.kind} | inner, indent=2, ensure_ascii=False)
    edges = [
        {"name": e.name, "source": e.source.id, "output": e.output, "target": e.target.id, "input": e.input}
        for e in job.edges
    ]
    return {"job": run["job"], "text": text, "components": components, "edges": edges}


@router.get("/{run_id}/steps", response_model=Page[models.ListedStep])
def list_steps(
    run: TheRun,
    history: TheHistory,
    component: str | None = None,
    notable: Annotated[bool, Query(description="Only those that failed, warned, retried or go on.")] = False,
    superseded: Annotated[bool, Query(description="Also those that a resume has run again.")] = True,
    after: Cursor = 0,
    limit: Limit = 100,
) -> Any:
    """Steps as they began. In a graph, each phase is one step."""
    steps = history.steps(run, notable_only=notable, after=after, component=component)
    found = page((each for each in steps if superseded or not each["superseded"]), limit, "step")
    return found | {"items": _labelled(history, found["items"])}


@router.get("/{run_id}/steps/{step}", response_model=models.StepDetails)
def get_step(run: TheRun, step: Id, history: TheHistory) -> Any:
    found = next(history.steps(run, detailed=True, after=step - 1), None)
    if found is None or found["step"] != step:
        raise HttpError(404, f"Run {run['runId']} has no step {step}.")
    logs = list(islice(history.logs(run["runId"], step=step), MAX_STEP_LOGS))
    return sendable(found | {"logs": logs, "children": history.child_finder(run)(found)})


@router.get("/{run_id}/tokens", response_model=Page[models.EdgeToken])
def list_edge_tokens(
    run: TheRun,
    history: TheHistory,
    edge: Annotated[str, Query(description="As in `tracking`, such as `list:out>copy:in`.")],
    after: Annotated[int, Query(ge=-1)] = -1,
    limit: Limit = 100,
) -> Any:
    """The first 1,000 tokens on an edge of a jobflow are recorded."""
    tokens = history.tokens(run["runId"], edge)
    return page((each for each in tokens if each["position"] > after), limit, "position")


@router.get("/{run_id}/logs", response_model=Page[models.LogEntry])
def list_logs(
    run: TheRun,
    history: TheHistory,
    step: Annotated[int | None, Query(ge=1, le=LAST_ID)] = None,
    component: str | None = None,
    after: Cursor = 0,
    limit: Limit = 500,
    last: Annotated[bool, Query(description="Give the last entries instead of the first.")] = False,
) -> Any:
    """To follow a live run, pass the id of the last entry seen as `after`."""
    if last:
        after = max(after, history.log_before_last(run["runId"], limit, step=step, component=component))
    return page(history.logs(run["runId"], after, step=step, component=component), limit, "id")


@router.get("/{run_id}/children", response_model=Page[models.Run])
def list_children(run: TheRun, history: TheHistory, after: Cursor = 0, limit: Limit = 100) -> Any:
    return page(history.children(run["runId"], after), limit, "runId")


def _spans(history: History, run: Json, depth: int, deepest: int) -> Iterator[Json]:
    children = history.child_finder(run)
    for step in history.steps(run):
        yield step | {"runId": run["runId"], "job": run["job"], "depth": depth}
        for child in children(step) if depth < deepest else ():
            yield from _spans(history, child, depth + 1, deepest)


@router.get("/{run_id}/timeline", response_model=models.Timeline)
def get_timeline(
    run: TheRun,
    history: TheHistory,
    depth: Annotated[int, Query(ge=0, description="How many levels of child runs to take in.")] = 3,
    limit: Annotated[int, Query(ge=1, le=5000)] = 500,
) -> Any:
    spans = list(islice(_spans(history, run, 0, depth), limit + 1))
    return sendable(run | {"spans": _labelled(history, spans[:limit]), "truncated": len(spans) > limit})
