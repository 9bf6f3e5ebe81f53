"""Checks a request for a run before it is queued, and tells whether it carries a secret."""

import threading
from collections.abc import Mapping
from typing import Any

from jobflow.masking import Masker
from jobflow.model.diagnostics import Refused
from jobflow.model.job import Job
from jobflow.model.loader import Loader
from jobflow.model.project import CONFIG_NAME, Project, locate_job
from jobflow.model.values import to_text
from jobflow.runtime import binding
from jobflow.runtime.history import open_history
from jobflow.runtime.resume import ResumeRequest, preview
from jobflow.runtime.session import Session

# Hold it while loading jobs: that may import the project's modules afresh, which threads cannot share.
loading = threading.RLock()


def inspect_job(project: Project, name: str) -> Job:
    with loading:
        return Loader(project).inspect(project.resolve(name))


def masker_for(project: Project, job: Job, parameters: Mapping[str, Any]) -> Masker:
    """Knows the secrets that a run of the job would."""
    with Session(Loader(project)) as session:
        binding.protect(session, job, job.interface.accept_parameters(parameters, complete=False))
    return session.masker


def _carries_secret(
    project: Project, job: Job, parameters: Mapping[str, Any], dictionary: Mapping[str, Any]
) -> bool:
    texts = [to_text(value) for value in (*parameters.values(), *dictionary.values())]
    is_secure = any(job.interface.parameters[name].secure for name in parameters)
    return is_secure or list(map(masker_for(project, job, parameters).mask, texts)) != texts


def _require_same_root(project: Project, name: str) -> None:
    """Or else its relative paths would mean other files here than on the command line."""
    root = locate_job(project.resolve(name))[0].root
    if root != project.root:
        is_project = (root / CONFIG_NAME).is_file()
        raise Refused(
            f"The relative paths of {name} start at {root}, but this server's start at {project.root}.",
            "Serve that folder."
            if is_project
            else f"Put a {CONFIG_NAME} in the served folder; it may be empty.",
        )


def check_start(
    project: Project, name: str, parameters: Mapping[str, Any], dictionary: Mapping[str, Any]
) -> tuple[str, bool]:
    """The job's name in the journal, and whether the values hold a secret."""
    _require_same_root(project, name)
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
