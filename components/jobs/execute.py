from typing import Literal

from pydantic import Field

from jobflow.api import (
    ActionSettings,
    Check,
    Job,
    Record,
    Results,
    Row,
    RunRequest,
    Slot,
    Step,
    status,
)

from .calling import (
    RunSettings,
    check_call,
    check_passed,
    child_job,
    child_parameters,
    find_child,
    parameters_of,
    passed_parameters,
)
from .run_status import ReportsOnChild, as_result


class ExecuteJobflow(ReportsOnChild):
    """Run a child job for each token.

    The input mapping sets its parameters as `$out.parameters` and its input entries as
    `$out.dictionary`. The other mappings read its output entries as `$in.dictionary`, and its counts
    as `$in.tracking`. These records take their fields from the job that `jobURL` names in the file.
    """

    class Settings(ActionSettings, RunSettings):
        execution_type: Literal["synchronous", "asynchronous"] = Field(
            "synchronous", description="An asynchronous child's token leaves at once, with status RUNNING."
        )
        execution_group: str | None = Field(
            None, description="A tag by which many runs can be killed at once."
        )
        execution_label: str | None = Field(None, description="A name for the run in the history.")
        daemon: bool = Field(False, description="Run it in a process of its own, which outlives this job.")

    def arguments(self, check: Check[Settings]) -> list[Slot]:
        job = self.template
        if job is None:
            # With no job to go by, whatever is assigned is checked against the child that then runs.
            return [Slot(Record(), "parameters", open=True), Slot(Record(), "dictionary", open=True)]
        return [Slot(parameters_of(job), "parameters"), Slot(job.interface.inputs, "dictionary")]

    def find_template(self, check: Check[Settings]) -> Job | None:
        return find_child(check)

    def check(self, check: Check[Settings]) -> None:
        super().check(check)
        check_passed(check)
        assigned = self.assigned(0)
        has_problems = self.input_mapping and self.input_mapping.program.problems
        if not (has_problems or {"job", "jobURL"} & (check.node.written.keys() | assigned)):
            check.missing.add("jobURL")
        if check.settings.daemon and check.settings.job is not None:
            check.error("A daemon needs a job file of its own.", 'Use "jobURL".', setting="daemon")
        if self.template and not has_problems and "jobURL" not in assigned:
            check_call(
                check,
                self.template,
                None if "jobParameters" in assigned else self.assigned(1),
                self.assigned(2),
            )

    def depends_on(self, step: Step[Settings]) -> Row | None:
        return passed_parameters(step, step.settings) or None

    def child(self, step: Step[Settings]) -> RunRequest:
        settings = step.settings
        job = child_job(step, settings, self.template)
        return RunRequest(
            job,
            child_parameters(step, settings, job, step.mapped["parameters"]),
            step.mapped["dictionary"],
            settings.execution_label,
            settings.execution_group,
            settings.daemon,
            executor=settings.executor,
        )

    async def execute(self, step: Step[Settings]) -> Results:
        step.result["originalJobURL"] = step.settings.job_url
        request, children = self.child(step), step.run.children
        if step.settings.execution_type == "synchronous":
            return [as_result(await children.call(step, request))]
        started = as_result(children.result(children.start(step, request)))
        row = started if isinstance(started, dict) else started.result
        return row | {"status": status.RUNNING, "endTime": None, "duration": None}


class ExecuteGraph(ExecuteJobflow):
    """Run a child graph for each token. It is ExecuteJobflow in all but name."""

    def check(self, check: Check[ExecuteJobflow.Settings]) -> None:
        super().check(check)
        if check.settings.job is not None and "kind" not in check.settings.job:
            message = 'A job with no "kind" is a jobflow, so its writers commit one by one.'
            check.warning(message, 'Give it "kind": "graph".', setting="job")
