import sys
from contextlib import ExitStack
from datetime import UTC, datetime, tzinfo
from pathlib import Path

import click

from jobflow.cli import REFUSED, options
from jobflow.cli.history import local_time, put_table
from jobflow.cli.output import json_printer, say
from jobflow.errors import JobflowError
from jobflow.model.project import Project, find_zone
from jobflow.server.database import ServerDatabase, database_path
from jobflow.server.scheduler.catalogue import Catalogue
from jobflow.server.scheduler.overview import Json, Overview
from jobflow.server.scheduler.store import Store

_YEARS = range(1971, 9000)
_WHEN = {"file": "when a file arrives", "webhook": "when it is called"}


@click.command()
@click.option(
    "-n", "--count", type=click.IntRange(1, 1000), default=3, help="How many times of each trigger."
)
@click.option("--from", "start", metavar="TIME", help="List the times after 2024-06-01 or 2024-06-01T05:30.")
@options.project
@options.as_json
@options.query
def schedule(count: int, start: str | None, folder: Path, as_json: bool, query: str | None) -> None:
    """List the triggers of the project's jobs, and their next firings."""
    print_json = json_printer(query) if as_json or query else None
    project = Project.around(folder)
    moment, path = _moment(start, project.zone), database_path(project)
    with ExitStack() as stack:
        store = Store(stack.enter_context(ServerDatabase(path))) if path.exists() else None
        scheduled = Catalogue(project).scan(store.known_jobs() if store else ())
        jobs = Overview(store, moment, count, {}).whole(scheduled, ())["jobs"]
    rows = [row for job in jobs for row in _rows(job)]
    if print_json:
        print_json(rows)
    elif rows:
        _print_table(rows)
    elif not jobs:
        say(f"No job in {project.root} has triggers or expectBy.")
    for job in jobs:
        for problem in job["problems"]:
            say(f"{job['job']} does not fire: {problem}")
        for problem in (each for trigger in job["triggers"] for each in trigger["problems"]):
            say(f"{job['job']}: {problem}")
    sys.exit(REFUSED if any(job["problems"] for job in jobs) else 0)


def _moment(text: str | None, zone: tzinfo) -> datetime:
    try:
        moment = datetime.now(UTC) if text is None else datetime.fromisoformat(text)
    except ValueError:
        raise JobflowError(
            f'--from: "{text}" is not a time.', "Write 2024-06-01 or 2024-06-01T05:30."
        ) from None
    if moment.year not in _YEARS:
        raise JobflowError(f"--from: the year must be from {_YEARS[0]} to {_YEARS[-1]}.")
    return moment.replace(tzinfo=moment.tzinfo or zone)


def _rows(job: Json) -> list[Json]:
    """A job with problems has one row, as none of its triggers will fire."""
    plain: Json = {
        "job": job["job"],
        "name": None,
        "type": None,
        "enabled": True,
        "paused": False,
        "next": [],
    }
    if job["problems"]:
        return [plain | {"problems": job["problems"]}]
    deadline = plain | {"name": "expectBy", "type": "expectBy", "problems": []}
    return [*job["triggers"], *([deadline | job["expectBy"]] if job["expectBy"] else [])]


def _print_table(rows: list[Json]) -> None:
    timed, others = [], []
    for row in rows:
        rest = (
            row["job"],
            row["name"],
            "disabled" if not row["enabled"] else "paused" if row["paused"] else "",
        )
        for time in row["next"]:
            timed.append((time, (local_time(time, find_zone(row["timeZone"])), row["timeZone"], *rest)))
        if row["type"] and not row["next"]:
            others.append((_WHEN.get(row["type"], "never"), "", *rest))
    put_table([("WHEN", "ZONE", "JOB", "TRIGGER", ""), *(line for _, line in sorted(timed)), *others])
