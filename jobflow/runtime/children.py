"""A run's child runs: those it waits for, those in the background, and daemons."""

import asyncio
import sqlite3
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.model.values import to_text
from jobflow.runtime.failures import ComponentFailed, Frame, StepFailed
from jobflow.runtime.results import RunResult
from jobflow.runtime.turns import outlast

if TYPE_CHECKING:
    from jobflow.runtime.replay import Plan
    from jobflow.runtime.run import Run, RunRequest
    from jobflow.runtime.step import Step

POLL_SECONDS = 0.05


async def execute_within(step: "Step[Any]", child: "Run") -> RunResult:
    """Execute an opened child as a step's work. The step takes over what it reports."""
    try:
        result = await child.execute(lambda: status.TIMEOUT if step.has_timed_out else status.ABORTED)
    finally:
        step.is_destructive |= child.is_destructive
    step.report(child.summary, child.record_count)
    for warning in result.warnings:
        step.pass_on_warning(warning)
    return result


class Children:
    def __init__(self, run: "Run") -> None:
        self._run = run
        self._running: dict[int, tuple[Run, asyncio.Task[None]]] = {}
        self._daemons: dict[int, str | None] = {}
        # Background runs that failed, and that no component has dealt with so far.
        self._failed: dict[int, tuple[Frame, RunResult]] = {}
        self._handled: set[int] = set()
        # Background runs that a replayed step once started, and that have yet to succeed.
        self._dormant: dict[int, tuple[Frame, RunRequest]] = {}

    def _child(
        self, component: str, request: "RunRequest", run_id: int | None, plan: "Plan | None" = None
    ) -> "Run":
        run = self._run
        stored: sqlite3.Row | None = run.session.recall.run(run_id) if run_id else None
        if stored and (stored["job"] != request.job.name or stored["root_id"] is None):
            stored = None
        return type(run)(run.session, request, (run, component), stored, plan)

    def _open(self, step: "Step[Any]", request: "RunRequest") -> "Run":
        child = self._child(step.component, request, step.child_id)
        child.caller_token = b"" if request.file else self._run.caller_token + step.token.id
        child.open(step.number)
        step.child_id, step.child_title = child.id, child.title
        self._run.recorder.step_called(step.number or 0, child.id)
        step.result["runId"] = child.id
        self._point_out_overrides(step, child)
        return child

    def _point_out_overrides(self, step: "Step[Any]", child: "Run") -> None:
        """Whoever starts a job with `-p DB_URL=test` hardly means its children to use the usual database."""
        run, configured = self._run, self._run.session.project.parameters
        for name in sorted((run.given.keys() & configured.keys()) - child.given.keys()):
            is_used = name in child.job.references_given(child.given)
            if is_used and to_text(run.given[name]) != to_text(configured[name].default):
                message = (
                    f'{child.job.name} takes "{name}" from jobflow.toml, and not the value that this run was given. '
                    'List it in "passParameters", or use a profile.'
                )
                run.once(message, partial(step.warn, message))

    async def call(self, step: "Step[Any]", request: "RunRequest") -> RunResult:
        """Run a child to its end. A resumed step continues the child that it had started."""
        if request.is_daemon:
            return await self.wait(self.start(step, request))
        child = self._open(step, request)
        child.deadline = step.deadline
        return await execute_within(step, child)

    def start(self, step: "Step[Any]", request: "RunRequest") -> int:
        """Start a child in the background, and give its id."""
        if request.is_daemon and not self._run.session.starts_daemons:
            raise JobflowError(
                "A job on a worker cannot start a daemon.", 'Run its caller with "executor": "inline".'
            )
        child = self._open(step, request)
        step.notes["background"] = True
        if request.is_daemon:
            from jobflow.runtime.daemons import detach

            detach(child)
            self._daemons[child.id] = request.group
        else:
            self._launch(step.frame, child)
        return child.id

    def _launch(self, frame: Frame, child: "Run") -> None:
        async def execute() -> None:
            try:
                result = await child.execute()
            finally:
                del self._running[child.id]
            self._run.recorder.commit()
            for warning in result.warnings:
                self._run.add_warning(warning)
            if not result.ok and child.id not in self._handled:
                self._failed[child.id] = frame, result

        self._running[child.id] = child, asyncio.create_task(execute())

    def result(self, run_id: int) -> RunResult:
        """How a child of this run stands now."""
        session = self._run.session
        self._run.recorder.commit()
        rows = session.journal.read(
            "SELECT root_id FROM runs WHERE id = ? AND parent_id = ?", run_id, self._run.id
        )
        if not rows:
            raise JobflowError(
                f"Run {run_id} is not a child of this run.", "Map runId from the step that started it."
            )
        # Asked first: a run that ends in between would otherwise look dead.
        is_alive = rows[0]["root_id"] is not None or session.journal.is_alive(run_id)
        row = session.recall.run(run_id)
        return RunResult.from_journal(row, session.codec.decode(row["outputs"] or "{}"), is_alive=is_alive)

    async def wait(self, run_id: int, seconds: float | None = None) -> RunResult:
        """How a child stands once it has ended, or after `seconds`."""
        if run_id in self._running:
            await asyncio.wait([self._running[run_id][1]], timeout=seconds)
            return self.result(run_id)
        clock = asyncio.get_running_loop().time
        deadline = float("inf") if seconds is None else clock() + seconds
        while (result := self.result(run_id)).status == status.RUNNING and clock() < deadline:
            await asyncio.sleep(min(POLL_SECONDS, deadline - clock()))
        return result

    def in_group(self, group: str) -> list[int]:
        """The children of an execution group that are still running."""
        daemons = [
            id
            for id, own in self._daemons.items()
            if own == group and self.result(id).status == status.RUNNING
        ]
        active = self._run.session.active.values()
        return [run.id for run in active if run.parent is self._run and run.request.group == group] + daemons

    async def kill(self, run_id: int, *, with_daemons: bool = False) -> RunResult:
        """Abort a child, with all below it but daemons, and wait until it has ended."""
        from jobflow.runtime.daemons import daemons_below, request_kill

        session = self._run.session
        if self.result(run_id).status == status.RUNNING:
            if run_id in session.active:
                session.active[run_id].abort(f"It was killed by run {self._run.id}.")
            else:
                request_kill(session.journal, run_id)
        result = await self.wait(run_id)
        for daemon in daemons_below(session.journal, run_id) if with_daemons else ():
            request_kill(session.journal, daemon)
            while session.journal.is_alive(daemon):
                await asyncio.sleep(POLL_SECONDS)
        return result

    def count_as_handled(self, run_ids: Iterable[int]) -> None:
        for run_id in run_ids:
            self._failed.pop(run_id, None)
            self._dormant.pop(run_id, None)
            if run_id in self._running:
                self._handled.add(run_id)

    async def rehearse(
        self, component: str, request: "RunRequest", run_id: int, plan: "Plan"
    ) -> RunResult | None:
        """Replay a recorded child without acting. None if there is nothing of it to continue."""
        child = self._child(component, request, run_id, plan)
        if not child.is_continued:
            return None
        child.open()
        return await child.execute()

    def remember(self, step: "Step[Any]", request: "RunRequest", run_id: int) -> None:
        """Note a background child that a replayed step had started."""
        if request.is_daemon:
            self._daemons[run_id] = request.group
        elif (result := self.result(run_id)).ok:
            for warning in result.warnings:
                self._run.add_warning(warning)
        else:
            self._dormant[run_id] = step.frame, request

    def awaken(self) -> None:
        """Continue the background children that the replay has not shown to be dealt with."""
        for run_id, (frame, request) in self._dormant.items():
            child = self._child(frame.component or "", request, run_id)
            child.open()
            self._launch(frame, child)
        self._dormant.clear()

    async def finish(self) -> None:
        """Wait for the background children, and fail if one failed that nothing dealt with."""
        if plan := self._run.plan:
            for run_id, (frame, request) in self._dormant.items():
                plan.is_settled = False
                await self.rehearse(frame.component or "", request, run_id, plan)
            return
        self.awaken()
        if self._running:
            await asyncio.gather(*(asyncio.shield(task) for _, task in self._running.values()))
        for frame, result in self._failed.values():
            raise ComponentFailed(frame, StepFailed(str(result.error), inner=result.failure))

    async def abort(self) -> None:
        if self._running:
            for child, _ in self._running.values():
                child.abort("The run that started it ended.")
            await outlast({task for _, task in self._running.values()})
