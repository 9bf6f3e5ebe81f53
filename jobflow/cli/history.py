"""What the commands that read the history share."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from pathlib import Path

import click

from jobflow.cli.output import printable
from jobflow.errors import JobflowError, did_you_mean
from jobflow.journal.history import History
from jobflow.model.project import Project
from jobflow.model.values import format_duration, parse_duration
from jobflow.text import storable

run_argument = click.argument("run_id", metavar="RUN", type=click.IntRange(1, 2**63 - 1))
job_option = click.option("--job", metavar="JOB", help="Only runs of this job: its path, or just its name.")
all_projects = click.option(
    "--all-projects", is_flag=True, help="Take in the other projects that share JOBFLOW_HOME."
)


def duration(context: click.Context, option: click.Parameter, text: str | None) -> timedelta | None:
    if text is None:
        return None
    # A job file reads a bare number as milliseconds, which nobody means here.
    if text.strip().isdigit():
        raise click.BadParameter(f'Give a unit, as in "{text}d" or "{text}s".')
    try:
        return parse_duration(text)
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None


def find_job(history: History, project: Project, scope: str | None, given: str | None) -> str | None:
    """The name under which the journal knows a job."""
    if given is None:
        return None
    known = history.jobs(scope)
    path = Path(given).absolute()
    for name in (project.name_of(path.parent.resolve() / path.name), project.name_of(project.resolve(given))):
        if name in known or project.resolve(name).is_file():
            return name
    matches = [
        name for name in known if given in (name.removesuffix(".json"), Path(name).name, Path(name).stem)
    ]
    if len(matches) > 1:
        raise JobflowError(f'"{given}" could be {" or ".join(matches)}.', "Give its path.")
    if not matches:
        raise JobflowError(
            f'There is no job "{given}" in the project or its history.', did_you_mean(given, known)
        )
    return matches[0]


def put(text: str) -> None:
    """Write a line to standard output. A file name may hold bytes that are no text."""
    print(storable(printable(text)))


def put_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        put("  ".join(map(str.ljust, row, widths)).rstrip())


def local_time(moment: str, zone: tzinfo) -> str:
    return f"{datetime.fromisoformat(moment).astimezone(zone):%Y-%m-%d %H:%M:%S}"


def took(milliseconds: int | None) -> str:
    return "" if milliseconds is None else format_duration(timedelta(milliseconds=milliseconds))
