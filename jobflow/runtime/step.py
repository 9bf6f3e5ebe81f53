"""A step: one piece of work on the outside world, recorded so that a resume need not repeat it."""

import asyncio
import math
import os
import time
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from jobflow.ctl.types import Row
from jobflow.errors import JobflowError
from jobflow.journal import audit, status
from jobflow.journal.store import JournalError
from jobflow.model.settings import SettingsT
from jobflow.runtime import commits
from jobflow.runtime.effects import Effects
from jobflow.runtime.failures import Frame, describe
from jobflow.runtime.fingerprints import hash_of
from jobflow.runtime.observer import NodeState
from jobflow.runtime.services import Services
from jobflow.runtime.threads import Work
from jobflow.runtime.tokens import Lineage, Token, digest
from jobflow.runtime.turns import Turns, outlast

if TYPE_CHECKING:
    from jobflow.runtime.run import Run, RunRequest

T = TypeVar("T")

# How long a stopped step's thread gets to notice. After that, nobody knows how the step ends.
GRACE_SECONDS = 3.0
MAX_STEP_WARNINGS = 1000


class Outcome(NamedTuple):
    number: int
    # The step's token, with the step added to its lineage: the parent of what the step sends on.
    token: Token
    results: list[Row]


class Step(Services, Generic[SettingsT]):
    """What an action works with. `settings` are those of this token, after the input mapping."""

    # What the input mapping wrote to further records, by their names: only the fields it assigned.
    mapped: dict[str, Row] = {}
    # Set if the step moves or deletes files or adds records, so that an edit does not repeat it unasked.
    is_destructive = False
    # Set if it leaves out what it has already done, should only its input have changed.
    continues_earlier = False
    is_repeatable = True
    # Set once the step should stop. Blocking work can poll `check_cancelled`.
    is_cancelled = False
    has_timed_out = False
    # When the current attempt times out, by the monotonic clock.
    deadline = math.inf
    # For the journal: the input as stored, and a hash of all that decides what the step does.
    input = "{}"
    fingerprint = b""
    # Gives the hash under which `part_done` keeps its values, if that is looser than the fingerprint.
    work: Callable[[], bytes] | None = None
    child_id: int | None = None
    # What tells its child run from the job's others.
    child_title: str | None = None
    # Gives the child job that the step runs, if it runs one.
    child: "Callable[[], RunRequest | None] | None" = None
    # Once it has succeeded, a resume keeps it even if its child job has been edited.
    is_final = False
    # Whatever a component that runs its own ActionRunner passed to `handle`.
    carried: Any = None
    # A thread that did not stop in time.
    straggler: Work[Any] | None = None
    # Set once its transactions are committed, so that it must not be tried again.
    is_committed = False
    # Set by `about_to_act`. The work clears it once it knows that nothing took effect.
    may_have_acted = False
    _has_parts = False
    # Set if this is the repetition of a step that a crash or an interruption left unfinished.
    was_cut_off = False

    def __init__(
        self, run: "Run", frame: Frame, token: Token, settings: SettingsT, shared: Effects | None = None
    ) -> None:
        self.run = run
        self.frame = frame
        self.component: str = frame.component or ""
        self.token = token
        self.settings = settings
        # Result fields known so far. They are reported even if the step then fails or times out.
        self.result: Row = {}
        self.notes: Row = {}
        self._shared = shared

    @cached_property
    def effects(self) -> Effects:
        return Effects() if self._shared is None else self._shared

    @property
    def state(self) -> NodeState:
        return self.run.states.get(self.component) or NodeState()

    def warn(self, message: str) -> None:
        self.log(message, "warn")
        self.pass_on_warning(f"{self.frame}: {message}")

    def pass_on_warning(self, warning: str) -> None:
        warnings = self.notes.setdefault("warnings", [])
        if len(warnings) < MAX_STEP_WARNINGS:
            warnings.append(warning)

    def has_handled(self, run_id: int) -> None:
        """Say that the job has seen to a background child, so that its failure does not fail the job."""
        self.notes.setdefault("handled", []).append(run_id)
        self.run.children.count_as_handled([run_id])

    def recall(self, name: str, read: Callable[[], T]) -> T:
        """What `read` gives; if the step is resumed, what it gave the first time."""
        return self.run.recall(f"{self.component}/{name}/{self.token.id.hex()}", read)

    @cached_property
    def _parts_key(self) -> str:
        work = self.work() if self.work else self.fingerprint
        return f"{self.component}/parts/{self.token.id.hex()}/{work.hex()}/"

    def part_done(self, name: str, value: Any) -> None:
        """Record a part of the work that stays done even if the step then fails."""
        self.run.recorder.fact(self._parts_key + digest(os.fsencode(name)).hex(), value)
        self.run.recorder.commit(sync=True)
        self._has_parts = True

    def parts_done(self) -> list[Any]:
        """What the attempts since the step last succeeded have recorded with `part_done`."""
        if not (self._has_parts or self.run.replay):
            return []
        self._has_parts = True
        return self.run.session.recall.facts_under(self.run.id, self._parts_key)

    def remember(self, name: str, value: Any, *, at_once: bool = True) -> None:
        """Commit a value for `remembered` to give if this step is ever run again.

        Unless `at_once`, it goes with the next commit, such as that of a new child run.
        """
        self.run.recorder.fact(f"{self.component}/{name}/{self.token.id.hex()}", value)
        if at_once:
            # A worker's commits wait for its next word to the coordinator, unless they are synced.
            self.run.recorder.commit(sync=not self.run.session.delegates)

    def remembered(self, name: str) -> Any:
        key = f"{self.component}/{name}/{self.token.id.hex()}"
        return next(iter(self.run.session.recall.fact(self.run.id, key)), None) if self.run.replay else None

    def compare(self, input: Any) -> None:
        """Make a resume run the step again if this differs, beside whatever else it compares."""
        self.fingerprint = digest(self.fingerprint + hash_of(self.run, input))

    def report(self, message: str | None = None, records: int | None = None) -> None:
        """Say what the step did, and add to the number of records that it loaded, for the file audit."""
        if message:
            self.notes["summary"] = message
        if records is not None:
            self.notes["records"] = (self.record_count or 0) + records

    @property
    def record_count(self) -> int | None:
        count: int | None = self.notes.get("records")
        return count

    def audit(
        self, file_id: int, name: str, outcome: str, message: str | None, records: int | None = None
    ) -> None:
        """Add a line to a file's history. The steps of a file's child job get theirs by themselves."""
        shown = message and self.mask(message)
        event = audit.FileEvent(
            file_id, self.run.id, self.number or 0, self.component, name, outcome, shown, records
        )
        audit.note(self.run.session.journal, event)

    def check_cancelled(self) -> None:
        if self.is_cancelled:
            raise asyncio.CancelledError

    def about_to_act(self) -> None:
        """Call this before sending what cannot be taken back. A failure then leaves the step in doubt."""
        self.check_cancelled()
        self.may_have_acted = True

    @property
    def is_in_doubt(self) -> bool:
        if self.is_repeatable:
            return False
        return self.may_have_acted or (self._shared is None and self.effects.is_in_doubt)

    def progress(self, done: int, total: int | None = None) -> None:
        """Report the bytes transferred so far. Raises if the step should stop."""
        self.check_cancelled()
        self.state.progress[self.number or 0] = done, total

    async def blocking(
        self, function: Callable[..., T], *arguments: Any, grace: float | None = GRACE_SECONDS
    ) -> T:
        """Call a blocking function in a thread.

        If the step is stopped but the function still succeeds, its result is returned: the work is
        done, and must be recorded as done.
        """
        self.check_cancelled()
        work = self.run.session.threads.start(partial(function, *arguments))
        if not work.ends_quickly():
            try:
                await asyncio.shield(work.future())
            except asyncio.CancelledError:
                self.is_cancelled = True
                if not await outlast({work.future()}, grace):
                    self.straggler = work
                if not work.has_succeeded:
                    raise
        return work.result()

    async def cleaning_up(self, function: Callable[..., None], *arguments: Any) -> None:
        """Call a blocking function in a thread, even if the step has been stopped."""
        work = self.run.session.threads.start(partial(function, *arguments))
        await outlast({work.future()})
        work.result()

    @property
    def _has_effects(self) -> bool:
        return self._shared is None and bool(self.__dict__.get("effects"))

    async def commit(self, results: list[Row]) -> None:
        """Make the step's files and transactions take effect. Once begun, this is not interrupted."""
        if self._has_effects:
            await self.blocking(self._commit, results, grace=None)

    def _commit(self, results: list[Row]) -> None:
        recorder, number = self.run.recorder, self.number or 0

        def become_unrepeatable(pending: list[Any]) -> None:
            self.is_repeatable = False
            commits.note(self, results, {**self.notes, "pending": pending})
            recorder.step_became_unrepeatable(number)

        if pending := self.effects.commit(become_unrepeatable):
            notes = {**self.notes, "pending": pending}
            recorder.step_ended(
                number, self.run.count(), status.PUBLISHING, self.is_destructive, results, notes
            )
            self.is_committed = True
            for rename in pending:
                self.files.publish(rename)

    async def roll_back(self) -> None:
        if self._has_effects:
            await outlast({self.run.session.threads.start(self.effects.roll_back).future()}, GRACE_SECONDS)

    def begin_again(self) -> None:
        """Forget a failed attempt."""
        self.is_cancelled = self.has_timed_out = self.may_have_acted = False
        self.child_id = self.straggler = None
        self.result, self.notes = {}, {}

    def apply_notes(self) -> None:
        """What the run takes from a step beside its results, whether it ran or was replayed."""
        self.run.is_destructive |= self.is_destructive
        if self.notes:
            for warning in self.notes.get("warnings", ()):
                self.run.add_warning(warning)
            self.run.children.count_as_handled(self.notes.get("handled", ()))
            self.run.summary = self.notes.get("summary", self.run.summary)
            if self.record_count is not None:
                self.run.record_count = (self.run.record_count or 0) + self.record_count

    def outcome(self, number: int, sequence: int, results: list[Row]) -> Outcome:
        token = self.token
        lineage = Lineage(sequence, token.lineage.failures, token.lineage.cause)
        return Outcome(number, Token(token.id, token.row, lineage, token.parents), results)

    async def perform(
        self, work: "Callable[[Step[SettingsT]], Awaitable[list[Row]]]", turns: Turns | None, epoch: int
    ) -> Outcome | None:
        """Do the work and record it, or replay its record. None only in a dry run, for work still to do.

        A result with a "status" other than FINISHED_OK is a failure that the job may handle. An
        exception fails the job.
        """
        run = self.run
        epoch = max(epoch, self.token.lineage.epoch)
        if run.replay and self._shared is None:
            outcome = await run.replay.consider(self, turns, epoch)
            if outcome or run.plan:
                return outcome
        self._begin(epoch)
        if turns:
            turns.leave()
        try:
            results = await work(self)
        except BaseException as error:
            await self.roll_back()
            self._end_by(error)
            raise
        outcome = self._end(results)
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError
        if turns:
            await turns.enter()
        return outcome

    def _begin(self, epoch: int) -> None:
        run, token, state = self.run, self.token, self.state
        self.number = run.count()
        self._started = time.time()
        state.start = state.start or self._started
        state.active += 1
        # In a graph, the phase answers for its actions.
        is_repeatable = self.is_repeatable or self._shared is not None
        run.recorder.step_started(
            *(self.number, epoch, self.component, token.id, self.fingerprint),
            *(is_repeatable, self.child_id, token.row, self.input),
        )

    def _end(self, results: list[Row], outcome: str | None = None) -> Outcome:
        run, number, sequence = self.run, self.number or 0, self.run.count()
        failed = next((row for row in results if row.get("status") in status.FAILURES), None)
        outcome = outcome or (failed["status"] if failed else status.FINISHED_OK)
        if self._has_parts and outcome == status.FINISHED_OK:
            run.recorder.forget_facts(self._parts_key)
        if outcome != status.FINISHED_OK and self.is_in_doubt:
            self.notes["inDoubt"] = self.effects.is_in_doubt = True
        if outcome not in (status.RUNNING, status.PUBLISHING):
            stored = status.ERROR if outcome == status.ABORTED and failed else outcome
            if outcome != status.FINISHED_OK and not self.child_id:
                # They were rolled back.
                self.notes.pop("records", None)
            if file := run.request.file:
                message = failed.get("errorMessage") if failed else self.notes.get("summary")
                self.audit(file.id, file.name, stored, message, self.record_count)
            run.recorder.step_ended(number, sequence, stored, self.is_destructive, results, self.notes)
        self.apply_notes()
        state = self.state
        state.end = time.time()
        state.active -= 1
        state.finished += 1
        state.failed += failed is not None
        state.stopped += failed is None and outcome != status.FINISHED_OK
        state.progress.pop(number, None)
        error = run.session.masker.mask(failed.get("errorMessage") or "") if failed else None
        run.session.observer.step_ended(
            run, self.component, outcome, state.end - self._started, error, self.child_title
        )
        return self.outcome(number, sequence, results)

    def _end_by(self, error: BaseException) -> None:
        if isinstance(error, JournalError):
            return
        if self.is_committed:
            # Its transactions are committed: a resume has only the renames left to do.
            self._end([], status.PUBLISHING)
        elif self.straggler and not self.straggler.is_done:
            self._end([], status.RUNNING)
        elif isinstance(error, asyncio.CancelledError):
            self._end([], status.RUNNING if self.is_in_doubt else status.ABORTED)
        else:
            self._end([{"status": status.ERROR, "errorMessage": str(describe(error))}])
            self.run.recorder.redo([self.number or 0], status.REDO_FAILED)

    def require_secrets(self, value: Any) -> None:
        if lost := self.run.session.masker.lost_in(value):
            raise JobflowError(
                f"This step needs a value that the journal does not keep ({lost}).",
                "Resume with --from the component that produced it.",
            )
