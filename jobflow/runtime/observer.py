"""How a user interface follows a run. All text that reaches it is masked."""

from typing import TYPE_CHECKING, NamedTuple

from jobflow.ctl.types import Row
from jobflow.journal import status

if TYPE_CHECKING:
    from jobflow.runtime.results import RunResult
    from jobflow.runtime.run import Run


class LogEntry(NamedTuple):
    time: float
    level: str
    component: str | None
    message: str


class NodeState:
    """One component's progress in one run."""

    __slots__ = ("active", "end", "failed", "finished", "progress", "reused", "start", "status", "stopped")

    def __init__(self) -> None:
        self.status = status.WAITING
        # Seconds since the epoch. For a component with steps, from its first to its last.
        self.start: float | None = None
        self.end: float | None = None
        # Counts of steps. `finished` includes the failed and the stopped ones, but not the reused.
        self.active = self.finished = self.failed = self.stopped = self.reused = 0
        # Bytes done, and the total if known, for each step that is transferring.
        self.progress: dict[int, tuple[int, int | None]] = {}

    def take(self, reported: Row) -> None:
        """The reverse of `to_json`."""
        self.active = 0
        for name, value in reported.items():
            setattr(self, name, value)

    def to_json(self) -> Row:
        counts = {name: getattr(self, name) for name in ("active", "finished", "failed", "stopped", "reused")}
        return {"status": self.status, "start": self.start, "end": self.end} | {
            name: count for name, count in counts.items() if count
        }


class Observer:
    """`logged` may be called from any thread; the rest are called on the event loop."""

    def run_started(self, run: "Run") -> None:
        pass

    def run_ended(self, run: "Run", result: "RunResult") -> None:
        pass

    def step_ended(
        self, run: "Run", component: str, outcome: str, seconds: float, error: str | None, child: str | None
    ) -> None:
        """`child` is the title of the run that the step started."""

    def logged(self, run: "Run", entry: LogEntry) -> None:
        pass
