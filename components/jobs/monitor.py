import math
import time
from typing import Any

from pydantic import Field

from jobflow import api
from jobflow.api import (
    ActionSettings,
    Check,
    Context,
    Duration,
    JobflowError,
    JobUrl,
    Results,
    Step,
    StepFailed,
    Token,
    status,
)

from .run_status import ReportsOnChild, as_result, describe_run


def run_id_of(step: Step[Any]) -> int | None:
    """The setting, or else the token's field of that name."""
    run_id = step.token.row.get("runId") if step.settings.run_id is None else step.settings.run_id
    return run_id if isinstance(run_id, int) else None


class MonitorJobflow(ReportsOnChild):
    """Wait for an asynchronous child to end. A failure seen here no longer fails the parent by itself.

    With `monitoringInterval`, a token with status RUNNING also leaves `out` at each tick, until the
    child ends or the output mapping returns STOP. After a `timeout` the child keeps running.
    """

    class Settings(ActionSettings):
        run_id: int | None = Field(None, description="The child to watch; by default the token's `runId`.")
        job_url: JobUrl | None = Field(
            None, description="Gives `$in.dictionary` and `$in.tracking` their fields."
        )
        monitoring_interval: Duration | None = Field(None, description="How often to report a running child.")
        executors_number: int = Field(1000, ge=1, le=1000, description="How many children to watch at once.")
        stop_on_fail: bool = Field(
            False, description="After a failure, send later tokens to `error` untried."
        )

    keeps_own_time = True

    def check(self, check: Check[Settings]) -> None:
        super().check(check)
        is_given = "runId" in check.node.written or "runId" in self.assigned(0)
        if not (is_given or check.input is api.UNKNOWN or "runId" in (check.input or ())):
            check.missing.add("runId")

    def depends_on(self, step: Step[Settings]) -> int | None:
        return run_id_of(step)

    async def run(self, context: Context[Settings]) -> None:
        runner = api.ActionRunner(self, context)

        async def watch(token: Token) -> None:
            began, tick, current = time.monotonic(), 0, token
            while (outcome := await runner.handle(current, began)) and outcome.results[0][
                "status"
            ] == status.RUNNING:
                tick += 1
                current = token.nth(f"tick {tick}").following(outcome.token)

        await context.for_each_token(watch, context.settings.executors_number)

    async def execute(self, step: Step[Settings]) -> Results:
        timeout, interval, run_id = step.settings.timeout, step.settings.monitoring_interval, run_id_of(step)
        if run_id is None:
            raise JobflowError("runId is null.", "Map it from the step that started the child.")
        left = timeout.total_seconds() - (time.monotonic() - step.carried) if timeout else math.inf
        limit = min(left, interval.total_seconds() if interval else math.inf)
        result = await step.run.children.wait(run_id, None if limit == math.inf else max(limit, 0))
        if result.status != status.RUNNING:
            step.has_handled(run_id)
        elif timeout and limit == left:
            message = f"Run {run_id} of {result.job} did not end within {api.format_duration(timeout)}."
            raise StepFailed(message, result=describe_run(result), status=status.TIMEOUT)
        return [as_result(result)]


class MonitorGraph(MonitorJobflow):
    """Wait for an asynchronous child graph. It is MonitorJobflow in all but name."""
