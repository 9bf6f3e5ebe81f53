"""The schedule, its pauses, and webhooks."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field

from jobflow.errors import did_you_mean
from jobflow.journal import status
from jobflow.runtime.history import open_history
from jobflow.server.access import Operator, TheServer
from jobflow.server.checks import inspect_job
from jobflow.server.context import Server
from jobflow.server.errors import HttpError
from jobflow.server.limits import check_operator_values
from jobflow.server.models import LAST_ID, Body, Cursor, Json, Limit, Page, Reply, page, sendable
from jobflow.server.scheduler.overview import Overview, describe_firing
from jobflow.server.scheduler.store import Key
from jobflow.server.scheduler.webhooks import read_values

router = APIRouter(prefix="/api/schedule", tags=["schedule"])
public = APIRouter(prefix="/api/webhooks", tags=["schedule"])


class Pause(Reply):
    by: str
    time: datetime


class Firing(Reply):
    id: int
    job: str
    trigger: str
    time: datetime
    scheduled_time: datetime | None
    subject: str | None = Field(description="Its file, or its caller.")
    state: Literal["waiting", "queued", "started", "refused", "skipped", "missed", "cancelled"]
    reason: str | None = Field(description="Why it has no run.")
    run_id: int | None
    run_status: str | None = None


class Times(Reply):
    time_zone: str | None
    explanation: str | None = Field(description="The cron expression in words.")
    next: list[datetime] = Field(description="Its next times. While it is paused, they pass unused.")


class Deadline(Times):
    cron: str
    missed: datetime | None = Field(description="The last deadline, if the job did not meet it.")


class ScheduledTrigger(Times):
    job: str
    name: str
    type: Literal["cron", "file", "webhook"]
    source: str = Field(description="Its cron expression, its file pattern, or its webhook's name.")
    description: str
    profile: str | None
    overlap: Literal["skip", "queue", "allow"]
    url: str | None = Field(description="Where a webhook is called.")
    enabled: bool
    paused: bool = Field(description="Whether it, its job or the whole schedule is paused.")
    pause: Pause | None = Field(description="Its own pause.")
    waiting: int = Field(description="How many of its firings have yet to enter the run queue.")
    last: Firing | None
    problems: list[str]


class ScheduledJob(Reply):
    job: str
    pause: Pause | None
    problems: list[str] = Field(description="While there are any, none of its triggers fires.")
    expect_by: Deadline | None
    triggers: list[ScheduledTrigger]


class Schedule(Reply):
    pause: Pause | None
    problems: list[str] = Field(description="Those of jobflow.toml. While there are any, nothing fires.")
    jobs: list[ScheduledJob]


class PauseTarget(Body):
    job: str | None = Field(None, min_length=1, description="Leave it out for the whole schedule.")
    trigger: str | None = Field(None, min_length=1, description="Leave it out for all of the job's triggers.")


def start_scheduler(server: Server) -> None:
    scheduler = server.scheduler
    server.every(0.5, scheduler.refresh_if_due)
    server.every(0.1, scheduler.tick)
    server.every(0.1, scheduler.hand_over)
    server.every(0.5, scheduler.send_alerts)
    server.every(3600, scheduler.tidy)


def _with_status(server: Server, firing: Json) -> Json:
    for row in server.journal.read("SELECT id, status FROM runs WHERE id = ?", firing["runId"]):
        firing["runStatus"] = row["status"]
        if row["status"] == status.RUNNING:
            with open_history(server.project) as history:
                firing["runStatus"] = history.run(row["id"])["status"]
    return firing


@router.get("", response_model=Schedule)
def get_schedule(server: TheServer, count: Annotated[int, Query(ge=0, le=100)] = 3) -> Any:
    """The jobs that have triggers or a deadline, each with its next `count` times."""
    scheduler = server.scheduler
    scheduler.await_first_scan()
    overview = Overview(scheduler.store, scheduler.clock(), count, dict(scheduler.deliveries.troubles))
    whole = overview.whole(scheduler.jobs, scheduler.catalogue.problems)
    for last in (each["last"] for job in whole["jobs"] for each in job["triggers"] if each["last"]):
        _with_status(server, last)
    return sendable(whole)


@router.get("/firings", response_model=Page[Firing])
def list_firings(
    server: TheServer,
    job: str | None = None,
    trigger: str | None = None,
    before: Cursor = LAST_ID,
    limit: Limit = 100,
) -> Any:
    """Firings, newest first, those without a run included."""
    rows = server.database.read(
        "SELECT * FROM firings WHERE id < ? AND job = coalesce(?, job) AND name = coalesce(?, name)"
        " ORDER BY id DESC LIMIT ?",
        *(before, job, trigger, limit + 1),
    )
    return page((_with_status(server, describe_firing(row)) for row in rows), limit, "id")


def _set_pause(server: Server, target: PauseTarget | None, who: str, action: str) -> Any:
    scheduler = server.scheduler
    key = Key(target.job or "", target.trigger or "") if target else Key()
    scheduler.refresh()
    if key.name and not key.job:
        raise HttpError(422, "A trigger is named together with its job.")
    if key.job and key not in scheduler.store.pauses():
        if key.job not in scheduler.jobs:
            raise HttpError(
                404, f'"{key.job}" is not in the schedule.', did_you_mean(key.job, scheduler.jobs)
            )
        names = [each.name for each in scheduler.jobs[key.job].plan.triggers]
        if key.name and key.name not in names:
            raise HttpError(404, f'{key.job} has no trigger "{key.name}".', did_you_mean(key.name, names))
    scheduler.set_pause(key, who if action == "pause" else None)
    server.audit.record(who, action, key.job, **{"trigger": key.name} if key.name else {})
    return get_schedule(server)


@router.post("/pause", response_model=Schedule)
def pause(server: TheServer, caller: Operator, target: PauseTarget | None = None) -> Any:
    """Pause one trigger, one job or everything. Runs that have started go on."""
    return _set_pause(server, target, caller.name, "pause")


@router.post("/unpause", response_model=Schedule)
def unpause(server: TheServer, caller: Operator, target: PauseTarget | None = None) -> Any:
    """End the pause that the same body began. Wider and narrower pauses stay."""
    return _set_pause(server, target, caller.name, "unpause")


async def _body(request: Request) -> bytes:
    return await request.body()


@public.post("/{name}", status_code=202, response_model=Firing)
def call_webhook(
    name: str, request: Request, response: Response, server: TheServer, body: Annotated[bytes, Depends(_body)]
) -> Any:
    """Fire a webhook. The body is empty, or has `parameters` and `dictionary`.

    It takes an operator's API token, the webhook's secret as a bearer token, or `X-Jobflow-Signature`.
    A repeated `Idempotency-Key` gives 200 and the first call's firing.
    """
    address = request.client.host if request.client else ""
    hook, caller = server.webhooks.admit(name, request.headers, body, address)
    values = read_values(hook, body)
    if any(values):
        project = server.current_project(hook.spec.profile)
        job = inspect_job(project, hook.job.name)
        check_operator_values(project, server.files, job, *values, hook.trigger.values({}))
    firing, is_new = server.webhooks.fire(hook, values, caller, request.headers.get("idempotency-key"))
    if is_new:
        server.audit.record(caller, "webhook", hook.job.name, trigger=hook.trigger.name, firing=firing["id"])
    else:
        response.status_code = 200
    return sendable(_with_status(server, describe_firing(firing)))
