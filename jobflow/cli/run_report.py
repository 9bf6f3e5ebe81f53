"""A recorded run as text, written as it is read."""

from datetime import tzinfo
from itertools import islice
from typing import Any

from jobflow.cli.history import local_time, put, took
from jobflow.cli.output import plural
from jobflow.journal import status
from jobflow.journal.history import History, Json
from jobflow.model.values import to_text

# A run with more steps has its successes folded, and this many of the others listed.
MAX_LISTED_STEPS = 40
SHORT_ID = 10
_IN_THE_STEP_LINE = ("status", "startTime", "endTime", "duration", "errorMessage")
_OUTPUT_FIELDS = ("stdOut", "errOut")


def _field(indent: str, name: str, value: Any) -> None:
    if value in (None, "", {}, []):
        return
    lines = to_text(value).replace("\r\n", "\n").removesuffix("\n").split("\n")
    put(f"{indent}{name}:" + ("" if lines[1:] else f" {lines[0]}"))
    for line in lines if lines[1:] else ():
        put(f"{indent}  | {line}")


def _outcome(item: Json) -> str:
    duration = "" if item["duration"] is None else f" in {took(item['duration'])}"
    attempt = f", attempt {item['attempt']}" if item["attempt"] > 1 else ""
    return f"{item['status']}{duration}{attempt}"


def _run_line(run: Json) -> str:
    kind = "Daemon run" if run["parentRunId"] and run["rootRunId"] == run["runId"] else "Run"
    label = f" ({run['label']})" if run["label"] else ""
    return f"{kind} {run['runId']} of {run['job']}{label}: {_outcome(run)}"


def _step_line(step: Json) -> str:
    tries = f", {step['tries']} tries" if step["tries"] > 1 else ""
    superseded = ", run again later" if step["superseded"] else ""
    return f"step {step['step']} {step['component']}: {_outcome(step)}{tries}{superseded}"


def _print_data(indent: str, step: Json) -> None:
    _field(indent, f"token {step['token'][:SHORT_ID]}", to_text(step["record"]))
    _field(indent, "input", step["input"])
    for result in step["results"]:
        for name, value in result.items():
            if name not in _IN_THE_STEP_LINE:
                _field(indent, name, value)


def print_tokens(tokens: list[Json]) -> None:
    known = {token["id"] for token in tokens}
    for token in tokens:
        parents = ", ".join(id[:SHORT_ID] for id in token["parents"] if id in known)
        origin = f"  from {parents}" if parents else ""
        put(
            f"{token['id'][:SHORT_ID]}  {token['edge']} #{token['position']}{origin}  {to_text(token['record'])}"
        )
    if not tokens:
        put("No tokens are recorded.")


class Report:
    def __init__(self, history: History, zone: tzinfo, unfolded: bool, detailed: bool) -> None:
        self._history = history
        self._zone = zone
        self._unfolded = unfolded
        self._detailed = detailed
        self._last_error: str | None = None

    def print_run(self, run: Json) -> None:
        put(_run_line(run))
        starter = f" by {run['startedBy']}" if run["startedBy"] else ""
        _field("  ", "started", f"{local_time(run['startTime'], self._zone)} {self._zone}{starter}")
        _field("  ", "called by", run["parentRunId"] and f"run {run['parentRunId']}")
        for name in ("profile", "parameters", "defaults", "inputs", "dictionary", "error"):
            _field("  ", name, run[name])
        for warning in run["warnings"]:
            _field("  ", "warning", warning)
        print()
        self._print_steps(run, "")
        if run["status"] not in (status.FINISHED_OK, status.RUNNING) and run["rootRunId"] == run["runId"]:
            put(f"\nTo carry on from here: jobflow resume {run['runId']}")

    def _print_steps(self, run: Json, indent: str) -> None:
        history = self._history
        is_folded = not self._unfolded and history.count_steps(run["runId"]) > MAX_LISTED_STEPS
        for group in history.routine_steps(run["runId"]) if is_folded else ():
            counted = plural(group["steps"], "step")
            put(f"{indent}{group['component']}: {counted} FINISHED_OK in {took(group['duration'])}")
        children = history.child_finder(run)
        steps = history.steps(run, detailed=self._detailed, notable_only=is_folded)
        for step in islice(steps, MAX_LISTED_STEPS if is_folded else None):
            self._print_branch(step, children(step), indent)
        # The last is shown too, as it is usually the one that ended the run.
        count, last = 0, None
        for last in steps:  # noqa: B007
            count += 1
        if count > 1:
            put(f"{indent}... {count - 1:,} more that failed, warned or were retried; --all lists them")
        if last:
            self._print_branch(last, children(last), indent)

    def _print_branch(self, step: Json, children: list[Json], indent: str) -> None:
        put(indent + _step_line(step))
        indent += "  "
        if not any(child["error"] for child in children):
            _field(indent, "error", step["error"])
            self._last_error = step["error"] or self._last_error
        if self._detailed:
            _print_data(indent, step)
        for child in children:
            put(indent + _run_line(child))
            self._last_error = None
            self._print_steps(child, indent + "  ")
            if child["error"] and not (self._last_error and self._last_error in child["error"]):
                _field(indent + "  ", "error", child["error"])
                self._last_error = child["error"]

    def print_step(self, step: Json) -> None:
        put(_step_line(step))
        _field("  ", "started", f"{local_time(step['startTime'], self._zone)} {self._zone}")
        _field(
            "  ",
            "after",
            " < ".join(f"{each['component']} (step {each['step']})" for each in step["earlierSteps"]),
        )
        _field("  ", "error", step["error"])
        _print_data("  ", step)
        for child in step["children"]:
            put(f"  {_run_line(child)}")
        for entry in step["logs"]:
            self._print_entry(entry)

    def _print_entry(self, entry: Json) -> None:
        heading = (
            f"{local_time(entry['time'], self._zone)} {entry['level'].upper()} {entry['component'] or 'run'}"
        )
        _field("  ", heading, entry["message"])

    def print_logs(self, run: Json) -> None:
        put(f"Logs of run {run['runId']} ({run['job']})")
        for entry in self._history.logs(run["runId"]):
            self._print_entry(entry)
        for step in self._history.steps(run, detailed=True):
            for result in step["results"]:
                for name in _OUTPUT_FIELDS:
                    _field("  ", f"step {step['step']} {step['component']} {name}", result.get(name))
                    _field(
                        "  ", f"step {step['step']} {step['component']} {name}File", result.get(f"{name}File")
                    )
        children = self._history.child_finder(run)
        for step in self._history.steps(run):
            for child in children(step):
                self.print_logs(child)
