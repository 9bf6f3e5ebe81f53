from pydantic import Field

from jobflow.api import Action, ActionSettings, JobflowError, Results, Step, status

from .monitor import run_id_of
from .run_status import RUN_STATUS, describe_run


class KillJobflow(Action):
    """Abort asynchronous children, with all that they started, and wait until they have ended.

    A token leaves for each run, with its final `status`. A run that had already ended
    is reported as it is. Neither fails the parent any more.
    """

    class Settings(ActionSettings):
        run_id: int | None = Field(
            None, description="The child to kill. Without it or a group, the token's `runId`."
        )
        execution_group: str | None = Field(
            None, description="Kill this job's running children with this tag."
        )
        kill_daemon_children: bool = Field(False, description="Also kill the daemons that they started.")

    result = RUN_STATUS
    repeatable = True

    def depends_on(self, step: Step[Settings]) -> int | None:
        return run_id_of(step)

    async def execute(self, step: Step[Settings]) -> Results:
        settings, children = step.settings, step.run.children
        if settings.run_id is None and settings.execution_group:
            run_ids = children.in_group(settings.execution_group)
        elif (run_id := run_id_of(step)) is not None:
            run_ids = [run_id]
        else:
            raise JobflowError("There is nothing to kill.", 'Give "runId" or "executionGroup".')
        results = []
        for run_id in run_ids:
            children.count_as_handled([run_id])
            ended = await children.kill(run_id, with_daemons=settings.kill_daemon_children)
            step.has_handled(run_id)
            results.append(
                describe_run(ended) | {"status": status.FINISHED_OK, "shown": {"status": ended.status}}
            )
        return results


class KillGraph(KillJobflow):
    """Abort asynchronous child graphs. It is KillJobflow in all but name."""
