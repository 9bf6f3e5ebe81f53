"""Checks job text that need not be saved."""

import json
import os
from collections.abc import Iterable
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from jobflow.errors import JobflowError
from jobflow.model.job import Job, Node
from jobflow.model.loader import Loader
from jobflow.model.project import CONFIG_NAME, Project
from jobflow.secret_store import FILE_NAME as SECRETS_NAME
from jobflow.server.checks import loading
from jobflow.server.errors import HttpError


class ConfinedProject(Project):
    """Diagnostics quote the code and the child jobs that a job names, so those must be the project's own."""

    def resolve(self, path: str | Path) -> Path:
        found = super().resolve(path)
        if not self.may_read(found):
            message = f'The designer does not read "{path}", which is private or outside the project.'
            raise JobflowError(message, "The command line does.")
        return found

    def may_read(self, path: Path) -> bool:
        path, home = Path(os.path.realpath(path)), self.home.resolve()
        is_state = path.is_relative_to(home) and not self.root.is_relative_to(home)
        if is_state or not path.is_relative_to(self.root) or path.name in (CONFIG_NAME, SECRETS_NAME):
            return False
        return not any(part.startswith(".") for part in path.relative_to(self.root).parts)


def check_draft(project: Project, name: str, text: str, loader: type[Loader] = Loader) -> Job:
    """The text as if it were the file `name`, which is also what a job that calls itself finds."""
    path = project.resolve(name)
    status = path.stat() if path.is_file() else None
    version = (status.st_mtime_ns, status.st_size) if status else (0, 0)
    with loading:
        return loader(project).parse(path, text, version=version)


def component_of(job: Job, id: str) -> Node:
    if id not in job.nodes:
        raise HttpError(422, f'There is no component "{id}".', "Is the job valid JSON?")
    return job.nodes[id]


def job_inside(job: Job, ids: Iterable[str]) -> Job:
    """The job that is written in place in the last of these components."""
    for id in ids:
        child = component_of(job, id).child
        if child is None or len(child.base) <= len(job.base):
            hint = "Go back to the job around it, and mend that component's settings."
            raise HttpError(422, f'"{id}" has no job in it that can be checked.', hint)
        job = child
    return job


def with_setting(job: Job, id: str, setting: str, value: Any) -> str:
    """The text of the job's file with another value for one setting."""
    whole = deepcopy(job.document.value)
    if isinstance(written := reduce(getitem, component_of(job, id).pointer, whole), dict):
        written[setting] = value
    return json.dumps(whole)
