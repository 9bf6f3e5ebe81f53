from itertools import islice
from pathlib import Path

import click

from jobflow.cli import options
from jobflow.cli.history import run_argument
from jobflow.cli.output import could_reach, json_printer
from jobflow.cli.run_report import Report, print_tokens
from jobflow.model.project import Project
from jobflow.runtime.history import open_history

MAX_EARLIER_STEPS = 20


@click.command()
@run_argument
@click.option("--all", "unfolded", is_flag=True, help="List every step, however many there are.")
@click.option("--details", is_flag=True, help="Show the inputs and results of the listed steps.")
@click.option("--logs", is_flag=True, help="Show the logs and script output of the run and its children.")
@click.option("--tokens", is_flag=True, help="List the tokens recorded on each edge.")
@click.option("--token", metavar="ID", help="Show the path of one token. The start of its id is enough.")
@click.option(
    "--step", "number", metavar="N", type=click.IntRange(1, 2**63 - 1), help="Show one step in full."
)
@options.project
@options.as_json
@options.query
def show(
    run_id: int,
    unfolded: bool,
    details: bool,
    logs: bool,
    tokens: bool,
    token: str | None,
    number: int | None,
    folder: Path,
    as_json: bool,
    query: str | None,
) -> None:
    """Show a run's steps and child runs. With --json, all that is recorded of them."""
    print_json = json_printer(query) if as_json or query else None
    project = Project.around(folder)
    with open_history(project) as history:
        run = history.run(run_id) | {"defaults": history.defaults(run_id)}
        report = Report(history, project.zone, unfolded, details)
        if number:
            step = history.step(run, number)
            step["earlierSteps"] = list(islice(history.steps_before(run, step), MAX_EARLIER_STEPS))
            (print_json or report.print_step)(step)
        elif token:
            (print_json or print_tokens)(history.token_path(run_id, token))
        elif print_json:
            print_json({key: value for key, value in history.tree(run).items() if could_reach(query, key)})
        else:
            report.print_run(run)
            if tokens:
                print()
                print_tokens(history.tokens(run_id))
            if logs:
                print()
                report.print_logs(run)
