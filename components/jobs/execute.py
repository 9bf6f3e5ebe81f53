from typing import Any, Literal

from pydantic import Field

from jobflow.api import (
    ActionSettings,
    Check,
    Job,
    JobUrl,
    Record,
    RecordField,
    Results,
    Row,
    RunRequest,
    Slot,
    Step,
    did_you_mean,
    status,
)

from .run_status import ReportsOnChild, as_result


class ExecuteJobflow(ReportsOnChild):
    """Run a child job for each token.

    The input mapping sets its parameters as `$out.parameters` and its input entries as
    `$out.dictionary`. The other mappings read its output entries as `$in.dictionary`, and its counts
    as `$in.tracking`. These records take their fields from the job that `jobURL` names in the file.
    """

    class Settings(ActionSettings):
        job_url: JobUrl = Field(description="The job to run.")
        execution_type: Literal["synchronous", "asynchronous"] = Field(
            "synchronous", description="An asynchronous child's token leaves at once, with status RUNNING."
        )
        job_parameters: dict[str, Any] = Field(
            {}, description="Parameters for the child. They win over all others."
        )
        pass_parameters: list[str] = Field([], description="Parameters of this job that the child gets too.")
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
        declared = job.interface.parameters.items()
        parameters = Record(RecordField(name, each.type) for name, each in declared)
        return [Slot(parameters, "parameters"), Slot(job.interface.inputs, "dictionary")]

    def check(self, check: Check[Settings]) -> None:
        super().check(check)
        known = check.interface.parameter_types
        for name in check.settings.pass_parameters:
            if name in known:
                check.refer(name, "passParameters")
            else:
                hint = did_you_mean(name, known)
                check.error(
                    f'This job has no parameter "{name}".',
                    hint,
                    setting="passParameters",
                    code="unknown-parameter",
                )
        has_problems = self.input_mapping and self.input_mapping.program.problems
        if self.template and not has_problems and "jobURL" not in self.assigned(0):
            self._check_call(check, self.template)

    def _check_call(self, check: Check[Settings], job: Job) -> None:
        interface, settings = job.interface, check.settings
        for setting, names in (
            ("jobParameters", settings.job_parameters),
            ("passParameters", settings.pass_parameters),
        ):
            for name in (name for name in names if name not in interface.parameters):
                hint = did_you_mean(name, interface.parameters) or 'Declare it there under "parameters".'
                check.error(
                    f'{job.name} has no parameter "{name}".', hint, setting=setting, code="unknown-parameter"
                )
        given = {*settings.job_parameters, *settings.pass_parameters, *self.assigned(1)}
        if "jobParameters" not in self.assigned(0) | check.unknown:
            for name, parameter in interface.parameters.items():
                if parameter.required and parameter.default is None and name not in given:
                    hint = f'Set $out.parameters.{name} in the input mapping, or list it in "passParameters".'
                    check.error(f'{job.name} needs the parameter "{name}".', hint, code="missing")
        for entry in interface.inputs:
            spec = interface.entries[entry.name]
            if (
                spec.required
                and entry.default is None
                and not spec.persistent
                and entry.name not in self.assigned(2)
            ):
                hint = f"Set $out.dictionary.{entry.name} in the input mapping."
                check.error(f'{job.name} needs the input entry "{entry.name}".', hint, code="missing")

    def depends_on(self, step: Step[Settings]) -> Row | None:
        return {name: step.parameters[name] for name in step.settings.pass_parameters} or None

    def child(self, step: Step[Settings]) -> RunRequest:
        settings = step.settings
        parameters = {**(self.depends_on(step) or {}), **step.mapped["parameters"], **settings.job_parameters}
        return RunRequest(
            step.load_job(settings.job_url),
            {name: value for name, value in parameters.items() if value is not None},
            step.mapped["dictionary"],
            settings.execution_label,
            settings.execution_group,
            settings.daemon,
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
