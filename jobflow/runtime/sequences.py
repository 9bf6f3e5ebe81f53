"""Sequences: numbers that are each handed out once, in a run or across all runs."""

from collections.abc import Callable
from threading import Lock
from typing import TYPE_CHECKING

from jobflow.errors import JobflowError
from jobflow.journal import counters
from jobflow.model.jobfile import SequenceSpec

if TYPE_CHECKING:
    from jobflow.runtime.run import Run

# A persistent sequence reserves ever larger blocks, so that a million values cost few commits.
FIRST_BLOCK, LARGEST_BLOCK = 16, 1 << 20
_LONG_LIMIT = 1 << 63


class Sequence:
    """One run's use of a sequence. Thread-safe."""

    def __init__(self, run: "Run", name: str, spec: SequenceSpec) -> None:
        self._run = run
        self._name = name
        self._spec = spec
        self._guard = Lock()
        self._key = counters.Key(run.session.project.key_of(name), run.session.project.profile or "")
        self._fact = f"sequence/{name}"
        self.upcoming = spec.start
        self.last: int | None = None
        self._reserved = 0
        self._block = FIRST_BLOCK
        if run.replay and not spec.persistent:
            # Values that the replay will hand out again are spoken for.
            self.upcoming = next(iter(run.session.recall.fact(run.id, self._fact)), spec.start)

    def next(self) -> int:
        with self._guard:
            spec = self._spec
            if spec.persistent and not self._run.plan:
                if not self._reserved:
                    journal = self._run.session.journal
                    self.upcoming = journal.call(
                        counters.reserve, self._key, spec.start, spec.step * self._block
                    )
                    self._reserved, self._block = self._block, min(self._block * 4, LARGEST_BLOCK)
                self._reserved -= 1
            if not -_LONG_LIMIT <= self.upcoming < _LONG_LIMIT:
                raise JobflowError(f'The sequence "{self._name}" has run past the range of a long.')
            self.last = value = self.upcoming
            self.upcoming += spec.step
            return value

    def current(self) -> int:
        if self.last is None:
            raise JobflowError(f"sequence({self._name}).current() needs a next() before it.")
        return self.last

    def reset(self) -> None:
        with self._guard:
            self.upcoming, self.last, self._reserved = self._spec.start, None, 0
            if self._spec.persistent and not self._run.plan:
                counters.reset(self._run.session.journal, self._key)

    def note_position(self) -> None:
        self._run.recorder.fact(self._fact, self.upcoming)

    def release(self) -> None:
        """Give back what was reserved and not used, so that the next run leaves no gap."""
        if self._reserved:
            end = self.upcoming + self._reserved * self._spec.step
            counters.give_back(self._run.session.journal, self._key, self.upcoming, end)


class Replayable:
    """A sequence as a jobflow's mapping uses it: a resumed run gets the values that it got before."""

    def __init__(self, sequence: Sequence, recall: Callable[[Callable[[], int | None]], int | None]) -> None:
        self._sequence = sequence
        self._recall = recall

    def _recorded(self, operation: Callable[[], int | None]) -> int | None:
        def operate() -> int | None:
            value = operation()
            self._sequence.note_position()
            return value

        self._sequence.last = value = self._recall(operate)
        return value

    def next(self) -> int:
        return self._recorded(self._sequence.next) or 0

    def current(self) -> int:
        return self._sequence.current()

    def reset(self) -> None:
        self._recorded(self._sequence.reset)
