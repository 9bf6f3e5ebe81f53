"""Continues a run that failed, was stopped or died."""

import asyncio
import json
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, NamedTuple

from jobflow.ctl.types import Row
from jobflow.errors import JobflowError, did_you_mean
from jobflow.journal import status
from jobflow.journal.codec import Codec, decode_masked
from jobflow.journal.locks import Lock
from jobflow.journal.store import Journal
from jobflow.masking import Masker
from jobflow.model import wiring
from jobflow.model.diagnostics import Refused
from jobflow.model.job import Job
from jobflow.model.loader import Loader
from jobflow.model.project import Project
from jobflow.model.values import to_text
from jobflow.runtime import binding
from jobflow.runtime.component import Component
from jobflow.runtime.failures import Failure
from jobflow.runtime.launch import Options, off_the_loop, see_through, with_next
from jobflow.runtime.phases import phase_name
from jobflow.runtime.replay import Plan, Resumption, Verdict
from jobflow.runtime.results import RunResult
from jobflow.runtime.run import Run, RunRequest
from jobflow.runtime.session import Session

MAX_NAMED_STEPS = 10


class ResumeRequest(NamedTuple):
    run_id: int
    # Secure values, which are never stored, and any others that should now differ.
    parameters: Mapping[str, Any] = {}
    dictionary: Mapping[str, Any] = {}
    start_from: str | None = None
    in_doubt: Literal["rerun", "skip"] | None = None
    # Asks the user for a secure parameter, by its name.
    ask: Callable[[str], str] | None = None
    # Keep finished steps even if the job has changed since.
    keeps_finished: bool = False


class InDoubt(Refused):
    """Steps were under way at a crash, and only the user can tell whether they took effect."""


class Outlook(NamedTuple):
    plan: Plan
    # What would make a real resume refuse.
    obstacles: list[Refused]


def preview(project: Project, request: ResumeRequest) -> Outlook:
    """What a resume would reuse and run, without doing any of it."""
    with ExitStack() as cleanup:
        return _Resume(project, request, Options(), cleanup).outlook()


def resume(project: Project, request: ResumeRequest, options: Options = Options()) -> tuple[RunResult, Plan]:  # noqa: B008
    """Resume a run, and say what was reused. Raises Refused if nothing ran."""
    with ExitStack() as cleanup:
        resuming = _Resume(project, request, options, cleanup)
        for obstacle in resuming.outlook().obstacles:
            raise obstacle
        run, resumption = resuming.reopen()
        result = resuming.with_advice(see_through(run, options), resumption.done)
    return with_next(run, result, options), resumption.done


class _Resume:
    def __init__(
        self, project: Project, request: ResumeRequest, options: Options, cleanup: ExitStack
    ) -> None:
        self._request = request
        stored = _find(project, request.run_id)
        project = Project(Path(stored["project"] or project.root), project.profile or stored["profile"])
        project.choose_executor(options.executor)
        self._session = session = cleanup.enter_context(Session(Loader(project), options.observer))
        self._lock = Lock.take(session.journal.lock_path(request.run_id))
        if self._lock is None:
            raise Refused(
                f"Run {request.run_id} is still alive.", "Wait for it, or end it with `jobflow kill`."
            )
        cleanup.callback(lambda: self._lock.release() if self._lock else None)
        # Read again: another resume may have finished it just before we got the lock.
        self._stored = _resumable(session.recall.run(request.run_id))
        self._run_request = self._restore_request()
        session.recall.index(request.run_id)
        forced = self._forced(request.start_from) if request.start_from else {}
        session.resumption = Resumption(request.in_doubt == "skip", forced, request.keeps_finished, Plan())

    def _restore_request(self) -> RunRequest:
        session, stored, given = self._session, self._stored, dict(self._request.parameters)
        path = session.project.resolve(stored["job"])
        # Read once for its declarations, and checked below with the parameters that these let us restore.
        job = Loader(session.project).inspect(path)
        if not job.is_readable:
            session.loader.load(path)
        # First, or a secure parameter's default would stand in for the value that the run was given.
        blank, unstored = Masker(), []
        for name, value in _known(
            Codec(blank).decode(stored["parameters"]), job.interface.parameters
        ).items():
            if name not in given and blank.lost_in(value) == binding.secret_name(name):
                unstored.append(name)
        given |= self._ask_again(unstored)
        while True:
            binding.protect(session, job, job.interface.accept_parameters(given, complete=False))
            parameters = _known(session.codec.decode(stored["parameters"]), job.interface.parameters) | given
            lost = [name for name, value in parameters.items() if session.masker.lost_in(value)]
            if not lost:
                break
            given |= self._ask_again(lost, first_only=True)
        for value in self._request.dictionary.values():
            session.masker.notice(to_text(value))
        entries = _known(session.codec.decode(stored["inputs"]), job.interface.inputs) | dict(
            self._request.dictionary
        )
        for name in (name for name, value in entries.items() if session.masker.lost_in(value)):
            raise Refused(
                f'The entry "{name}" held a password, which is never stored.',
                f"Give it with -d {name}=VALUE.",
            )
        job = session.loader.load(path, parameters)
        binding.require_secrets(session, job, parameters)
        return RunRequest(job, parameters, entries, stored["label"], stored["execution_group"])

    def _ask_again(self, lost: list[str], *, first_only: bool = False) -> dict[str, str]:
        if ask := self._request.ask:
            return {name: ask(name) for name in (lost[:1] if first_only else lost)}
        if lost:
            raise Refused(
                f"Run {self._stored['id']} was given {', '.join(lost)}, and secure values are never stored.",
                f"Give {'them' if lost[1:] else 'it'} again: {' '.join(f'-p {name}=VALUE' for name in lost)}",
            )
        return {}

    def _forced(self, target: str) -> dict[str, set[str]]:
        """The step names from a component on, by job. A path such as "load/upload" picks among namesakes."""
        import networkx

        *callers, id = target.split("/")
        job = self._job_with(id, callers)
        node = job.nodes[id]
        if job.kind == "graph":
            return {job.name: {phase_name(number) for number in job.phases if number >= node.phase}}
        later = {each.id for each in job.nodes.values() if each.phase > node.phase}
        return {job.name: {id, *networkx.descendants(wiring.as_graph(job), id), *later}}

    def _job_with(self, id: str, callers: list[str]) -> Job:
        session, top = self._session, self._run_request.job
        if not callers and id in top.nodes:
            return top
        names = session.recall.jobs_called_by(self._request.run_id, callers[-1] if callers else None)
        jobs = {job.name: job for job in top.family()[1:] if not callers or job.name in names}
        paths = (session.project.resolve(name) for name in names if name not in jobs)
        jobs |= {job.name: job for job in (session.loader.load(path) for path in paths if path.is_file())}
        found = [job for job in jobs.values() if id in job.nodes]
        if len(found) > 1:
            where = " and ".join(job.name for job in found)
            raise Refused(
                f'There is a component "{id}" in {where}.', f"Name its caller too: --from CALLER/{id}"
            )
        if not found:
            known = [each for job in (top, *jobs.values()) for each in job.nodes]
            raise Refused(
                f'There is no component "{"/".join([*callers, id])}" in this run.', did_you_mean(id, known)
            )
        return found[0]

    def _rehearse(self) -> Plan:
        run = Run(self._session, self._run_request, stored=self._stored, plan=(plan := Plan()))
        run.open()
        off_the_loop(lambda: asyncio.run(run.execute()))
        return plan

    def outlook(self) -> Outlook:
        session, request = self._session, self._request
        assert session.resumption
        plan, obstacles = self._rehearse(), []
        if plan.hazards and request.start_from:
            session.resumption = session.resumption._replace(trusts_changed=True)
            plan = self._rehearse()
        if plan.hazards and not session.resumption.trusts_changed:
            changed = ", ".join(plan.paths(Verdict.CHANGED)) or "The job"
            obstacles.append(
                Refused(
                    f"{changed} has changed, so {', '.join(plan.hazards)} would run again, "
                    "but that has already moved or deleted files, or added records.",
                    "Use --keep-finished to apply the change only to what has yet to finish, "
                    "or say where to start again with --from COMPONENT.",
                )
            )
        if plan.strays:
            obstacles.append(
                Refused(
                    f"{', '.join(plan.strays)} has already moved or deleted files, or added records. It has since "
                    "been renamed or rewired, so that work would not be recognised, and would be done again.",
                    "Put the ids and edges back as they were; settings may differ. To do all of it again, "
                    f"resume with --from {next(iter(plan.strays.values()))}.",
                )
            )
        if not request.start_from and (later := self._overtaken_by()):
            obstacles.append(
                Refused(
                    f"Run {later} has since succeeded and moved the job's watermark, so it has covered what "
                    f"run {request.run_id} missed. A resume would write those records again.",
                    "If that does no harm, say where to start again with --from COMPONENT.",
                )
            )
        if not request.in_doubt and (doubts := session.recall.in_doubt(request.run_id)):
            obstacles.append(_in_doubt(doubts))
        return Outlook(plan, obstacles)

    def _overtaken_by(self) -> int | None:
        """The later run that has moved the watermark from which this one started, if it writes records."""
        session, stored, job = self._session, self._stored, self._run_request.job
        writers = (
            node.component
            for each in job.family()
            for node in each.nodes.values()
            if "out" not in node.outgoing and node.incoming
        )
        if not any(isinstance(each, Component) and each.touches_outside for each in writers):
            return None
        project = session.project
        found = session.recall.watermarks_after(project.key_of(job.name), project.profile, stored["id"])
        if found is None:
            return None
        later, reached = found
        started = job.interface.dictionary.defaults | session.codec.decode(stored["watermarks"])
        # An entry that the caller gave is a range of its own, as for a backfill.
        shared = reached.keys() - self._run_request.dictionary
        return later if any(started.get(name) != reached[name] for name in shared) else None

    def reopen(self) -> tuple[Run, Resumption]:
        session, resumption = self._session, self._session.resumption
        assert resumption
        run = Run(session, self._run_request, stored=self._stored)
        run.open()
        session.recall.settle(run.id, skip_in_doubt=resumption.skips_in_doubt, forced=resumption.forced)
        if any(session.staging_folder.glob("*")):
            session.leftovers.clear_local(session.files)
        run.lock, self._lock = self._lock, None
        return run, resumption

    def with_advice(self, result: RunResult, done: Plan) -> RunResult:
        """A resume that fails as before may be failing on what it reused."""
        failure, before = result.failure, self._stored["failure"]
        if not (failure and before and done.paths(Verdict.REUSED)):
            return result
        if failure[:2] != Failure.from_json(json.loads(before))[:2]:
            return result
        advice = (
            "It failed as before. If a reused step's result is the cause, resume with --from that component."
        )
        return result._replace(failure=failure._replace(hint=f"{failure.hint or ''} {advice}".strip()))


def _find(project: Project, run_id: int) -> sqlite3.Row:
    with Session(Loader(project)) as session:
        try:
            if not Journal.exists(project.home):
                raise JobflowError(
                    f"There are no runs in {project.root}.", "Run this inside the job's project."
                )
            return _resumable(session.recall.run(run_id))
        except JobflowError as error:
            raise Refused(error.message, error.hint) from error


def _resumable(stored: sqlite3.Row) -> sqlite3.Row:
    if stored["root_id"]:
        raise Refused(f"Run {stored['id']} is part of run {stored['root_id']}.", "Resume that one.")
    if stored["status"] == status.FINISHED_OK:
        raise Refused(f"Run {stored['id']} has already succeeded.", "Start a new one with `jobflow run`.")
    return stored


def _known(values: Row, declared: Any) -> Row:
    """Leaves out what the job has stopped declaring."""
    return {name: value for name, value in values.items() if name in declared}


def _described(step: sqlite3.Row) -> str:
    input, parameters = decode_masked(step["input"]), decode_masked(step["parameters"])
    which = step["label"] or ", ".join(f"{name}={to_text(value)}" for name, value in parameters.items())
    return (
        f"  {step['job']} > {step['component']} (run {step['run_id']}, step {step['number']})"
        + (f" with {to_text(input)[:200]}" if input else "")
        + (f" [{which[:200]}]" if which else "")
    )


def _in_doubt(steps: list[sqlite3.Row]) -> InDoubt:
    lines = [_described(step) for step in steps[:MAX_NAMED_STEPS]]
    if len(steps) > MAX_NAMED_STEPS:
        lines.append(f"  and {len(steps) - MAX_NAMED_STEPS} more")
    return InDoubt(
        "These steps are in doubt: they were cut off before their outcome was known, and are not marked repeatable.\n"
        + "\n".join(lines),
        "Find out whether they took effect, then resume with --in-doubt rerun or --in-doubt skip.",
    )
