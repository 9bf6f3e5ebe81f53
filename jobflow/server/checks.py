"""Checks a request for a run before it is queued, and tells whether it carries a secret."""

import threading
from collections.abc import Mapping
from typing import Any

from jobflow.masking import map_strings
from jobflow.model.job import Job
from jobflow.model.loader import Loader
from jobflow.model.project import Project
from jobflow.runtime import binding
from jobflow.runtime.history import open_history
from jobflow.runtime.resume import ResumeRequest, preview
from jobflow.runtime.session import Session

# Hold it while loading jobs: that may import the project's modules afresh, which threads cannot share.
loading = threading.RLock()


def inspect_job(project: Project, name: str) -> Job:
    with loading:
        return Loader(project).inspect(project.resolve(name))


def _carries_secret(
    project: Project, job: Job, parameters: Mapping[str, Any], dictionary: Mapping[str, Any]
) -> bool:
    with Session(Loader(project)) as session:
        binding.protect(session, job, job.interface.accept_parameters(parameters, complete=False))
    values = [*parameters.values(), *dictionary.values()]
    is_secure = any(job.interface.parameters[name].secure for name in parameters)
    return is_secure or map_strings(values, session.masker.mask) != values


def check_start(
    project: Project, name: str, parameters: Mapping[str, Any], dictionary: Mapping[str, Any]
) -> tuple[str, bool]:
    """The job's name in the journal, and whether the values hold a secret."""
    with loading, Session(Loader(project)) as session:
        job = session.loader.load(project.resolve(name), parameters)
        job.interface.accept_parameters(parameters)
        job.interface.accept_entries(dictionary)
        binding.require_secrets(session, job, parameters)
    return job.name, _carries_secret(project, job, parameters, dictionary)


def check_resume(project: Project, request: ResumeRequest) -> tuple[str, bool]:
    for obstacle in preview(project, request).obstacles:
        raise obstacle
    with open_history(project) as history:
        run = history.run(request.run_id)
    project = Project(project.root, project.profile or run["profile"])
    job = inspect_job(project, run["job"])
    return job.name, _carries_secret(project, job, request.parameters, request.dictionary)
