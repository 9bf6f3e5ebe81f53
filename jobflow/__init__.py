"""A visual jobflow engine. `run` runs a job; `jobflow.api` is for writing components."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from jobflow.errors import JobflowError

if TYPE_CHECKING:
    from jobflow.runtime.results import RunResult

__all__ = ["JobflowError", "resume", "run"]


def run(
    path: str | PathLike[str],
    parameters: Mapping[str, Any] | None = None,
    dictionary: Mapping[str, Any] | None = None,
    *,
    profile: str | None = None,
    executor: str | None = None,
) -> "RunResult":
    """Check a job and run it. A failed job is a result; if nothing ran, this raises JobflowError."""
    from jobflow.runtime.launch import Options, run_job

    return run_job(Path(path), parameters or {}, dictionary or {}, profile, Options(executor=executor))


def resume(
    run_id: int,
    project: str | PathLike[str] = ".",
    parameters: Mapping[str, Any] | None = None,
    *,
    start_from: str | None = None,
    in_doubt: Literal["rerun", "skip"] | None = None,
    keep_finished: bool = False,
) -> "RunResult":
    """Continue a run of the project at or above a folder, without repeating its finished steps."""
    from jobflow.model.project import Project
    from jobflow.runtime import resume as resuming

    request = resuming.ResumeRequest(
        run_id, parameters or {}, start_from=start_from, in_doubt=in_doubt, keeps_finished=keep_finished
    )
    return resuming.resume(Project.around(Path(project)), request)[0]
