"""What `run` and `resume` share: showing a run as it goes, and how it ended."""

import getpass
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from typing import Any, NamedTuple, NoReturn

import click

from jobflow.cli import FAILED, INTERRUPTED, options
from jobflow.cli.output import json_printer, plural, printable, say, write
from jobflow.cli.progress import JsonLines, Lines, json_line
from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.masking import mask_urls
from jobflow.model.values import format_duration, to_text
from jobflow.runtime.launch import Options
from jobflow.runtime.observer import LogEntry
from jobflow.runtime.results import RunResult

MAX_SHOWN_WARNINGS = 20


_OPTIONS = (
    click.option(
        "--executor",
        metavar="WHERE",
        help="Run child jobs inline, in processes, or on the Dask scheduler tcp://HOST:PORT.",
    ),
    options.as_json,
    options.query,
    click.option("-q", "--quiet", is_flag=True, help="Show only warnings and failures."),
    click.option("--debug", is_flag=True, help="Show debug logs and Python tracebacks."),
    click.option(
        "--log-format",
        type=click.Choice(["text", "json"]),
        default="text",
        help="Write progress and logs as text or as JSON lines.",
    ),
)


def running_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """`executor`, and the fields of Display."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


class Display(NamedTuple):
    as_json: bool
    query: str | None
    quiet: bool
    debug: bool
    log_format: str

    def observer(self) -> Lines:
        level = "trace" if self.debug else "warn" if self.quiet else "info"
        if self.log_format == "json":
            return JsonLines(level)
        if level == "info" and sys.stderr.isatty() and os.environ.get("TERM", "dumb") != "dumb":
            from jobflow.cli.live import LiveTree

            return LiveTree()
        return Lines(level)

    def tell(self, message: str, level: str = "info", **fields: object) -> None:
        if self.log_format == "json":
            say(json_line(LogEntry(time.time(), level, None, message), **fields))
        elif level != "info" or not self.quiet:
            say(message)


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """Keeps what users' Python code prints out of the JSON."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def _user() -> str | None:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return None


def _refusal(message: str) -> dict[str, object]:
    return {
        "runId": None,
        "status": status.ERROR,
        "dictionary": {},
        "warnings": [],
        "error": mask_urls(message),
    }


class RunCommand(click.Command):
    """With `--json` it prints its one object even if the command line is wrong."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        wants_object = "--json" in args and not any(each.startswith("--query") for each in args)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if wants_object:
                json_printer(None)(_refusal(error.format_message()))
            raise


def present(
    display: Display, start: Callable[[Options], RunResult], preface: Callable[[], str] | None = None
) -> NoReturn:
    """Do a run, tell how it ended, and exit with the matching status."""
    print_json = json_printer(display.query) if display.as_json or display.query else None
    try:
        with closing(display.observer()) as observer, _output_to_stderr() if print_json else nullcontext():
            is_unattended = not (os.isatty(0) or sys.stderr.isatty())
            result = start(
                Options(observer, handles_signals=True, started_by=_user(), is_unattended=is_unattended)
            )
    except JobflowError as error:
        if print_json:
            print_json(_refusal(str(error)))
        raise
    if preface:
        display.tell(preface())
    results = _with_following(result)
    for each in results:
        display.tell(
            _summary(each, display),
            "error" if not each.ok else "warn" if each.warnings else "info",
            runId=each.run_id,
            status=each.status,
        )
    if print_json:
        print_json(result.to_json())
    else:
        for name, value in result.dictionary.items() if result.ok else ():
            write(sys.stdout, printable(f"{name} = {to_text(value)}") + "\n")
    outcomes = {each.status for each in results}
    sys.exit(INTERRUPTED if status.ABORTED in outcomes else 0 if outcomes == {status.FINISHED_OK} else FAILED)


def _with_following(result: RunResult) -> list[RunResult]:
    return [result, *(each for following in result.following for each in _with_following(following))]


def _summary(result: RunResult, display: Display) -> str:
    took = f" in {format_duration(result.duration)}" if result.duration else ""
    warned = f", with {plural(len(result.warnings), 'warning')}" if result.warnings else ""
    subject = f"Run {result.run_id} of {result.job}" if result.run_id else result.job
    lines = [f"{subject}: {result.status}{took}{warned}"]
    lines += [f"  warning: {warning}" for warning in result.warnings[:MAX_SHOWN_WARNINGS]]
    if failure := result.failure:
        lines += [f"  in {frame}" for frame in _shortened(list(map(str, failure.path)))]
        lines += [f"  {line}" for line in [*failure.message.splitlines(), *filter(None, [failure.hint])]]
        if display.debug and failure.trace:
            lines.append(failure.trace)
        if result.run_id:
            lines.append(f"To carry on from here: jobflow resume {result.run_id}")
    return "\n".join(lines)


def _shortened(frames: list[str]) -> list[str]:
    return frames if len(frames) <= 10 else [*frames[:4], f"... {len(frames) - 8} more ...", *frames[-4:]]
