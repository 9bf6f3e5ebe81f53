import sys
from datetime import timedelta
from pathlib import Path

import click

from jobflow.cli import FAILED, options
from jobflow.cli.history import duration, run_argument
from jobflow.cli.output import json_printer, say
from jobflow.journal import status
from jobflow.journal.history import Json
from jobflow.model.project import Project
from jobflow.model.values import format_duration
from jobflow.runtime.daemons import daemons_below
from jobflow.runtime.history import kill_run, open_history


@click.command()
@run_argument
@click.option("--daemons", is_flag=True, help="Also kill the daemons that it started.")
@click.option(
    "--wait",
    default="15s",
    show_default=True,
    metavar="DURATION",
    callback=duration,
    help="How long it may take.",
)
@click.option(
    "--force", is_flag=True, help="If it has not ended by then, kill its whole process with SIGKILL."
)
@options.project
@options.as_json
@options.query
def kill(
    run_id: int, daemons: bool, wait: timedelta, force: bool, folder: Path, as_json: bool, query: str | None
) -> None:
    """Stop a run, and wait until it has ended. Exits with 1 if it is still running."""
    print_json = json_printer(query) if as_json or query else None
    with open_history(Project.around(folder)) as history:

        def stop(id: int) -> Json:
            was_running = history.run(id)["status"] == status.RUNNING
            run = kill_run(history, id, wait.total_seconds(), force=force)
            say(_outcome(run, was_running, wait))
            return run

        stopped = {run_id: stop(run_id)}
        # Asked again each time, as a daemon may start another while it is being stopped.
        while daemons and (left := set(daemons_below(history.journal, run_id)) - stopped.keys()):
            stopped |= {id: stop(id) for id in sorted(left)}
        if not daemons and (spared := daemons_below(history.journal, run_id)):
            say(f"Its daemons carry on: {', '.join(f'run {id}' for id in spared)}. --daemons kills them too.")
    if print_json:
        print_json(stopped[run_id] | {"daemons": list(stopped.values())[1:]})
    sys.exit(FAILED if any(run["status"] == status.RUNNING for run in stopped.values()) else 0)


def _outcome(run: Json, was_running: bool, wait: timedelta) -> str:
    subject = f"Run {run['runId']} of {run['job']}"
    if run["status"] == status.RUNNING:
        return (
            f"{subject} did not respond within {format_duration(wait)}.\n"
            f"--force kills process {run['pid']}, and with it all of run {run['rootRunId']}."
        )
    return f"{subject} {'has' if was_running else 'had already'} ended: {run['status']}."
