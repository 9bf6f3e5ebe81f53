"""What an operator may give a run. Editing is running code, so values must not amount to editing."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from jobflow.model import templates
from jobflow.model.job import Job
from jobflow.model.settings import settings_of
from jobflow.model.values import to_text
from jobflow.server.errors import HttpError
from jobflow.server.job_files import JobFiles

_PICK_CODE = re.compile(r"scriptURL|interpreter|function|module|command")


def is_open(job: Job, name: str) -> bool:
    """A value that jobflow.toml sets is the admin's, unless the job itself declares the parameter."""
    parameter = job.interface.parameters[name]
    return name in job.spec.parameters or parameter.default is None or parameter.secure


def _pickers(job: Job) -> set[str]:
    """The parameters that go into the name of a job, a script or a function, in the job or below it."""
    written: list[Any] = []
    for member in job.family():
        written += [each.job for each in member.spec.next]
        for node in member.every_node.values():
            roles = {name: each.role for name, each in settings_of(node.component.Settings).items()}
            written += [
                v
                for name, v in node.written.items()
                if roles.get(name) == "job" or _PICK_CODE.fullmatch(name)
            ]
    found: set[str] = set()
    while names := {match["name"] for _, match in templates.references(written)} - found:
        found |= names
        written = [each.default for name, each in job.interface.parameters.items() if name in names]
    return found


def _is_harmless(value: str, files: JobFiles) -> bool:
    with suppress(HttpError):
        return bool(re.fullmatch(r"\w[\w-]*", value) or files.job(value))
    return False


def check_operator_values(job: Job, parameters: Mapping[str, Any], files: JobFiles) -> None:
    pickers = _pickers(job)
    for name in parameters.keys() & job.interface.parameters.keys():
        if not is_open(job, name):
            hint = 'Declare it under the job\'s "parameters" to let operators set it.'
            raise HttpError(403, f'Only an admin may set "{name}", which comes from jobflow.toml.', hint)
        value = to_text(parameters[name])
        is_default = value == to_text(job.interface.parameters[name].default)
        if name in pickers and not (is_default or _is_harmless(value, files)):
            hint = "An operator may give it one word, or the path of one of the project's jobs."
            raise HttpError(403, f'The parameter "{name}" picks the code that runs.', hint)
