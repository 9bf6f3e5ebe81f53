from pathlib import Path

import click

from jobflow.cli import options
from jobflow.cli.history import put_table
from jobflow.cli.output import json_printer, say
from jobflow.errors import JobflowError, did_you_mean
from jobflow.journal.history import Json
from jobflow.journal.store import Journal
from jobflow.journal.watermarks import change, saved
from jobflow.model.loader import Loader
from jobflow.model.project import Project, locate_job
from jobflow.model.values import to_json, to_text


@click.command()
@click.argument("job", required=False, type=click.Path(dir_okay=False, exists=True, path_type=Path))
@options.assignments("--set", "values", key="ENTRY", help="Start the job's next run from this value.")
@click.option("--reset", multiple=True, metavar="ENTRY", help="Start the job's next run from the default.")
@options.profile
@options.project
@options.as_json
@options.query
def watermarks(
    job: Path | None,
    values: dict[str, str],
    reset: tuple[str, ...],
    profile: str | None,
    folder: Path,
    as_json: bool,
    query: str | None,
) -> None:
    """List the persistent entries that jobs' next runs start from, or change those of JOB."""
    print_json = json_printer(query) if as_json or query else None
    project, path = locate_job(job, profile) if job else (Project.around(folder, profile), None)
    if values or reset:
        if path is None:
            raise click.UsageError("Name the job whose entries are to change.")
        _change(project, path, values, set(reset))
    found = [each for each in _listed(project) if path is None or each["job"] == project.name_of(path)]
    if print_json:
        print_json(to_json(found))
    elif found:
        rows = [
            (each["job"], each["entry"], to_text(each["value"]), str(each["runId"] or "")) for each in found
        ]
        put_table([("JOB", "ENTRY", "VALUE", "RUN"), *rows])
    else:
        say("No values are saved, so persistent entries start from their defaults.")


def _listed(project: Project) -> list[Json]:
    if not Journal.exists(project.home):
        return []
    with Journal(project.home) as journal:
        return [
            {"job": name, "entry": entry, "value": value, "runId": run_id}
            for key, entries, run_id in saved(journal, project.profile)
            if not project.scope or Path(key).is_relative_to(project.root)
            for name in [project.name_of(project.resolve(key))]
            for entry, value in entries.items()
        ]


def _change(project: Project, path: Path, values: dict[str, str], dropped: set[str]) -> None:
    job = Loader(project).inspect(path)
    if not job.is_readable:
        Loader(project).load(path)
    persistent = [name for name, entry in job.interface.entries.items() if entry.persistent]
    for name in (name for name in (*values, *sorted(dropped)) if name not in persistent):
        hint = did_you_mean(name, persistent) or f"It has: {', '.join(persistent) or 'none'}."
        raise JobflowError(f'{job.name} has no persistent entry "{name}".', hint)
    typed = {name: job.interface.read_entry(name, text) for name, text in values.items()}
    before = {each["entry"]: each["value"] for each in _listed(project) if each["job"] == job.name}
    with Journal(project.home) as journal:
        change(journal, project.key_of(job.name), project.profile, typed, dropped)
    for name in (name for name in before if name in typed or name in dropped):
        say(f"{name} was {to_text(before[name])}.")
