"""Starts top-level runs and sees them to their end."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.journal.locks import Lock
from jobflow.journal.recorder import Recorder
from jobflow.journal.store import JournalError
from jobflow.masking import Masker, map_strings, mask_urls
from jobflow.model import templates
from jobflow.model.diagnostics import Refused
from jobflow.model.loader import Loader
from jobflow.model.project import Project, locate_job
from jobflow.runtime import binding
from jobflow.runtime.failures import Failure, Frame
from jobflow.runtime.interrupts import aborting_on_signals
from jobflow.runtime.observer import Observer
from jobflow.runtime.results import RunResult
from jobflow.runtime.run import Run, RunRequest
from jobflow.runtime.session import Session

T = TypeVar("T")

TICK_SECONDS = 0.2
MAX_CHAIN_LENGTH = 100


class Options(NamedTuple):
    observer: Observer | None = None
    # Take over SIGINT, SIGTERM and SIGHUP: for a process that exists only for this run.
    handles_signals: bool = False
    started_by: str | None = None
    # Nobody sees a refusal, as under a scheduler, so it is sent as an alert.
    is_unattended: bool = False
    # Where child jobs run, in place of what jobflow.toml says.
    executor: str | None = None


def run_job(
    path: Path,
    parameters: Mapping[str, Any],
    dictionary: Mapping[str, Any],
    profile: str | None = None,
    options: Options = Options(),  # noqa: B008
) -> RunResult:
    """Check a job and run it. Raises Refused if nothing ran."""
    project, path = locate_job(path, profile)
    project.choose_executor(options.executor)
    loader = Loader(project)
    try:
        job = loader.load(path, parameters)
        return run_request(
            loader, RunRequest(job, parameters, dictionary, started_by=options.started_by), options
        )
    except Refused as error:
        if options.is_unattended:
            _alert_refusal(project, project.name_of(path), mask_urls(str(error)))
        raise


def _alert_refusal(project: Project, job: str, cause: str) -> None:
    if project.config.has_alerts:
        from jobflow.alerts import Alert, send

        send(project, Alert("refused", job, cause))


def _alerting(run: Run) -> AbstractContextManager[None]:
    if not (run.session.sends_alerts and run.session.project.config.has_alerts):
        return nullcontext()
    from jobflow.alerts.watching import watching

    return watching(run)


def run_request(
    loader: Loader, request: RunRequest, options: Options, masker: Masker | None = None, depth: int = 0
) -> RunResult:
    with Session(loader, options.observer, masker) as session:
        run = Run(session, request)
        binding.require_secrets(session, request.job, request.parameters)
        run.open()
        result = see_through(run, options)
    return with_next(run, result, options, depth)


def off_the_loop(function: Callable[[], T]) -> T:
    """A caller may already be inside an event loop, as in a notebook, where no second can start."""
    loop = None
    with suppress(RuntimeError):
        loop = asyncio.get_running_loop()
    if loop is None:
        return function()
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def see_through(run: Run, options: Options) -> RunResult:
    """Execute an opened run that holds its own lock, and release that."""
    session = run.session
    assert run.lock
    _keep_executor(run, options.executor)
    if run.replay:
        run.recorder.log(None, None, time.time(), "info", f"Resumed, as attempt {run.recorder.attempt}.")
    with _alerting(run):
        try:
            result = _execute_and_record(run, options)
        except JournalError as error:
            # Steps have run, so this is a failed run and no refusal. The history will show it as dead.
            session.journal.forget_waiting()
            failure = Failure((Frame(run.job.name),), error.message, error.hint)
            return RunResult(
                run.id, run.job.name, status.ERROR, {}, run.warnings, failure, run.start_time, None, {}
            )
        finally:
            run.lock.release()
    if session.project.config.retention and result.status != status.ABORTED:
        _prune_after(run)
    return result._replace(
        dictionary={k: map_strings(v, session.masker.mask) for k, v in result.dictionary.items()}
    )


def _keep_executor(run: Run, chosen: str | None) -> None:
    """A resume goes on with the executor that the run was last given."""
    if chosen:
        run.recorder.chose_executor(chosen)
    elif run.is_continued:
        run.session.project.choose_executor(run.session.recall.run(run.id)["executor"])


def _execute_and_record(run: Run, options: Options) -> RunResult:
    try:
        result = off_the_loop(lambda: asyncio.run(execute_and_report(run, options)))
        if result.ok:
            _tidy(run)
        return result
    finally:
        run.session.journal.flush(sync=True)


def _prune_after(run: Run) -> None:
    from jobflow.runtime.history import apply_retention

    try:
        apply_retention(run.session.project, run.session.journal, run.start_time.timestamp())
    except (JobflowError, OSError) as error:
        run.log("warn", f"Old runs could not be pruned: {error}")


async def execute_and_report(run: Run, options: Options) -> RunResult:
    ticker = asyncio.create_task(_tick(run))
    try:
        with aborting_on_signals(run.abort) if options.handles_signals else nullcontext():
            return await run.execute()
    finally:
        ticker.cancel()


async def _tick(root: Run) -> None:
    """Keeps the journal current for onlookers, and looks there for requests to stop."""
    session = root.session
    recorded: dict[int, Any] = {}
    try:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            current = {id: run.tracking() for id, run in session.active.items()}
            for id, tracking in current.items():
                if tracking != recorded.get(id):
                    session.active[id].recorder.progressed(tracking)
            recorded = current
            session.journal.flush()
            for (id,) in session.journal.read("SELECT run_id FROM kill_requests"):
                if id in session.active:
                    session.active[id].abort("It was killed on request.")
                    session.journal.write("DELETE FROM kill_requests WHERE run_id = ?", id)
    except JobflowError as error:
        root.abort(str(error))


def _tidy(run: Run) -> None:
    """Drop what only a resume would have needed."""
    run.session.recall.forget_replay(run.id)
    for path in run.folder.glob("edge-*"):
        path.unlink()
    if run.folder.is_dir() and not os.listdir(run.folder):
        run.folder.rmdir()


def with_next(run: Run, result: RunResult, options: Options, depth: int = 0) -> RunResult:
    """Run the jobs that `next` names for this outcome, in order. A run that was stopped starts none."""
    if result.status == status.ABORTED:
        return result
    session, following = run.session, []
    for spec in run.job.spec.next:
        if spec.on not in ("always", "success" if result.ok else "failure"):
            continue
        try:
            if depth >= MAX_CHAIN_LENGTH:
                raise Refused(f'A chain of "next" jobs may be at most {MAX_CHAIN_LENGTH} long.')
            name, parameters = templates.fill([spec.job, spec.parameters], run.parameters.__getitem__)
            job = session.loader.load(session.project.resolve(name), parameters)
            request = RunRequest(job, parameters, started_by=f"next of run {run.id}")
            following.append(run_request(session.loader, request, options, session.masker, depth + 1))
        except Refused as error:
            failure = Failure((Frame(spec.job),), error.message, error.hint).masked(session.masker.mask)
            _alert_refusal(session.project, spec.job, str(failure))
            ended = result.end_time or result.start_time
            following.append(RunResult(0, spec.job, status.ERROR, {}, [], failure, ended, ended, {}))
        if following[-1].status == status.ABORTED:
            break
    return result._replace(following=tuple(following))


def continue_detached(
    root: Path, profile: str | None, run_id: int, descriptor: int, given: tuple[Any, Any], masker: Masker
) -> None:
    """Execute a daemon's run, which its parent has entered in the journal and locked."""
    loader = Loader(Project(root, profile))
    with Session(loader, masker=masker) as session:
        stored = session.recall.run(run_id)
        lock = Lock(session.journal.lock_path(run_id), descriptor)
        try:
            job = loader.load(loader.project.resolve(stored["job"]), given[0])
            run = Run(
                session, RunRequest(job, *given, stored["label"], stored["execution_group"]), stored=stored
            )
            run.open()
        except JobflowError as error:
            failure = Failure((Frame(stored["job"]),), error.message, error.hint).masked(masker.mask)
            Recorder(session.journal, session.codec, run_id, 1).ended(
                status.ERROR, {}, [], failure.to_json(), {}
            )
            if session.project.config.has_alerts:
                from jobflow.alerts import Alert, send

                send(session.project, Alert("failed", stored["job"], str(failure), run_id))
            return
        run.lock = lock
        see_through(run, Options(handles_signals=True))
