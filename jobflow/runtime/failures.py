"""How a failure is raised by components, and how it is told to people."""

from collections.abc import Callable
from typing import Any, NamedTuple

from jobflow.ctl.types import Row
from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.runtime.tokens import Token


class Frame(NamedTuple):
    job: str
    component: str | None = None
    type: str | None = None
    # Which of the job's runs it was: see `Run.title`.
    run: str | None = None

    def __str__(self) -> str:
        place = f"{self.job} > {self.component} ({self.type})" if self.component else self.job
        return f"{place} [{self.run}]" if self.run else place

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value or name != "run"}


class Failure(NamedTuple):
    """Why a run failed: the path through the nested jobs, outermost first, and the cause."""

    path: tuple[Frame, ...]
    message: str
    hint: str | None = None
    # The Python traceback, for --debug. It is not stored.
    trace: str | None = None

    def __str__(self) -> str:
        cause = f"{self.message} {self.hint}" if self.hint else self.message
        path = " > ".join(str(frame._replace(run=None)) for frame in self.path)
        runs = "; ".join(dict.fromkeys(frame.run for frame in self.path if frame.run))
        return (f"{path}: {cause}" if path else cause) + (f" [{runs}]" if runs else "")

    def masked(self, mask: Callable[[str], str]) -> "Failure":
        return Failure(self.path, *(text and mask(text) for text in (self.message, self.hint, self.trace)))  # type: ignore[arg-type]

    def in_run(self, title: str | None) -> "Failure":
        return self._replace(path=(self.path[0]._replace(run=title), *self.path[1:]))

    def to_json(self) -> dict[str, Any]:
        return {"path": [frame.to_json() for frame in self.path], "message": self.message, "hint": self.hint}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Failure":
        return cls(tuple(Frame(**frame) for frame in stored["path"]), stored["message"], stored["hint"])


class StepFailed(JobflowError):
    """A failure that also has result fields. Any other exception fails a step just as well."""

    def __init__(
        self,
        message: str,
        hint: str | None = None,
        *,
        result: Row | None = None,
        status: str = status.ERROR,
        inner: Failure | None = None,
        retry_after: float = 0,
        is_final: bool = False,
    ) -> None:
        super().__init__(message, hint)
        self.result = result or {}
        self.status = status
        # The failure of a child job, whose path continues that of the step.
        self.inner = inner
        # For `retry`: the least pause in seconds, and whether another attempt would be pointless.
        self.retry_after = retry_after
        self.is_final = is_final


class Halt(JobflowError):
    """Ends the job because of what a token reports. A resume runs the failures behind it again.

    Without a token, the cause is a token that never came, so all failures of the phase run again.
    """

    def __init__(self, message: str, hint: str | None = None, *, token: Token | None = None) -> None:
        super().__init__(message, hint)
        self.token = token


class ComponentFailed(Exception):
    """An error on its way up, once it is known where it arose."""

    def __init__(self, frame: Frame, error: BaseException) -> None:
        super().__init__(frame, error)
        self.frame = frame
        self.error = error


def describe(error: BaseException) -> Failure:
    """The cause, with the path below the component that raised it."""
    if isinstance(error, ComponentFailed):
        inner = describe(error.error)
        return inner._replace(path=(error.frame, *inner.path))
    if isinstance(error, StepFailed) and error.inner:
        return error.inner
    import traceback

    trace = "".join(traceback.format_exception(error))
    if isinstance(error, JobflowError):
        return Failure((), error.message, error.hint, trace)
    if isinstance(error, OSError) and error.strerror:
        return Failure(
            (), f"{error.strerror}: {error.filename}" if error.filename else error.strerror, None, trace
        )
    return Failure((), f"{type(error).__name__}: {error}", None, trace)
