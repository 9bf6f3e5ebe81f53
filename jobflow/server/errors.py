"""Refusals as the API gives them."""

import re
from typing import Any

from jobflow.errors import JobflowError
from jobflow.masking import mask_urls
from jobflow.model.diagnostics import InvalidJob

# The engine's hints speak to the command line. These say the same to a form or a request.
_WITHOUT_OPTIONS = {
    r"with -p \w+=VALUE": "among the run's parameters",
    r"with -d \w+=VALUE": "among the run's input entries",
    r"again:( -p \w+=VALUE)+": "again among the parameters.",
    r"with --from COMPONENT": 'in "from"',
    r"--keep-finished": '"keepFinished"',
    r"with --from ": "from ",
    r": --from CALLER/": ": CALLER/",
    r"resume with --in-doubt rerun or --in-doubt skip": 'say whether to "rerun" or "skip" them, in "inDoubt"',
    r"end it with `jobflow kill`": "kill it",
    r" with `jobflow run`": "",
}


def reworded(hint: str) -> str:
    for pattern, replacement in _WITHOUT_OPTIONS.items():
        hint = re.sub(pattern, replacement, hint)
    return hint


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
        "hint": error.hint and reworded(mask_urls(error.hint)),
        "diagnostics": [],
    }
    return problem | error.more if isinstance(error, HttpError) else problem
