"""A child run as the records `$in.result`, `$in.dictionary` and `$in.tracking`."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

from jobflow import api
from jobflow.api import UNKNOWN, Action, Check, Job, Record, Row, RunResult, Slot, StepFailed, status

RUN_STATUS = Record.of(
    runId="long",
    originalJobURL="string",
    submitTime="date",
    executionGroup="string",
    executionLabel="string",
    errException="string",
    errMessage="string",
    errComponent="string",
    errComponentType="string",
)
_TIMES = {"startTime": "date", "endTime": "date", "executionTime": "long", "result": "string"}


def describe_run(result: RunResult) -> Row:
    """The result fields for a child's run, with what the other records are made from."""
    failure = result.failure
    where = failure.path[0] if failure and failure.path else None
    return {
        "runId": result.run_id,
        "originalJobURL": result.job,
        "status": result.status,
        "submitTime": result.start_time,
        "startTime": result.start_time,
        "endTime": result.end_time,
        "duration": None if result.duration is None else api.milliseconds(result.duration),
        "executionGroup": result.group,
        "executionLabel": result.label,
        "errException": failure and str(failure),
        "errMessage": failure and failure.message,
        "errComponent": where and where.component,
        "errComponentType": where and where.type,
        "dictionary": result.dictionary,
    }


def as_result(result: RunResult) -> Row | StepFailed:
    row = describe_run(result)
    if result.status not in status.FAILURES:
        return row
    message = result.error or f"Run {result.run_id} of {result.job} died."
    return StepFailed(message, result=row, status=result.status, inner=result.failure)


def _port_counts(job: Job, counts: dict[str, int]) -> Row:
    totals: Counter[str] = Counter()
    for edge in job.edges:
        source, target, count = edge.source, edge.target, counts.get(edge.name, 0)
        output, input = (
            source.component.outputs.number(edge.output),
            target.component.inputs.number(edge.input),
        )
        totals[f"outputPort_{edge.output if output is None else output}_{source.id}_totalRecords"] = count
        totals[f"inputPort_{edge.input if input is None else input}_{target.id}_totalRecords"] += count
    return dict(totals)


def _tracking_record(job: Job) -> Record:
    types = {f"graph_{name}": kind for name, kind in (_TIMES | {"graphName": "string"}).items()}
    types |= {f"phase_{number}_{name}": kind for number in job.phases for name, kind in _TIMES.items()}
    types |= {f"component_{id}_{name}": "string" for id in job.nodes for name in ("name", "result")}
    return Record.of(**types, **dict.fromkeys(_port_counts(job, {}), "long"))


def _times(prefix: str, outcome: str | None, start: datetime | None, end: datetime | None) -> Row:
    elapsed = api.milliseconds(end - start) if start and end else None
    values = {"startTime": start, "endTime": end, "executionTime": elapsed, "result": outcome}
    return {f"{prefix}_{name}": value for name, value in values.items()}


def _tracking_row(job: Job, result: RunResult) -> Row:
    row = _times("graph", result.status, result.start_time, result.end_time) | {"graph_graphName": result.job}
    for number, phase in result.tracking.get("phases", {}).items():
        start, end = (phase.get(key) and datetime.fromtimestamp(phase[key], UTC) for key in ("start", "end"))
        row |= _times(f"phase_{number}", phase["status"], start, end)
    for id, state in result.tracking.get("components", {}).items():
        row |= {f"component_{id}_name": id, f"component_{id}_result": state["status"]}
    return row | _port_counts(job, result.tracking.get("edges", {}))


class ReportsOnChild(Action):
    """An action whose mappings can read a child's output entries and tracking."""

    result = RUN_STATUS
    repeatable = True
    # The job that the static `jobURL` names. It gives the records their shapes.
    template: Job | None = None

    def find_template(self, check: Check[Any]) -> Job | None:
        return check.child("jobURL", check.settings.job_url) if check.settings.job_url else None

    def check(self, check: Check[Any]) -> None:
        url, self.template = check.settings.job_url, self.find_template(check)
        self.is_template_broken = bool(url) and not self.template and "jobURL" not in check.unknown
        super().check(check)

    def shape(self, record: Record | None) -> Record:
        return record or (UNKNOWN if self.is_template_broken else Record())

    def details(self, check: Check[Any]) -> list[Slot]:
        job = self.template
        return [
            Slot(self.shape(job.interface.outputs if job else None), "dictionary"),
            Slot(self.shape(_tracking_record(job) if job else None), "tracking"),
        ]

    def detail(self, step: api.Services, name: str, result: Row) -> Row:
        job = self.template
        if job is None or result.get("runId") is None:
            return {}
        if name == "tracking":
            return _tracking_row(job, step.run.children.result(result["runId"]))
        entries = result.get("dictionary") or {}
        if result.get("originalJobURL") == job.name:
            return dict(entries)
        # The mapping picked another job, whose entries may have other types.
        return {
            name: job.interface.read_entry(name, entries[name])
            for name in entries
            if name in job.interface.outputs
        }

    def failure_fields(self, error: Exception, message: str) -> Row:
        return {"errMessage": message, "errException": message}
