"""What an operator may give a run. Editing is running code, so values must not amount to editing."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from jobflow.model import templates
from jobflow.model.job import Job
from jobflow.model.settings import settings_of
from jobflow.model.values import to_json, to_text
from jobflow.server.errors import HttpError
from jobflow.server.job_files import JobFiles

_PICK_CODE = ("scriptURL", "interpreter", "function", "workingDirectory")
_PATH_TO_INTERNALS = re.compile(
    r"(?i)(^|[/:])(\.\.|\.jobflow|\.git|\.ssh|\.env|jobflow\.toml)($|/)|\.(py|pth)$"
)


def is_open(job: Job, name: str) -> bool:
    """A value that jobflow.toml sets is the admin's, unless the job itself declares the parameter."""
    parameter = job.interface.parameters[name]
    return name in job.spec.parameters or parameter.default is None or parameter.secure


def _pickers(job: Job) -> set[str]:
    """The parameters that go into the name of a job, a script or a function, in the job or below it."""
    written: list[Any] = []
    sources: dict[str, list[Any]] = defaultdict(list)
    for member in job.family():
        passed = [{name: each.default for name, each in member.interface.parameters.items()}]
        passed += [each.parameters for each in member.spec.next]
        written += [each.job for each in member.spec.next]
        for node in member.every_node.values():
            jobs = [name for name, each in settings_of(node.component.Settings).items() if each.role == "job"]
            written += [node.written.get(name) for name in (*jobs, *_PICK_CODE)]
            passed.append(node.written.get("jobParameters", {}))
        for name, value in (pair for each in passed if isinstance(each, dict) for pair in each.items()):
            sources[name].append(value)
    found: set[str] = set()
    while names := {match["name"] for _, match in templates.references(written)} - found:
        found |= names
        written = [sources[name] for name in names]
    return found


def _is_job(value: str, files: JobFiles) -> bool:
    with suppress(HttpError):
        return bool(files.job(value))
    return False


def _is_code(value: str, files: JobFiles) -> bool:
    """Whether a job that writes to this path would change what runs."""
    name = files.relative(value)
    with suppress(HttpError):
        return (
            os.path.isfile(files.locate(name))
            if PurePosixPath(name).suffix != ".json"
            else _is_job(name, files)
        )
    return False


def _check_path(name: str, value: Any, files: JobFiles) -> None:
    """Mappings can carry any value into a path, so every value is looked at."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_path(name, item, files)
    elif isinstance(value, str):
        for text in {value, unquote(value)}:
            if _PATH_TO_INTERNALS.search(text) or _is_code(text.removeprefix("file:"), files):
                hint = (
                    "An operator's values may not hold \"..\", or name the project's code, settings or state."
                )
                raise HttpError(403, f'Only an admin may give "{name}" that path.', hint)


def check_operator_values(
    job: Job, parameters: Mapping[str, Any], dictionary: Mapping[str, Any], files: JobFiles
) -> None:
    pickers = _pickers(job)
    for name, value in job.interface.accept_parameters(parameters, complete=False).items():
        if not is_open(job, name):
            hint = 'Declare it under the job\'s "parameters" to let operators set it.'
            raise HttpError(403, f'Only an admin may set "{name}", which comes from jobflow.toml.', hint)
        if (text := to_text(value)) == to_text(job.interface.parameters[name].default):
            continue
        if name not in pickers:
            _check_path(name, to_json(value), files)
        elif not (re.fullmatch(r"\w[\w-]*", text) or _is_job(text, files)):
            hint = "An operator may give it one word, or the path of one of the project's jobs."
            raise HttpError(403, f'The parameter "{name}" picks the code that runs.', hint)
    for name, value in job.interface.accept_entries(dictionary).items():
        _check_path(name, to_json(value), files)
