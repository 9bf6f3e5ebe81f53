"""The worker's side: executes a child run that a coordinator has opened."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from functools import cached_property, partial
from pathlib import Path

from jobflow.journal import status
from jobflow.journal.store import Journal
from jobflow.masking import Masker
from jobflow.model.diagnostics import InvalidJob
from jobflow.model.job import Job
from jobflow.model.loader import Loader
from jobflow.runtime.executors.protocol import Call, Reply, Report, Task
from jobflow.runtime.executors.remote_journal import Link, RemoteJournal
from jobflow.runtime.executors.shipping import ShippedProject
from jobflow.runtime.failures import Frame, describe
from jobflow.runtime.launch import Options, execute_and_report
from jobflow.runtime.observer import LogEntry, Observer
from jobflow.runtime.run import Run, RunRequest
from jobflow.runtime.session import Session

# A workspace keeps its checked jobs and its connections for this long after its last task.
IDLE_SECONDS = 10


class _Relay(Observer):
    def __init__(self, workspace: "_Workspace") -> None:
        self._workspace = workspace

    def _tell(self, method: str, run: Run, *arguments: object) -> None:
        self._workspace.link.events.append((method, run.path[self._workspace.depth :], arguments))

    def step_ended(
        self, run: Run, component: str, outcome: str, seconds: float, error: str | None, child: str | None
    ) -> None:
        self._tell("step_ended", run, component, outcome, seconds, error, child)

    def logged(self, run: Run, entry: LogEntry) -> None:
        self._tell("logged", run, entry)


class _Workspace(Session):
    """A session that serves one coordinator's tasks, one at a time."""

    sends_alerts = False
    delegates = False
    starts_daemons = False

    def __init__(self, link: Link, task: Task, folder: Path | None) -> None:
        self.link = link
        self.depth = 0
        self._written_in_place: dict[tuple[str, int], Job] = {}
        self.runner = asyncio.Runner()
        self.expiry: threading.Timer | None = None
        project, sources, masker = link.call("project")
        if sources is not None:
            lock = project.home / "locks" / f"run-{task.root_id}"
            project = ShippedProject(
                project, task.session, sources, lambda path: self.link.call("file", path), lock, folder
            )
        super().__init__(Loader(project), _Relay(self), masker)
        if isinstance(project, ShippedProject):
            self.resource(ShippedProject, lambda: project)
        self.resource(asyncio.Runner, lambda: self.runner)

    @cached_property
    def journal(self) -> Journal:
        return RemoteJournal(self.project.home, lambda: self.link)

    def find_secret(self, name: str) -> str:
        return self.given_secrets.get(name) or str(self.link.call("secret", name))

    def _job(self, task: Task) -> Job:
        path = self.project.resolve(task.job_file)
        if task.job_name == task.job_file:
            return self.loader.load(path)
        key = task.job_name, task.job_version
        if key not in self._written_in_place:
            text = self.link.call("job_text")
            # It was checked with the outer job's parameters, which it shares.
            declared = Loader(self.project).parse(path, text).interface.parameters
            shared = {name: value for name, value in task.parameters.items() if name in declared}
            outer = self.loader.parse(path, text, shared)
            job = next(job for job in outer.family() if job.name == task.job_name)
            # It has passed at the coordinator, but this machine may lack a plugin.
            if missing := [each for each in job.diagnostics if each.code == "unknown-type"]:
                raise InvalidJob(missing)
            self._written_in_place[key] = job
        return self._written_in_place[key]

    def execute(self, task: Task, link: Link) -> Report:
        self.link, self.depth, self.resumption = link, len(task.path), task.resumption
        self.given_secrets = task.secrets
        self.masker.absorb(task.masker)
        if task.file:
            task.file.before_write = partial(link.call, "before_write")
            task.file.before_load = partial(link.call, "before_load")
        run = Run(
            self,
            RunRequest(
                self._job(task), task.parameters, task.entries, file=task.file if task.owns_file else None
            ),
        )
        run.adopt(task)
        link.tracking, link.on_abort = run.tracking, run.abort
        result = self.runner.run(execute_and_report(run, Options()))
        failure = result.failure
        if failure and isinstance(self.project, ShippedProject):
            failure = self.project.explained(failure)
        replayed = task.resumption.done if task.resumption else None
        return Report(
            *(link.execution, link.news(), result.status, failure, run.dictionary, run.warnings),
            *(run.is_destructive, run.record_count, run.summary, run.file, replayed),
            self.masker.within([run.dictionary]),
        )


_guard = threading.Lock()
_idle: dict[str, list[_Workspace]] = {}


def _borrow(session: str) -> _Workspace | None:
    with _guard:
        workspace = _idle[session].pop() if _idle.get(session) else None
    if workspace and workspace.expiry:
        workspace.expiry.cancel()
    return workspace


def _give_back(session: str, workspace: _Workspace, *, expires: bool) -> None:
    def expire() -> None:
        with _guard:
            if workspace not in _idle.get(session, ()):
                return
            _idle[session].remove(workspace)
            if not _idle[session]:
                del _idle[session]
        workspace.__exit__()

    with _guard:
        _idle.setdefault(session, []).append(workspace)
    if expires:
        workspace.expiry = threading.Timer(IDLE_SECONDS, expire)
        workspace.expiry.daemon = True
        workspace.expiry.start()


def close_all() -> None:
    with _guard, ExitStack() as stack:
        while _idle:
            for workspace in _idle.popitem()[1]:
                stack.push(workspace)


def execute(task: Task, worker: str, send: Callable[[Call], Reply], folder: Path | None = None) -> Report:
    """Never raises. A worker with a `folder` of its own outlives its coordinators, and must let go of theirs."""
    link, workspace = Link(task.id, worker, send), _borrow(task.session)
    try:
        workspace = workspace or _Workspace(link, task, folder)
        project = workspace.project
        with project.at_work() if isinstance(project, ShippedProject) else nullcontext():
            return workspace.execute(task, link)
    except Exception as error:
        masker: Masker = workspace.masker if workspace else task.masker
        failure = describe(error).masked(masker.mask)
        return Report(
            link.execution,
            link.news(),
            status.ERROR,
            failure._replace(path=(Frame(task.job_name), *failure.path)),
        )
    finally:
        if workspace:
            _give_back(task.session, workspace, expires=folder is not None)
