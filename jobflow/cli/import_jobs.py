import sys
from pathlib import Path

import click

from jobflow import importers
from jobflow.cli import FAILED
from jobflow.cli.output import plural, say
from jobflow.importers.saving import check_saved, save


@click.command("import")
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--out",
    "folder",
    metavar="DIR",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The project to write to. It may be the folder of the old one.",
)
@click.option("--overwrite", is_flag=True, help="Replace the jobs and secrets of an earlier import.")
def import_(source: Path, folder: Path, overwrite: bool) -> None:
    """Convert a CloverDX job or project, or an ETLp .conf file. Exits with 1 if work is left to do."""
    conversion = importers.convert(source)
    for name in save(conversion, folder, overwrite=overwrite):
        say(f"wrote {folder / name}")
    check_saved(conversion, folder)
    for finding in conversion.findings:
        say(str(finding))
    summary = f"Imported {plural(len(conversion.jobs), 'job')}."
    if problems := conversion.problems:
        say(f"{summary} {plural(len(problems), 'thing')} could not be converted: see above.")
        sys.exit(FAILED)
    say(summary)
