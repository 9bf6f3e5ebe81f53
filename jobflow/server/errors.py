"""Refusals as the API gives them."""

from typing import Any

from jobflow.errors import JobflowError
from jobflow.masking import mask_urls
from jobflow.model.diagnostics import InvalidJob


class HttpError(JobflowError):
    """A refusal with a status of its own. `more` goes into the reply beside the message."""

    def __init__(self, status: int, message: str, hint: str | None = None, **more: Any) -> None:
        super().__init__(message, hint)
        self.status = status
        self.more = more


def as_problem(error: JobflowError) -> dict[str, Any]:
    if isinstance(error, InvalidJob):
        # Its own message quotes lines of the job, which may hold a password.
        found = [each.to_json() for each in error.diagnostics]
        message = f"{error.diagnostics[0].place}: {found[0]['message']}"
        return {"message": message, "hint": found[0]["hint"], "diagnostics": found}
    problem: dict[str, Any] = {
        "message": mask_urls(error.message),
        "hint": error.hint and mask_urls(error.hint),
        "diagnostics": [],
    }
    return problem | error.more if isinstance(error, HttpError) else problem
