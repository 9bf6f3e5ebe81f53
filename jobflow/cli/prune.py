import time
from datetime import timedelta
from pathlib import Path

import click

from jobflow.cli import options
from jobflow.cli.history import all_projects, duration, find_job, job_option, put
from jobflow.cli.output import json_printer, plural
from jobflow.errors import JobflowError
from jobflow.journal import pruning
from jobflow.journal.history import RunFilter
from jobflow.journal.store import Journal
from jobflow.model.project import CONFIG_NAME, Project
from jobflow.runtime.history import open_history

MAX_NAMED_RUNS = 20


@click.command()
@click.option(
    "--older-than", metavar="DURATION", callback=duration, help="Runs that ended longer ago, as in 90d."
)
@click.option("--keep", metavar="N", type=click.IntRange(0), help="Keep the newest N runs of each job.")
@job_option
@click.option("--dry-run", is_flag=True, help="Only say which runs would go.")
@all_projects
@options.project
@options.as_json
@options.query
def prune(
    older_than: timedelta | None,
    keep: int | None,
    job: str | None,
    dry_run: bool,
    all_projects: bool,
    folder: Path,
    as_json: bool,
    query: str | None,
) -> None:
    """Remove old runs with their children and files. Live runs and watermarks stay."""
    print_json = json_printer(query) if as_json or query else None
    project = Project.around(folder)
    if older_than is None and keep is None and not (older_than := project.config.retention):
        raise JobflowError(
            "Say which runs to remove.", f'Give --older-than or --keep, or set "retention" in {CONFIG_NAME}.'
        )
    removed: list[int] = []
    if Journal.exists(project.home):
        with open_history(project) as history:
            scope = None if all_projects else project.scope
            before = None if older_than is None else time.time() - older_than.total_seconds()
            policy = pruning.Policy(
                RunFilter(scope, find_job(history, project, scope, job)), before, keep or 0
            )
            removed = pruning.prune(history.journal, policy, dry_run=dry_run)
    if print_json:
        print_json({"runIds": removed, "dryRun": dry_run})
        return
    named = ", ".join(map(str, removed[:MAX_NAMED_RUNS])) + (", ..." if removed[MAX_NAMED_RUNS:] else "")
    put(
        f"{'Would remove' if dry_run else 'Removed'} {plural(len(removed), 'run')}{named and ': '}{named or '.'}"
    )
