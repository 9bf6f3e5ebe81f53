import sys
from pathlib import Path

import click

from jobflow.cli import REFUSED, options
from jobflow.cli.output import json_printer, plural, say
from jobflow.model.diagnostics import Diagnostic, InvalidJob
from jobflow.model.loader import Loader
from jobflow.model.project import locate_job


def _problems(path: Path, parameters: dict[str, str], profile: str | None) -> list[Diagnostic]:
    try:
        project, path = locate_job(path, profile)
        loader = Loader(project)
        return loader.inspect(path, parameters).problems()
    except InvalidJob as error:
        return error.diagnostics


@click.command()
@click.argument("jobs", nargs=-1, required=True, type=click.Path(path_type=Path))
@options.parameters
@options.profile
@options.as_json
@options.query
def check(
    jobs: tuple[Path, ...], parameters: dict[str, str], profile: str | None, as_json: bool, query: str | None
) -> None:
    """Report every problem in jobs and their children, without running anything."""
    problems = list(dict.fromkeys(each for job in jobs for each in _problems(job, parameters, profile)))
    errors = sum(each.severity == "error" for each in problems)
    if as_json or query:
        json_printer(query)([each.to_json() for each in problems])
    else:
        for problem in problems:
            say(f"{problem}\n")
        warnings = f", {plural(len(problems) - errors, 'warning')}" if len(problems) > errors else ""
        say(f"{plural(errors, 'error')}{warnings}." if problems else "No problems found.")
    sys.exit(REFUSED if errors else 0)
