"""Checks cases against their jobs, and runs them."""

import asyncio
import os
import tempfile
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.journal.recorder import Recorder
from jobflow.model.diagnostics import Diagnostic, InvalidJob
from jobflow.model.job import Job
from jobflow.model.loader import Loader
from jobflow.model.values import format_duration
from jobflow.runtime.launch import Options, see_through
from jobflow.runtime.observer import LogEntry, Observer
from jobflow.runtime.run import Run, RunRequest
from jobflow.secret_store import environment_without_secrets
from jobflow.testing.cases import Case, read_cases
from jobflow.testing.expectations import Comparison, Mismatch
from jobflow.testing.references import References
from jobflow.testing.scratch import Scratch, ScratchLoader, find_code
from jobflow.testing.stand_ins import CaseSession

LOG_LINES_KEPT = 20


class Verdict(NamedTuple):
    case: Case
    # Why it failed; empty if it passed.
    failures: list[str]
    log: list[str]
    seconds: float


def _load(case: Case, loader: Loader, path: Path) -> Job:
    loader.project.connections |= case.spec.connections
    return loader.load(path, case.spec.parameters)


def _check(case: Case) -> list[Diagnostic]:
    """Reads the real project, and writes nothing."""
    pointer = ("profile",)
    try:
        project, path = case.locate_job()
        pointer = ("job",)
        declared = Loader(project).read(path)
        for name in case.spec.parameters if declared.is_readable else ():
            case.require_known(("parameters", name), declared.interface.parameters, "parameter")
        pointer = ("parameters",)
        job = _load(case, Loader(project), path)
        job.interface.accept_parameters(case.spec.parameters)
    except InvalidJob:
        raise
    except JobflowError as error:
        raise case.mistake(pointer, _in_terms_of_tests(error)) from None
    return References(case, project.zone).problems(job)


def _in_terms_of_tests(error: JobflowError) -> JobflowError:
    is_for_command_line = (error.hint or "").startswith("Give it with -")
    return JobflowError(error.message, "Give it in the test file.") if is_for_command_line else error


def checked_cases(paths: Iterable[Path]) -> list[Case]:
    """The cases of test files. Raises InvalidJob with every problem in them and their jobs."""
    cases: list[Case] = []
    problems: list[Diagnostic] = []

    @contextmanager
    def collecting() -> Iterator[None]:
        try:
            yield
        except InvalidJob as error:
            problems.extend(error.diagnostics)

    for path in paths:
        with collecting():
            cases += read_cases(path)
    for case in cases:
        with collecting():
            problems += _check(case)
    if problems:
        raise InvalidJob(list(dict.fromkeys(problems)))
    return cases


class _Watch(Observer):
    """Keeps the end of the log, and ends a run that takes too long."""

    def __init__(self, case: Case) -> None:
        self._limit = case.spec.timeout
        self.log: deque[str] = deque(maxlen=LOG_LINES_KEPT)
        self.has_expired = False

    def run_started(self, run: Run) -> None:
        if self._limit and run.parent is None:
            asyncio.get_running_loop().call_later(self._limit.total_seconds(), self._expire, run)

    def _expire(self, run: Run) -> None:
        self.has_expired = True
        run.abort(f'The case did not end within its "timeout" of {format_duration(self._limit)}.')

    def logged(self, run: Run, entry: LogEntry) -> None:
        source = "/".join((*run.path, entry.component or run.job.name))
        self.log.append(f"{entry.level} {source}: {entry.message}")


@contextmanager
def _inside(scratch: Scratch) -> Iterator[None]:
    """Scripts and Python functions, too, find the copy and its history, and no real secret."""
    kept = environment_without_secrets()
    kept["JOBFLOW_HOME"] = str(scratch.top / ".jobflow")
    with chdir(scratch.root), patch.dict(os.environ, kept, clear=True):
        yield


def run_cases(cases: Iterable[Case], *, handles_signals: bool = False) -> Iterator[Verdict]:
    """Run checked cases, each in a new copy of its project."""
    code: dict[Path, list[Path]] = {}
    for case in cases:
        started, watch = time.monotonic(), _Watch(case)
        project, path = case.locate_job()
        if project.root not in code:
            code[project.root] = find_code(project.root)
        with tempfile.TemporaryDirectory(prefix="jobflow-test-", ignore_cleanup_errors=True) as top:
            scratch = Scratch(Path(top).resolve(), project.root, code[project.root], case.root)
            try:
                with _inside(scratch):
                    failures = _run(case, scratch, project.name_of(path), Options(watch, handles_signals))
            except JobflowError as error:
                failures = [str(_in_terms_of_tests(error))]
        yield Verdict(case, failures, list(watch.log), time.monotonic() - started)


def _run(case: Case, scratch: Scratch, name: str, options: Options) -> list[str]:
    watch = options.observer
    assert isinstance(watch, _Watch)
    scratch.write(case.spec.files)
    loader = ScratchLoader(scratch, case.spec.profile)
    job = _load(case, loader, scratch.root / name)
    with CaseSession(loader, watch, case, scratch) as session:
        run = Run(session, _request(case, job, session))
        run.open()
        result = see_through(run, options)
        if result.status == status.ABORTED and not watch.has_expired:
            raise KeyboardInterrupt
        found = [*session.problems, *session.fence.breaches, *_never_found(case, session)]
        failures = map(str, found or Comparison(case, session).mismatches(result, run.dictionary))
        return [session.masker.mask(text) for text in dict.fromkeys(failures)]


def _request(case: Case, job: Job, session: CaseSession) -> RunRequest:
    """Entries that are no inputs are persistent, and are entered as an earlier run would have left them."""
    given, project = case.spec.dictionary, session.project
    inputs = {name: value for name, value in given.items() if name in job.interface.inputs}
    if marks := {name: value for name, value in given.items() if name not in inputs}:
        recorder = Recorder(session.journal, session.codec, 0, 1)
        recorder.watermarks(project.key_of(job.name), project.profile, marks)
    return RunRequest(job, case.spec.parameters, inputs)


def _never_found(case: Case, session: CaseSession) -> Iterator[Mismatch]:
    """Ids that the check could not look up, and that no child of the run turned out to have."""
    for pointer, address, _ in session.references.addresses():
        for *callers, id in (address[: length + 1] for length in range(len(address))):
            if session.is_found.get((*callers, id)) is False:
                detail = f'No job that "{"/".join(callers)}" ran has a component "{id}".'
                yield Mismatch(case.place(pointer, key=True), "unknown component", detail)
