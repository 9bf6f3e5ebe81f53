"""A run's progress as plain lines or JSON lines on standard error."""

import json
import os
import sys
import time
from datetime import UTC, datetime, timedelta

from jobflow.cli.output import say
from jobflow.journal import status
from jobflow.model.values import format_duration, to_json
from jobflow.runtime.observer import LogEntry, Observer
from jobflow.runtime.run import Run

LEVELS = ("trace", "debug", "info", "warn", "error", "fatal")


def _callers(run: Run) -> list[str]:
    """The components that a run was called through, each with what tells that run from its siblings."""
    callers = []
    while run.parent:
        callers.append(f"{run.path[-1]}[{run.title}]" if run.title else run.path[-1])
        run = run.parent
    return callers[::-1]


class Lines(Observer):
    """One line for each step and each log message at or above `level`."""

    def __init__(self, level: str) -> None:
        self._shown = frozenset(LEVELS[LEVELS.index(level) :])
        self._last_error = 0, ""
        # Its own, since users' Python code, and the masking of that, may redirect the shared one.
        self._stream = open(  # noqa: SIM115
            os.dup(sys.stderr.fileno()), "w", encoding=sys.stderr.encoding, errors=sys.stderr.errors
        )

    def write(self, run: Run, entry: LogEntry, **fields: object) -> None:
        where = "/".join((*_callers(run), entry.component)) if entry.component else run.job.name
        where += f"[{fields['child']}]" if "child" in fields else ""
        clock = f"{datetime.fromtimestamp(entry.time, run.session.project.zone):%H:%M:%S}"
        level = "" if entry.level == "info" else f"{entry.level.upper()} "
        self.show(f"{clock} {level}{where}: {entry.message}")

    def show(self, line: str) -> None:
        say(line, self._stream)

    def run_started(self, run: Run) -> None:
        if run.parent is None:
            self.logged(
                run,
                LogEntry(time.time(), "info", None, f"run {run.id} {'resumed' if run.replay else 'started'}"),
            )

    def step_ended(
        self, run: Run, component: str, outcome: str, seconds: float, error: str | None, child: str | None
    ) -> None:
        level = "info" if outcome == status.FINISHED_OK else "warn"
        if level in self._shown:
            message = f"{outcome} in {format_duration(timedelta(seconds=seconds))}"
            if error and not self._only_repeats(len(run.path) + component.count("/"), error):
                message += f": {error}"
            self.write(
                run,
                LogEntry(time.time(), level, component, message),
                status=outcome,
                duration=round(seconds * 1000),
                **({"child": child} if child else {}),
            )

    def _only_repeats(self, depth: int, error: str) -> bool:
        """Whether a caller fails with the error that has just been shown for its child."""
        if depth < self._last_error[0] and self._last_error[1] in error:
            return True
        self._last_error = depth, error
        return False

    def logged(self, run: Run, entry: LogEntry) -> None:
        if entry.level in self._shown:
            self.write(run, entry)

    def close(self) -> None:
        self._stream.close()


class JsonLines(Lines):
    def write(self, run: Run, entry: LogEntry, **fields: object) -> None:
        self.show(json_line(entry, runId=run.id, job=run.job.name, **fields))

    def _only_repeats(self, depth: int, error: str) -> bool:
        return False


def json_line(entry: LogEntry, **fields: object) -> str:
    moment = to_json(datetime.fromtimestamp(entry.time, UTC))
    return json.dumps({**entry._asdict(), "time": moment, **fields})
