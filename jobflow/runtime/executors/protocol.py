"""What a coordinator and a worker say to each other. It is pickled, so both need the same jobflow."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from jobflow.ctl.types import Row
from jobflow.journal.store import Statement
from jobflow.masking import Masker
from jobflow.runtime.failures import Failure
from jobflow.runtime.intake import IntakeFile
from jobflow.runtime.replay import Plan, Resumption


class Task(NamedTuple):
    """A child run that has been opened, and is to be executed."""

    id: int
    session: str
    job_file: str
    job_name: str
    # Tells apart the texts that the job's file has had during the run.
    job_version: int
    parameters: Row
    entries: Row
    dictionary: Row
    path: tuple[str, ...]
    identity: Row
    root_id: int
    attempt: int
    counter: int
    seed: bytes
    caller_token: bytes
    resumption: Resumption | None
    file: IntakeFile | None
    # Whether this is the run that took up the file, rather than one below it.
    owns_file: bool
    secrets: dict[str, str]
    masker: Masker


class News(NamedTuple):
    """All that has happened on the worker since it last spoke."""

    statements: list[Statement]
    # For the observer: a method's name, the path below the child, and the remaining arguments.
    events: list[tuple[str, tuple[str, ...], tuple[Any, ...]]]
    tracking: Row | None


class Call(NamedTuple):
    task: int
    # Differs if the cluster starts the task a second time.
    execution: str
    worker: str
    news: News
    sync: bool
    # A method of the coordinator's Assignment.
    method: str | None
    arguments: tuple[Any, ...]


class Reply(NamedTuple):
    value: Any = None
    error: Exception | None = None
    # Why the child should stop, if it should.
    abort: str | None = None


class Report(NamedTuple):
    """How the child ended."""

    execution: str
    news: News
    status: str
    failure: Failure | None
    dictionary: Row = {}
    warnings: list[str] = []
    is_destructive: bool = False
    record_count: int | None = None
    summary: str | None = None
    file: IntakeFile | None = None
    replayed: Plan | None = None
    masker: Masker | None = None


class WorkerLost(Exception):
    """The process that had a task is gone."""


Serve = Callable[[Call], Reply]


class Transport(Protocol):
    """The coordinator's way to some workers. Its methods block, and are called from threads."""

    # Whether the workers run on this machine's files.
    is_local: bool

    def is_private(self) -> bool:
        """Whether nobody else can read what is sent."""

    def run(self, task: Task, serve: Serve, is_given_up: Callable[[], bool]) -> Report:
        """Have a worker execute the task, and serve its calls meanwhile. Raises WorkerLost."""

    def close(self) -> None: ...
