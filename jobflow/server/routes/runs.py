"""Starting, resuming and killing runs, and the queue in which they wait."""

from typing import Any, Literal

from fastapi import APIRouter, Depends, Response
from pydantic import Field

from jobflow.journal import status
from jobflow.runtime.daemons import daemons_below
from jobflow.runtime.history import kill_run
from jobflow.runtime.replay import Verdict
from jobflow.runtime.resume import InDoubt, ResumeRequest, preview
from jobflow.server import entries
from jobflow.server.access import Operator, TheServer, require
from jobflow.server.accounts import Caller
from jobflow.server.checks import inspect_job
from jobflow.server.context import Server
from jobflow.server.edits import edits_since
from jobflow.server.entries import Entry
from jobflow.server.errors import HttpError, as_problem
from jobflow.server.limits import check_operator_values, require_job_folder
from jobflow.server.models import Body, Id, Json, Problem, QueueEntry, Reply, sendable
from jobflow.server.routes.history import TheHistory, TheRun
from jobflow.server.routes.run_models import Run

START_SECONDS = 20

router = APIRouter(prefix="/api", tags=["runs"])
# Listed with the route, so that the role is checked before the run is looked up.
_FOR_OPERATORS = [Depends(require("operator"))]
_QUEUED: dict[int | str, Json] = {
    202: {"model": QueueEntry, "description": "It waits. Poll /api/queue/{id}."}
}


class Values(Body):
    parameters: Json = {}
    dictionary: Json = {}
    profile: str | None = None


class Start(Values):
    job: str = Field(description="Its path from the project's root.")
    key: str | None = Field(
        default=None, max_length=200, description="A repeat with this key starts no second run."
    )


class Resume(Values):
    start_from: str | None = Field(
        default=None, alias="from", description="Run this again, and all that follows it."
    )
    in_doubt: Literal["rerun", "skip"] | None = None
    keep_finished: bool = Field(default=False, description="Reuse finished steps even if they have changed.")

    def request(self, run: Json) -> ResumeRequest:
        return ResumeRequest(
            run["runId"],
            self.parameters,
            self.dictionary,
            self.start_from,
            self.in_doubt,
            keeps_finished=self.keep_finished,
        )


class Kill(Body):
    wait: float = Field(default=10, ge=0, le=60, description="How many seconds it may take.")
    force: bool = Field(default=False, description="Then kill its whole process with SIGKILL.")
    daemons: bool = Field(default=False, description="Also kill the daemons that it started.")


class Planned(Reply):
    component: str
    action: Literal["reuse", "run"]
    reason: str
    steps: int


class ResumePlan(Reply):
    run_id: int
    plan: list[Planned] = []
    edits: list[str] = Field(default=[], description="Where its job files have been edited since they ran.")
    obstacles: list[Problem] = Field(default=[], description="What would make the resume refuse.")
    needs: list[str] = Field(
        default=[], description="Secure parameters to give again. Until then there is no plan."
    )
    in_doubt: bool = Field(
        default=False, description="Some steps are in doubt, so the resume needs `inDoubt`."
    )


def _check_values(
    server: Server, caller: Caller, job: str, values: Values, resumed: Json | None = None
) -> None:
    server.files.job(job)
    if caller.may("admin"):
        return
    project = server.current_project(values.profile or (resumed["profile"] if resumed else None))
    require_job_folder(project, job)
    if values.parameters or values.dictionary:
        own = (resumed["parameters"] or {}, resumed["inputs"] or {}) if resumed else ({}, {})
        inspected = inspect_job(project, job)
        check_operator_values(project, server.files, inspected, values.parameters, values.dictionary, own)


def _check_resume(server: Server, caller: Caller, run: Json, body: Resume) -> None:
    if run["rootRunId"] != run["runId"]:
        raise HttpError(422, f"Run {run['runId']} is part of run {run['rootRunId']}.", "Resume that one.")
    _check_values(server, caller, run["job"], body, run)


def _answer(server: Server, entry: Entry, response: Response) -> Json:
    entry = server.queue.await_start(entry.id, START_SECONDS)
    if entry.refusal:
        server.queue.mark_reported(entry.id)
        raise HttpError(422, **entry.refusal)
    if entry.state in entries.PENDING:
        response.status_code = 202
    return entry._asdict()


@router.post("/runs", status_code=201, response_model=QueueEntry, responses=_QUEUED)
def start_run(body: Start, caller: Operator, server: TheServer, response: Response) -> Any:
    """201 has the `runId`. A job that does not pass the check gives 422 with its diagnostics."""
    _check_values(server, caller, body.job, body)
    key = body.key and f"api {caller.name} {body.job} {body.key}"
    if not (entry := server.queue.find(key)):
        entry = server.queue.submit(
            body.job, body.parameters, body.dictionary, body.profile, caller.name, key
        )
        server.audit.record(caller.name, "start", entry.job, entry=entry.id, parameters=list(body.parameters))
    return _answer(server, entry, response)


@router.post("/runs/{run_id}/resume/plan", dependencies=_FOR_OPERATORS)
def plan_resume(
    run: TheRun,
    caller: Operator,
    server: TheServer,
    body: Resume = Resume.model_construct(),  # noqa: B008
) -> ResumePlan:
    """What a resume would reuse and run. It changes nothing."""
    _check_resume(server, caller, run, body)
    needs: list[str] = []

    def ask(name: str) -> str:
        needs.append(name)
        return "not given"

    outlook = preview(server.current_project(body.profile), body.request(run)._replace(ask=ask))
    if needs:
        return ResumePlan(run_id=run["runId"], needs=needs)
    plan = [
        Planned(
            component=path,
            action="reuse" if why is Verdict.REUSED else "run",
            reason=why.value.removesuffix(" by --from"),
            steps=count,
        )
        for (path, why), count in outlook.plan.counts.items()
    ]
    obstacles = [Problem(**sendable(as_problem(each))) for each in outlook.obstacles]
    in_doubt = any(isinstance(each, InDoubt) for each in outlook.obstacles)
    edits = edits_since(server.journal, server.files, run["runId"])
    return ResumePlan(run_id=run["runId"], plan=plan, edits=edits, obstacles=obstacles, in_doubt=in_doubt)


@router.post(
    "/runs/{run_id}/resume",
    status_code=201,
    response_model=QueueEntry,
    responses=_QUEUED,
    dependencies=_FOR_OPERATORS,
)
def resume_run(
    run: TheRun,
    caller: Operator,
    server: TheServer,
    response: Response,
    body: Resume = Resume.model_construct(),  # noqa: B008
) -> Any:
    """The run keeps its id. A resume waits in the queue like a new run."""
    _check_resume(server, caller, run, body)
    entry = server.queue.submit_resume(body.request(run), body.profile, caller.name)
    choices = body.model_dump(
        include={"start_from", "in_doubt", "keep_finished"}, by_alias=True, exclude_defaults=True
    )
    server.audit.record(caller.name, "resume", entry.job, runId=run["runId"], **choices)
    return _answer(server, entry, response)


@router.post("/runs/{run_id}/kill", response_model=Run, dependencies=_FOR_OPERATORS)
def kill(
    run: TheRun,
    caller: Operator,
    server: TheServer,
    history: TheHistory,
    body: Kill = Kill.model_construct(),  # noqa: B008
) -> Any:
    """Gives the run afterwards. If it is still RUNNING, it has not responded yet."""
    id = run["runId"]
    for each in (id, *(daemons_below(history.journal, id) if body.daemons else ())):
        if (target := history.run(each))["status"] == status.RUNNING:
            server.audit.record(caller.name, "kill", target["job"], runId=each, forced=body.force)
            kill_run(history, each, body.wait, force=body.force)
    return sendable(history.run(id))


@router.get("/queue", response_model=list[QueueEntry])
def list_queue(server: TheServer) -> Any:
    """The entries that wait or run, oldest first."""
    return [each._asdict() for each in server.queue.unfinished()]


@router.get("/queue/{id}", response_model=QueueEntry)
def get_queue_entry(id: Id, server: TheServer) -> Any:
    return server.queue.entry(id)._asdict()


@router.delete("/queue/{id}", response_model=QueueEntry)
def cancel_queue_entry(id: Id, caller: Operator, server: TheServer) -> Any:
    """409 unless it is still waiting."""
    entry = server.queue.cancel(id)
    server.audit.record(caller.name, "cancel", entry.job, entry=id)
    return entry._asdict()
