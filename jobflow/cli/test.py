import os
import sys
from pathlib import Path
from textwrap import indent

import click

from jobflow.cli import FAILED
from jobflow.cli.output import plural, printable, write_file
from jobflow.model.project import Project
from jobflow.testing.cases import find_test_files
from jobflow.testing.junit import as_junit
from jobflow.testing.runner import Verdict, checked_cases, run_cases
from jobflow.text import storable


def _describe(verdict: Verdict) -> str:
    title = f"{verdict.case.document.name}: {verdict.case.name}"
    if not verdict.failures:
        return f"ok      {title}"
    log = ["The log ends with:\n" + indent("\n".join(verdict.log), "  ")] if verdict.log else []
    details = indent("\n\n".join([*verdict.failures, *log]), "  ")
    return f"FAILED  {title}\n\n{details}\n"


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Also write JUnit XML here.")
def test(paths: tuple[Path, ...], junit: Path | None) -> None:
    """Run the *.test.json files in PATHS, or in the whole project.

    Exits with 0 if all cases pass, 1 if one fails, and 2 if a file is invalid or there are no tests.
    """
    everything = [] if paths else [Path(os.path.relpath(Project.around(Path.cwd()).root))]
    verdicts = []
    for verdict in run_cases(checked_cases(find_test_files(paths or everything)), handles_signals=True):
        click.echo(storable(printable(_describe(verdict))).encode())
        verdicts.append(verdict)
    failed = sum(bool(each.failures) for each in verdicts)
    click.echo(f"{plural(len(verdicts), 'case')}: {len(verdicts) - failed:,} passed, {failed:,} failed.")
    if junit:
        write_file(junit, as_junit(verdicts))
    sys.exit(FAILED if failed else 0)
