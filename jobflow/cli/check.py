import sys
from pathlib import Path

import click

from jobflow.cli import REFUSED, options
from jobflow.cli.output import json_printer, plural, say
from jobflow.model.diagnostics import Diagnostic, InvalidJob
from jobflow.model.explain import explain_mappings
from jobflow.model.job import Job
from jobflow.model.loader import Loader
from jobflow.model.project import locate_job


def _inspect(
    path: Path, parameters: dict[str, str], profile: str | None
) -> tuple[list[Diagnostic], list[Job]]:
    """The problems of a job and its children, and those jobs."""
    try:
        project, path = locate_job(path, profile)
        job = Loader(project).inspect(path, parameters)
        return job.problems(), job.family()
    except InvalidJob as error:
        return error.diagnostics, []


@click.command()
@click.argument("jobs", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--explain", is_flag=True, help="Say which mappings of graphs run row by row, and why.")
@options.parameters
@options.profile
@options.as_json
@options.query
def check(
    jobs: tuple[Path, ...],
    explain: bool,
    parameters: dict[str, str],
    profile: str | None,
    as_json: bool,
    query: str | None,
) -> None:
    """Report every problem in jobs and their children, without running anything."""
    found = [_inspect(job, parameters, profile) for job in jobs]
    problems = list(dict.fromkeys(each for diagnostics, _ in found for each in diagnostics))
    explained = (job for _, family in found for job in family if explain)
    mappings = list(dict.fromkeys(each for job in explained for each in explain_mappings(job)))
    errors = sum(each.severity == "error" for each in problems)
    if as_json or query:
        listed = [each.to_json() for each in problems]
        json_printer(query)(
            {"problems": listed, "mappings": [each.to_json() for each in mappings]} if explain else listed
        )
    else:
        for mapping in mappings:
            say(str(mapping))
        for problem in problems:
            say(f"{problem}\n")
        warnings = f", {plural(len(problems) - errors, 'warning')}" if len(problems) > errors else ""
        say(f"{plural(errors, 'error')}{warnings}." if problems else "No problems found.")
    sys.exit(REFUSED if errors else 0)
