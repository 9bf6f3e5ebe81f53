"""One run of one job, from its first record in the journal to its last."""

import asyncio
import math
import os
import sqlite3
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from jobflow.ctl.types import Row
from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.journal.locks import Lock
from jobflow.journal.recorder import Recorder, Rehearsal
from jobflow.model.job import Job
from jobflow.model.loader import MAX_NESTING
from jobflow.runtime import binding, entering
from jobflow.runtime.children import Children
from jobflow.runtime.failures import ComponentFailed, Failure, Frame, describe
from jobflow.runtime.flow import Flow
from jobflow.runtime.observer import LogEntry, NodeState
from jobflow.runtime.replay import Plan, Replay
from jobflow.runtime.results import RunResult
from jobflow.runtime.session import Session
from jobflow.runtime.titles import title_of

if TYPE_CHECKING:
    from jobflow.runtime.embedding import Host
    from jobflow.runtime.executors.protocol import Task
    from jobflow.runtime.intake import IntakeFile
    from jobflow.storage import Files

T = TypeVar("T")

MAX_WARNINGS = 1000


class RunRequest(NamedTuple):
    job: Job
    parameters: Mapping[str, Any] = {}
    dictionary: Mapping[str, Any] = {}
    label: str | None = None
    group: str | None = None
    # A daemon runs in a process of its own, and outlives its caller.
    is_daemon: bool = False
    started_by: str | None = None
    # The file that the run, and all below it, work on.
    file: "IntakeFile | None" = None
    # Where it runs, if not on the project's executor.
    executor: str | None = None


class Run:
    """Construct it, `open` it, then `execute` it. With `stored` it continues a recorded run.

    With `plan` it is a dry run, which replays what is recorded, acts on nothing and writes nothing.
    """

    def __init__(
        self,
        session: Session,
        request: RunRequest,
        caller: "tuple[Run, str] | None" = None,
        stored: sqlite3.Row | None = None,
        plan: Plan | None = None,
    ) -> None:
        self.session = session
        self.request = request
        self.job = job = request.job
        self.parent = caller[0] if caller else None
        # The ids of the components through which it was called, outermost first.
        self.path: tuple[str, ...] = (*caller[0].path, caller[1]) if caller else ()
        if len(self.path) >= MAX_NESTING:
            hint = "Does a job call itself without end? A Loop has no such limit."
            raise JobflowError(f"Jobs are nested deeper than the limit of {MAX_NESTING}.", hint)
        self._stored = stored
        self.is_continued = stored is not None
        self.plan = plan
        self.given = job.interface.accept_parameters(request.parameters)
        self.entries = job.interface.accept_entries(request.dictionary)
        binding.protect(session, job, self.given)
        self.id = self.root_id = self.counter = 0
        self.states = {id: NodeState() for id in job.every_node}
        self.warnings: list[str] = []
        self.is_destructive = False
        self.file: IntakeFile | None = request.file or (self.parent.file if self.parent else None)
        # The ids of the tokens whose steps led to it, from the run that took up the file.
        self.caller_token = b""
        # What its steps reported for the file audit.
        self.record_count: int | None = None
        self.summary: str | None = None
        # When the calling step times out, by the monotonic clock.
        self.deadline = math.inf
        self.replay: Replay | None = None
        # Set if it runs as a subgraph.
        self.host: Host | None = None
        self.children = Children(self)
        self.lock: Lock | None = None
        self._held = ExitStack()
        self._worked_out: dict[object, Any] = {}
        self._flow: Flow | None = None
        self._scope: asyncio.Timeout | None = None
        self._abort_reason: str | None = None
        self._is_adopted = False
        self._tracking_of_worker: Row | None = None

    def open(self, parent_step: int | None = None) -> None:
        """Take the run's locks and enter it in the journal. A refusal leaves no trace."""
        with ExitStack() as held:
            exclusive = None
            if self.job.spec.exclusive and not self.plan:
                exclusive = entering.exclude_others(self.session, self.job)
                held.callback(exclusive.release)
            self._watermarks = entering.starting_watermarks(self.session, self.job, self._stored)
            self.dictionary = self.job.interface.starting_dictionary(self._watermarks | self.entries)
            self.start_time = datetime.now(UTC)
            if self._stored:
                self._continue(self._stored)
            else:
                self._create(parent_step)
            if exclusive:
                exclusive.sign(str(self.id))
            self._held = held.pop_all()

    def release_exclusion(self) -> None:
        """For a run that another process is about to take over."""
        self._held.close()

    def _create(self, parent_step: int | None) -> None:
        session = self.session
        self.seed = os.urandom(16)
        root_id = self.parent.root_id if self.parent and not self.request.is_daemon else None
        self.id, self.lock = entering.enter(self, root_id, parent_step, self._watermarks)
        self.root_id = root_id or self.id
        self.recorder = Recorder(session.journal, session.codec, self.id, 1)

    def _continue(self, stored: sqlite3.Row) -> None:
        session = self.session
        self.id, self.root_id, self.seed = stored["id"], stored["root_id"] or stored["id"], stored["seed"]
        self.counter = session.recall.counter(self.id)
        self.replay = Replay(self) if session.resumption else None
        attempt = stored["attempt"] + bool(self.replay)
        self.recorder = (Rehearsal if self.plan else Recorder)(
            session.journal, session.codec, self.id, attempt
        )
        if not self.plan:
            self.recorder.reopened(
                session.definition(self.job), session.project.profile, self.given, self.entries
            )

    def adopt(self, task: "Task") -> None:
        """On a worker, in place of `open`. The coordinator has opened the run, and will close it."""
        self._is_adopted = True
        self.identity, self.id, self.root_id = task.identity, task.identity["RUN_ID"], task.root_id
        self.path, self.seed, self.counter, self.dictionary = (
            task.path,
            task.seed,
            task.counter,
            task.dictionary,
        )
        self.file, self.caller_token, self.start_time = task.file, task.caller_token, datetime.now(UTC)
        self.recorder = Recorder(self.session.journal, self.session.codec, self.id, task.attempt)
        self.replay = Replay(self) if task.resumption else None

    def _built_in(self, name: str) -> Any:
        if name == "RUN_DIR":
            if not self.plan:
                # Jobs decrypt files into it, and it outlasts a failure.
                self._scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
            return str(self._scratch)
        return self.identity[name]

    @cached_property
    def identity(self) -> Row:
        return {
            "RUN_ID": self.id,
            "PARENT_RUN_ID": self.parent.id
            if self.parent
            else (self._stored and self._stored["parent_id"]) or self.id,
            "ROOT_RUN_ID": self.parent.identity["ROOT_RUN_ID"] if self.parent else self.id,
            "JOB_FILE": self.job.name,
            "PROJECT_DIR": str(self.session.project.root),
        }

    @cached_property
    def title(self) -> str | None:
        """What tells a child run from its job's other runs."""
        return None if self.parent is None or self.host else title_of(self)

    @property
    def folder(self) -> Path:
        """Shared by the runs under one lock. It is made by whoever puts a file there."""
        return self.session.journal.folder_of(self.root_id)

    @property
    def _scratch(self) -> Path:
        return self.folder / f"scratch-{self.id}"

    @cached_property
    def files(self) -> "Files":
        return self.session.files.with_connections(self.bindings.usable_connections)

    def once(self, key: object, work_out: Callable[[], T]) -> T:
        """Something worked out once for this run."""
        if key not in self._worked_out:
            self._worked_out[key] = work_out()
        value: T = self._worked_out[key]
        return value

    def count(self) -> int:
        self.counter += 1
        return self.counter

    def recall(self, key: str, read: Callable[[], T]) -> T:
        """What `read` gives; in a resumed run, what it gave the first time."""
        if self.replay:
            for recorded in self.session.recall.fact(self.id, key):
                value: T = recorded
                return value
        value = read()
        self.recorder.fact(key, value)
        return value

    def log(self, level: str, message: str, component: str | None = None, step: int | None = None) -> None:
        # What a replay logs was logged the first time.
        if self.plan or (self.replay and not self.replay.is_live):
            return
        entry = LogEntry(time.time(), level, component, self.session.masker.mask(message))
        self.recorder.log(step, component, entry.time, level, entry.message)
        self.session.observer.logged(self, entry)

    def add_warning(self, message: str) -> None:
        if len(self.warnings) < MAX_WARNINGS:
            self.warnings.append(self.session.masker.mask(message))
        elif len(self.warnings) == MAX_WARNINGS:
            self.warnings.append("There were more warnings; `jobflow show` has them all.")

    def take_tracking(self, tracking: Row) -> None:
        """Show the progress that a worker reports."""
        self._tracking_of_worker = tracking
        for id, state in tracking["components"].items():
            self.states.setdefault(id, NodeState()).take(state)

    def tracking(self) -> Row:
        if self._tracking_of_worker:
            return self._tracking_of_worker
        components = {id: state.to_json() for id, state in self.states.items()}
        return {"components": components, **(self._flow.tracking() if self._flow else {})}

    def abort(self, reason: str) -> None:
        """End the run as ABORTED, without failing whoever awaits it. Safe in a signal handler."""
        if self._abort_reason is None:
            self._abort_reason = reason
            if self._scope:
                self._loop.call_soon_threadsafe(self._cancel_work)

    def _cancel_work(self) -> None:
        if self._scope:
            self._scope.reschedule(0)

    def is_due_to_stop(self) -> bool:
        """For code that keeps the event loop from noticing."""
        if self._abort_reason or self._scope is None or time.monotonic() > self.deadline:
            return True
        is_wanted_dead = self.session.journal.read("SELECT 1 FROM kill_requests WHERE run_id = ?", self.id)
        return bool(is_wanted_dead) or (self.parent is not None and self.parent.is_due_to_stop())

    async def execute(self, status_if_cancelled: Callable[[], str] = lambda: status.ABORTED) -> RunResult:
        outcome, failure = status.FINISHED_OK, None
        here = (Frame(self.job.name),)
        if not self.plan:
            self.session.active[self.id] = self
            self.session.observer.run_started(self)
        try:
            await self._work()
        except asyncio.CancelledError:
            outcome = status_if_cancelled()
            reason = "It ran out of time." if outcome == status.TIMEOUT else "The run that called it ended."
            self._close(outcome, Failure(here, reason))
            raise
        except Exception as error:
            if isinstance(error, TimeoutError) and self._abort_reason:
                outcome, failure = status.ABORTED, Failure(here, self._abort_reason)
            else:
                outcome, failure = status.ERROR, describe(error)
                if not isinstance(error, ComponentFailed):
                    failure = failure._replace(path=here + failure.path)
        return self._close(outcome, failure)

    async def _work(self) -> None:
        self._loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(0 if self._abort_reason else None) as self._scope:
                if (executor := self._executor()) == "inline":
                    await self._work_here()
                else:
                    from jobflow.runtime.executors.coordinator import Assignment

                    await Assignment(self, executor).execute()
        finally:
            self._scope = None
            await self.children.abort()
        for field in self.job.interface.outputs:
            if self.dictionary[field.name] is None and self.job.interface.entries[field.name].required:
                raise JobflowError(f'The required output entry "{field.name}" was never set.')

    def _executor(self) -> str:
        if self.parent is None or self.plan or self.host or not self.session.delegates:
            return "inline"
        return self.request.executor or self.session.project.executor

    async def _work_here(self) -> None:
        self.bindings = binding.Bindings(self.session, self.job, self.given, self._built_in, self.file)
        self.parameters = self.bindings.parameters
        self.parameters.update(self.identity)
        if (defaults := self.bindings.defaults_in_force()) or self.replay:
            self.recorder.took_defaults(defaults)
        if self.job.surveys:
            from jobflow.runtime.surveys import surveyed_job

            self.job = await surveyed_job(self)
        self._flow = Flow(self)
        await self._flow.run()
        await self.children.finish()

    def _close(self, outcome: str, failure: Failure | None) -> RunResult:
        session, request = self.session, self.request
        failure = failure and failure.masked(session.masker.mask).in_run(self.title)
        outputs, tracking = self.job.interface.output_entries(self.dictionary), self.tracking()
        result = RunResult(
            *(self.id, self.job.name, outcome, outputs, self.warnings, failure),
            *(self.start_time, datetime.now(UTC), tracking, request.label, request.group),
        )
        if self.plan:
            return result
        del session.active[self.id]
        if self.request.file and f"/{self._scratch.name}/" in f"{self.dictionary.get('path')}/":
            self.request.file.scratch = self._scratch if result.ok else None
        elif result.ok and "RUN_DIR" in self.job.references:
            import shutil

            shutil.rmtree(self._scratch, ignore_errors=True)
        if self._is_adopted:
            return result
        with self._held:
            if not failure:
                entering.keep_watermarks(self, self._watermarks)
            self.recorder.ended(outcome, outputs, self.warnings, failure and failure.to_json(), tracking)
            if failure:
                self.recorder.log(None, None, time.time(), "error", str(failure))
            # Otherwise the end is committed along with the calling step's result.
            if self.job.spec.exclusive:
                self.recorder.commit()
        session.observer.run_ended(self, result)
        return result
