"""What the components that run a child job share: naming it, and giving it parameters."""

from collections.abc import Collection, Mapping
from typing import Any

from pydantic import Field

from jobflow import api
from jobflow.api import Check, InlineJob, Job, JobUrl, Record, RecordField, Row, Services, did_you_mean


class CallSettings(api.Settings):
    job_url: JobUrl | None = Field(None, description="The job to run.")
    job: InlineJob | None = Field(
        None,
        description="The job, written in place. It shares this job's parameters, records and connections.",
    )
    job_parameters: dict[str, Any] = Field(
        {}, description="Parameters for the child. They win over all others."
    )
    pass_parameters: list[str] = Field([], description="Parameters of this job that the child gets too.")


class RunSettings(CallSettings):
    """For a child that runs by itself, unlike a subgraph."""

    executor: api.Executor | None = Field(
        None, description="`inline`, `processes` or a Dask scheduler's address. By default the project's."
    )


def check_one_child(check: Check[Any]) -> None:
    if check.settings.job is not None and "jobURL" in check.node.written:
        check.error('"job" and "jobURL" exclude each other.', "Remove one.", setting="job")


def parameters_of(job: Job) -> Record:
    return Record(RecordField(name, each.type) for name, each in job.interface.parameters.items())


def find_child(check: Check[Any], entries: Mapping[str, Any] | None = None) -> Job | None:
    """Check the child along with this job. A child written in place has `entries` without declaring them."""
    settings = check.settings
    check_one_child(check)
    if settings.job is not None:
        return check.inline_child("job", entries or {})
    return check.child("jobURL", settings.job_url) if settings.job_url else None


def check_passed(check: Check[Any]) -> None:
    known = check.interface.parameter_types
    for name in check.settings.pass_parameters:
        if name in known:
            check.refer(name, "passParameters")
        else:
            message, hint = f'This job has no parameter "{name}".', did_you_mean(name, known)
            check.error(message, hint, setting="passParameters", code="unknown-parameter")


def check_call(
    check: Check[Any], job: Job, parameters: Collection[str] | None, entries: Collection[str]
) -> None:
    """`parameters` and `entries` are those that reach the child beside the settings; None if any may."""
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
    given = {*settings.job_parameters, *settings.pass_parameters, *job.inherited, *(parameters or ())}
    if parameters is not None and "jobParameters" not in check.unknown:
        for name, parameter in interface.parameters.items():
            if parameter.required and parameter.default is None and name not in given:
                hint = f'Set $out.parameters.{name} in the input mapping, or list it in "passParameters".'
                check.error(f'{job.name} needs the parameter "{name}".', hint, code="missing")
    for entry in interface.inputs:
        spec = interface.entries[entry.name]
        if spec.required and entry.default is None and not spec.persistent and entry.name not in entries:
            hint = f"Set $out.dictionary.{entry.name} in the input mapping."
            check.error(f'{job.name} needs the input entry "{entry.name}".', hint, code="missing")


def passed_parameters(services: Services, settings: CallSettings) -> Row:
    return {name: services.parameters[name] for name in settings.pass_parameters}


def child_job(services: Services, settings: CallSettings, inline: Job | None) -> Job:
    if settings.job_url:
        return services.load_job(settings.job_url)
    if settings.job is None or inline is None:
        raise api.JobflowError('The setting "jobURL" has no value.', "The input mapping left it null.")
    return inline


def child_parameters(services: Services, settings: CallSettings, job: Job, mapped: Row) -> Row:
    inherited = {name: services.parameters.get(name) for name in job.inherited}
    parameters = inherited | passed_parameters(services, settings) | mapped | settings.job_parameters
    return {name: value for name, value in parameters.items() if value is not None}
