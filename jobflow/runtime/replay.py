"""The resume rules: which recorded steps are reused, and which run again."""

import math
from collections import Counter
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.journal.recall import RecordedStep
from jobflow.model.job import Node
from jobflow.runtime import commits
from jobflow.runtime.phases import PHASE_PREFIX
from jobflow.runtime.strays import Coverage
from jobflow.runtime.turns import Turns

if TYPE_CHECKING:
    from jobflow.runtime.run import Run, RunRequest
    from jobflow.runtime.step import Outcome, Step

# In a dry run, the epochs of tokens that come from a step that would run again.
_AFTER_RERUN = 1 << 61
_AFTER_CHANGE = 1 << 62


class Verdict(Enum):
    REUSED = "reused"
    NEW = "not run yet"
    UNFINISHED = "did not finish"
    FAILED = "failed"
    CHANGED = "changed"
    FOLLOWS = "follows a step that runs again"
    FORCED = "forced by --from"
    FORCED_INSIDE = "holds a step that runs again"


# With these, a child job starts anew. With the others, its recorded run is continued.
_START_OVER = (Verdict.FOLLOWS, Verdict.FORCED)


class Plan:
    """Counts of steps by their components' paths and verdicts."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, Verdict]] = Counter()
        # Steps that have moved or deleted files or added records, and that a change would make run again.
        self.hazards: dict[str, None] = {}
        # Such steps that an edit has cut loose, each with the component from which they would be done anew.
        self.strays: dict[str, str] = {}
        self.is_settled = True

    def note(self, path: str, verdict: Verdict) -> None:
        self.counts[path, verdict] += 1
        self.is_settled &= verdict is Verdict.REUSED

    def absorb(self, other: "Plan") -> None:
        self.counts.update(other.counts)
        self.hazards |= other.hazards
        self.strays |= other.strays
        self.is_settled &= other.is_settled

    def paths(self, verdict: Verdict) -> list[str]:
        return [path for path, each in self.counts if each is verdict]


class Resumption(NamedTuple):
    skips_in_doubt: bool
    # By job, the components that `--from` reaches.
    forced: dict[str, set[str]]
    # Set when the user has chosen to keep finished steps although they have changed.
    trusts_changed: bool
    # What the real run has reused and run again.
    done: Plan


class Replay:
    """One run's side of a resume."""

    def __init__(self, run: "Run") -> None:
        assert run.session.resumption
        self._run = run
        self._resumption = run.session.resumption
        self._forced = self._resumption.forced.get(run.job.name, set()) if run.plan else set()
        self.is_live = False
        # The numbers of the steps whose results would only fail their mappings once more.
        self.unusable: set[int] = set()
        # The latest sequence so far. Later phases follow it.
        self.epoch = 0
        self._recorded_until = run.counter
        self._coverage = Coverage(run)

    def end_rehearsal(self, plan: Plan) -> None:
        for id, cause in self._coverage.strays(self._forced).items():
            plan.strays["/".join((*self._run.path, id))] = "/".join((*self._run.path[-1:], cause))

    def phase_epoch(self) -> int:
        return self._run.counter if self._run.counter > self._recorded_until else self.epoch

    @cached_property
    def _doomed(self) -> set[str]:
        """Components whose failure is sure to fail the job, so that replaying one is pointless."""
        nodes = [node for phase in self._run.job.phases.values() for node in phase]
        leads_to_failure: set[str] = set()
        for node in reversed(nodes):
            following = _targets(node, node.component.sure_output)
            if (node.enabled and node.component.fails_job) or any(
                each.id in leads_to_failure for each in following
            ):
                leads_to_failure.add(node.id)
        return {
            node.id
            for node in nodes
            if any(target.id in leads_to_failure for target in _targets(node, "error"))
        }

    def _judge(self, step: "Step[Any]", recorded: RecordedStep | None, epoch: int) -> Verdict:
        if recorded is None:
            return Verdict.NEW
        if recorded.redo == status.REDO_FORCED or step.component in self._forced:
            return Verdict.FORCED
        if recorded.sequence < epoch:
            return Verdict.FOLLOWS
        is_skipped = self._resumption.skips_in_doubt and not step.is_repeatable
        if recorded.status == status.ABORTED or (recorded.status == status.RUNNING and not is_skipped):
            return Verdict.UNFINISHED
        has_failed = recorded.status in status.FAILURES
        # A graph's phase may have succeeded, and yet have sent on the failure that ended the job.
        if recorded.redo == status.REDO_FAILED or (
            has_failed and (recorded.redo or step.component in self._doomed)
        ):
            return Verdict.FAILED
        if recorded.number in self.unusable:
            return Verdict.FAILED
        if recorded.fingerprint != step.fingerprint and not self._resumption.trusts_changed:
            return Verdict.CHANGED
        return Verdict.REUSED

    async def consider(self, step: "Step[Any]", turns: Turns | None, epoch: int) -> "Outcome | None":
        """The recorded outcome, if it stands. If not, the step is made ready to run."""
        run = self._run
        recorded = run.session.recall.step(run.id, step.component, step.token.id)
        self._coverage.note(step.component, recorded)
        verdict = self._judge(step, recorded, epoch)
        is_hazard = verdict is Verdict.CHANGED and not (
            step.continues_earlier or (recorded and recorded.child_id)
        )
        is_kept = step.is_final and verdict is Verdict.REUSED
        if recorded and recorded.child_id and verdict not in _START_OVER and not is_kept:
            verdict = await self._look_inside(step, recorded, verdict)
        path = "/".join((*run.path, step.component))
        (run.plan or self._resumption.done).note(path, verdict)
        if recorded and verdict is Verdict.REUSED:
            return await self._reuse(step, recorded, turns)
        if run.plan:
            is_hazard |= verdict is Verdict.FOLLOWS and epoch == _AFTER_CHANGE
            if is_hazard and recorded and recorded.destructive:
                run.plan.hazards[path] = None
            return self._pretend(step, recorded, verdict, epoch)
        if turns:
            await turns.in_recorded_order(math.inf)
        self.is_live = True
        step.was_cut_off = verdict is Verdict.UNFINISHED
        run.children.awaken()
        if recorded:
            run.recorder.redo([recorded.number], status.SUPERSEDED)
            if recorded.status != status.FINISHED_OK:
                commits.drop(run, recorded.number)
            step.child_id = None if verdict in _START_OVER else recorded.child_id
        return None

    def _request(self, step: "Step[Any]") -> "RunRequest | None":
        try:
            return step.child() if step.child else None
        except JobflowError:
            # A job that has since gone is no reason to repeat it. If it must run, the step says what is wrong.
            return None

    async def _look_inside(self, step: "Step[Any]", recorded: RecordedStep, verdict: Verdict) -> Verdict:
        """A step that ran a child is unchanged only if replaying the child finds nothing to do."""
        run, child_id = self._run, recorded.child_id or 0
        request = self._request(step)
        if request is None or request.is_daemon:
            return verdict
        before = run.children.result(child_id)
        if verdict is Verdict.REUSED and not before.ok:
            definition = run.session.recall.run(child_id)["definition"]
            is_mended = recorded.status in status.FAILURES and definition != run.session.definition_key(
                request.job
            )
            if not is_mended or self._resumption.trusts_changed:
                return verdict
            verdict = Verdict.CHANGED
        if verdict is not Verdict.REUSED and not run.plan:
            return verdict
        inside = Plan()
        try:
            after = await run.children.rehearse(step.component, request, child_id, inside)
        except JobflowError:
            after = None
        is_same = (
            after is not None and after.ok and after.dictionary == run.children.result(child_id).dictionary
        )
        if verdict is Verdict.REUSED and inside.is_settled and (is_same or self._resumption.trusts_changed):
            return verdict
        if run.plan:
            run.plan.absorb(inside)
        if verdict is not Verdict.REUSED:
            return verdict
        is_forced = inside.paths(Verdict.FORCED) and not inside.paths(Verdict.CHANGED)
        return Verdict.FORCED_INSIDE if is_forced else Verdict.CHANGED

    async def _reuse(self, step: "Step[Any]", recorded: RecordedStep, turns: Turns | None) -> "Outcome":
        run = self._run
        if turns:
            await turns.in_recorded_order(recorded.sequence)
        step.notes = run.session.codec.decode(recorded.notes or "{}")
        step.is_destructive, results = bool(recorded.destructive), self._results(recorded)
        is_assumed = recorded.status in (status.ASSUMED_OK, status.RUNNING)
        if intent := commits.recalled(run, recorded.number) if is_assumed else None:
            results, step.notes, step.is_destructive = (
                intent["results"],
                intent["notes"],
                intent["destructive"],
            )
        elif is_assumed and step.component.startswith(PHASE_PREFIX):
            step.pass_on_warning(f"{step.frame} was skipped, so what it had yet to commit is not written.")
        if (intent or recorded.status == status.PUBLISHING) and not run.plan:
            for rename in step.notes["pending"]:
                await step.blocking(step.files.publish, rename)
            if not intent:
                run.recorder.step_published(recorded.number)
        if step.notes.get("background") and (request := self._request(step)):
            run.children.remember(step, request, recorded.child_id or 0)
        step.apply_notes()
        step.state.reused += 1
        self.epoch = max(self.epoch, recorded.sequence)
        return step.outcome(recorded.number, recorded.sequence, results)

    def _results(self, recorded: RecordedStep) -> list[dict[str, Any]]:
        """A step that was only assumed to have succeeded has one result, of nulls."""
        return self._run.session.codec.decode_all(recorded.results or '[{"status": "FINISHED_OK"}]')

    def _pretend(
        self, step: "Step[Any]", recorded: RecordedStep | None, verdict: Verdict, epoch: int
    ) -> "Outcome | None":
        """In a dry run, a finished step's old result shows what follows it. Other tokens stop here."""
        is_change = verdict is Verdict.CHANGED or (verdict is Verdict.NEW and self.epoch < _AFTER_RERUN)
        epoch = _AFTER_CHANGE if is_change or epoch == _AFTER_CHANGE else _AFTER_RERUN
        self.epoch = max(self.epoch, epoch)
        if recorded and recorded.status == status.FINISHED_OK and recorded.number not in self.unusable:
            return step.outcome(recorded.number, epoch, self._results(recorded))
        return None


def _targets(node: Node, port: str | None) -> list[Node]:
    return [edge.target for edge in node.outgoing.get(port or "", ())]
