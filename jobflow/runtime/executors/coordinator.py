"""The coordinator's side of a child run that a worker executes."""

import asyncio
import copy
import itertools
import os
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.journal.locks import Lock
from jobflow.masking import Masker
from jobflow.model.project import Project
from jobflow.model.templates import SECRET_PREFIX
from jobflow.runtime.executors.protocol import Call, News, Reply, Report, Task, Transport, WorkerLost
from jobflow.runtime.executors.shipping import python_sources, shippable
from jobflow.runtime.failures import ComponentFailed, StepFailed, describe
from jobflow.runtime.replay import Plan
from jobflow.runtime.turns import outlast

if TYPE_CHECKING:
    from jobflow.runtime.run import Run
    from jobflow.runtime.session import Session

# How long a worker gets to stop a child, before the coordinator stops listening to it.
STOP_SECONDS = 10

_task_ids = itertools.count(1)


def _transport(session: "Session", executor: str) -> Transport:
    def connect() -> Transport:
        if executor == "processes":
            from jobflow.runtime.executors.pool import Pool

            return Pool()
        from jobflow.runtime.executors.cluster import Cluster

        return Cluster(executor, session.project)

    return session.resource((Transport, executor), connect)


class Assignment:
    """One child run at a worker. The public methods after `execute` are what the worker may call."""

    def __init__(self, run: "Run", executor: str) -> None:
        self._run = run
        self._session = run.session
        self._executor = executor
        self._loop = asyncio.get_running_loop()
        self._guard = threading.Lock()
        self._execution: str | None = None
        self._abort: str | None = None
        self._is_over = False
        self._locks: dict[str, Lock] = {}

    async def execute(self) -> None:
        """Do the run's work, leaving its state as if it had been done here."""
        work = self._session.threads.start(self._delegate)
        try:
            await asyncio.shield(work.future())
        except asyncio.CancelledError:
            self._abort = "The run that called it ended."
            await outlast({work.future()}, STOP_SECONDS)
            # A child that finished just as it was being stopped must be recorded as finished.
            if not (work.has_succeeded and work.result().status == status.FINISHED_OK):
                raise
        finally:
            self._finish(work.result() if work.has_succeeded else None)
        try:
            failure = work.result().failure
        except WorkerLost as lost:
            raise JobflowError(
                f"The worker that ran it was lost{lost}.",
                'Another takes over for each further attempt that "retry" allows.',
            ) from None
        if failure and work.result().status == status.ABORTED:
            self._run.abort(failure.message)
            await self._loop.create_future()
        if failure:
            inner = failure._replace(path=failure.path[1:])
            raise ComponentFailed(failure.path[0], StepFailed(failure.message, inner=inner))

    def _delegate(self) -> Report:
        self._transport = _transport(self._session, self._executor)
        report = self._transport.run(self._task(), self._serve, lambda: self._is_over)
        if self._execution not in (None, report.execution):
            raise WorkerLost
        return report

    def _task(self) -> Task:
        run, session = self._run, self._session
        names = {
            name
            for job in run.job.family()
            for name in job.references_given(run.given if job is run.job else {})
        }
        secrets = {
            name: session.secret(name) for each in names if (name := each.removeprefix(SECRET_PREFIX)) != each
        }
        file = copy.copy(run.file)
        connections = dict(file.connections()) if file else {}
        if file:
            file.connections = partial(dict, connections)
        sent = [run.given, run.dictionary, secrets, connections]
        resumption = session.resumption._replace(done=Plan()) if run.replay and session.resumption else None
        return Task(
            id=next(_task_ids),
            session=session.key,
            job_file=session.project.name_of(run.job.path),
            job_name=run.job.name,
            job_version=hash(run.job.document.text),
            parameters=run.given,
            entries=run.entries,
            dictionary=run.dictionary,
            path=run.path,
            identity=run.identity,
            root_id=run.root_id,
            attempt=run.recorder.attempt,
            counter=run.counter,
            seed=run.seed,
            caller_token=run.caller_token,
            resumption=resumption,
            file=file,
            owns_file=run.request.file is not None,
            secrets=secrets,
            masker=self._guarded(sent),
        )

    def _guarded(self, sent: Any) -> Masker:
        """The secrets within what is about to be sent, as a masker for the worker."""
        masker = self._session.masker.within(sent)
        if masker.names() and not self._transport.is_private():
            raise JobflowError(
                f"It needs the {masker.names()[0]}, which is not sent over a clear connection beyond this machine.",
                "Use a tls:// address for the scheduler and its workers.",
            )
        return masker

    def _serve(self, call: Call) -> Reply:
        with self._guard:
            self._execution = self._execution or call.execution
            if self._is_over or call.execution != self._execution:
                return Reply(error=WorkerLost())
            try:
                self._take(call.news)
                self._session.journal.commit(sync=call.sync)
                return Reply(call.method and getattr(self, call.method)(*call.arguments), abort=self._abort)
            except JobflowError as error:
                return Reply(error=error, abort=self._abort)
            except Exception as error:
                # Raised here, it would look like the loss of the connection.
                return Reply(error=JobflowError(describe(error).message), abort=self._abort)

    def _take(self, news: News) -> None:
        for sql, values in news.statements:
            self._session.journal.write(sql, *values)
        if news.events or news.tracking:
            self._loop.call_soon_threadsafe(self._show, news)

    def _show(self, news: News) -> None:
        run, observer = self._run, self._session.observer
        if news.tracking and not self._is_over:
            run.take_tracking(news.tracking)
        for method, path, (subject, *rest) in news.events:
            if method == "logged":
                observer.logged(
                    run,
                    subject._replace(component="/".join(filter(None, (*path, subject.component))) or None),
                )
            else:
                observer.step_ended(run, "/".join((*path, subject)), *rest)

    def _finish(self, report: Report | None) -> None:
        run, session = self._run, self._session
        with self._guard:
            if report:
                self._take(report.news._replace(events=[], tracking=None))
                self._show(report.news)
            self._is_over = True
            for lock in self._locks.values():
                lock.release()
        if report is None or report.masker is None:
            run.recorder.abandon_below()
            return
        session.masker.absorb(report.masker)
        run.dictionary, run.warnings, run.is_destructive = (
            report.dictionary,
            report.warnings,
            report.is_destructive,
        )
        run.record_count, run.summary = report.record_count, report.summary
        if run.file and report.file:
            run.file.take_over(report.file)
        if session.resumption and report.replayed:
            session.resumption.done.absorb(report.replayed)

    def read(self, sql: str, *values: Any) -> list[dict[str, Any]]:
        return [
            dict(zip(map(str, range(len(row))), row, strict=True)) | dict(row)
            for row in self._session.journal.read(sql, *values)
        ]

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(self._session.journal, *arguments)

    def exclude(self, name: str, holder: str | None) -> str | None:
        """Take, or sign, the lock of an exclusive job. Gives its holder if another has it."""
        if name not in self._locks:
            lock = self._session.journal.exclude(name)
            if isinstance(lock, str):
                return lock
            assert isinstance(lock, Lock)
            self._locks[name] = lock
        self._locks[name].sign(holder or "")
        return None

    def release(self, name: str) -> None:
        self._locks.pop(name).release()

    def before_write(self, folder_url: str, name: str) -> None:
        assert self._run.file
        self._run.file.before_write(folder_url, name)

    def before_load(self) -> None:
        assert self._run.file
        self._run.file.before_load()

    def project(self) -> tuple[Project, dict[str, bytes] | None, Masker]:
        """The project's settings, its Python files unless the worker has them, and the secrets in both."""
        project = shippable(self._session.project)
        sources = None if self._transport.is_local else python_sources(project)
        defaults = [each.default for each in project.parameters.values()]
        texts = [each.decode(errors="replace") for each in (sources or {}).values()]
        return project, sources, self._guarded([defaults, project.connections, texts])

    def file(self, path: Path) -> bytes | None:
        """A job file, or a file of code."""
        if not os.path.isfile(path):
            return None
        content = path.read_bytes()
        self._guarded(content.decode(errors="replace"))
        return content

    def job_text(self) -> str:
        """The child's file as it was checked, whatever is on the disk by now."""
        self._guarded(text := self._run.job.document.text)
        return text

    def secret(self, name: str) -> str:
        """For a job that only a mapping names."""
        self._guarded(value := self._session.secret(name))
        return value
