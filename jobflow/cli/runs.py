import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import date, datetime, timedelta, tzinfo
from itertools import islice
from pathlib import Path

import click

from jobflow.cli import options
from jobflow.cli.history import all_projects, find_job, job_option, local_time, put_table, took
from jobflow.cli.output import json_printer, plural, say
from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.journal.history import History, Json, RunFilter
from jobflow.journal.store import Journal
from jobflow.model.project import CONFIG_NAME, Project
from jobflow.model.values import parse_duration
from jobflow.runtime.history import open_history

DEFAULT_LINES = 20
MAX_NOTE_LENGTH = 120
STATUSES = (status.RUNNING, status.FINISHED_OK, status.ERROR, status.ABORTED, status.DEAD)


@click.command()
@job_option
@click.option(
    "--status",
    "statuses",
    multiple=True,
    type=click.Choice(STATUSES, case_sensitive=False),
    help="Only runs with this status. It can be repeated.",
)
@click.option("--since", metavar="WHEN", help="Started at or after 2024-06-01, 2024-06-01T05:30, or 12h ago.")
@click.option("--until", metavar="WHEN", help="Started before this. A date includes its whole day.")
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(0, 2**62),
    help=f"At most this many; 0 is all. By default {DEFAULT_LINES}, or all in JSON.",
)
@all_projects
@options.project
@options.as_json
@options.query
def runs(
    job: str | None,
    statuses: tuple[str, ...],
    since: str | None,
    until: str | None,
    limit: int | None,
    all_projects: bool,
    folder: Path,
    as_json: bool,
    query: str | None,
) -> None:
    """List top-level runs, newest first."""
    print_json = json_printer(query) if as_json or query else None
    project = Project.around(folder)
    start, end = _moment("--since", since, project.zone, 0), _moment("--until", until, project.zone, 1)
    is_cut = limit is None and not print_json
    with ExitStack() as stack:
        found: Iterator[Json] = iter(())
        if Journal.exists(project.home):
            history = stack.enter_context(open_history(project))
            own = RunFilter(project.scope)
            is_project = (project.root / CONFIG_NAME).is_file() or any(history.runs(own))
            scope = own.project if is_project and not all_projects else None
            found = history.runs(
                RunFilter(scope, find_job(history, project, scope, job), statuses, start, end)
            )
        listed = islice(found, DEFAULT_LINES if is_cut else limit or None)
        if print_json:
            print_json(listed)
        elif rows := [_row(history, run, project.zone) for run in listed]:
            put_table([("RUN", "STATUS", f"STARTED ({project.zone})", "TOOK", "JOB", ""), *rows])
            if is_cut and any(found):
                say(f"These are the newest {DEFAULT_LINES}; --limit 0 lists all.")
        else:
            say(f"No runs found in {project.home}.")


def _moment(option: str, text: str | None, zone: tzinfo, days_after_a_date: int) -> float | None:
    if text is None:
        return None
    with suppress(ValueError, OverflowError):
        day = date.fromisoformat(text) + timedelta(days_after_a_date)
        return datetime(day.year, day.month, day.day, tzinfo=zone).timestamp()
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    with suppress(ValueError):
        if not text.strip().isdigit():
            return time.time() - parse_duration(text.removesuffix("ago")).total_seconds()
    raise JobflowError(
        f'{option}: "{text}" is neither a date nor a duration.', "Write 2024-06-01, 2024-06-01T05:30 or 12h."
    )


def _note(history: History, run: Json) -> str:
    attempt, error = history.gist(run)
    warned = plural(len(run["warnings"]), "warning") if run["warnings"] else ""
    text = "; ".join(
        filter(None, [f"attempt {attempt}" * (attempt > 1), " ".join((error or warned).split())])
    )
    return text if len(text) <= MAX_NOTE_LENGTH else f"{text[: MAX_NOTE_LENGTH - 3]}..."


def _row(history: History, run: Json, zone: tzinfo) -> tuple[str, ...]:
    started = local_time(run["startTime"], zone)
    return str(run["runId"]), run["status"], started, took(run["duration"]), run["job"], _note(history, run)
