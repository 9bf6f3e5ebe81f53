from pathlib import Path

import click

from jobflow.cli import options
from jobflow.cli.output import write_file
from jobflow.diagram.mermaid import as_mermaid
from jobflow.diagram.sheets import Sheet, sheets_of_job, sheets_of_run
from jobflow.diagram.svg import as_svg
from jobflow.errors import JobflowError
from jobflow.model.loader import Loader
from jobflow.model.project import Project, locate_job

FORMATS = {"mermaid": as_mermaid, "svg": as_svg}


def _sheets(
    job: Path | None, run_id: int | None, folder: Path, profile: str | None, children: bool
) -> list[Sheet]:
    project, path = locate_job(job, profile) if job else (Project.around(folder, profile), None)
    if run_id is None:
        if path is None:
            raise click.UsageError("Name a job, or give --run.")
        return sheets_of_job(Loader(project).load(path), with_children=children)
    sheets = sheets_of_run(project, run_id, with_children=children)
    if path and sheets[0].job.path != path:
        raise JobflowError(f"Run {run_id} is a run of {sheets[0].job.name}.", "Leave the job out to draw it.")
    return sheets


@click.command()
@click.argument("job", required=False, type=click.Path(path_type=Path))
@click.option(
    "--format", "form", type=click.Choice(list(FORMATS)), help="By default svg for -o *.svg, else mermaid."
)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
@click.option(
    "--run", "run_id", type=click.IntRange(1, 2**62), metavar="RUN", help="Draw the job as this run left it."
)
@click.option("--children", is_flag=True, help="Draw the child jobs too.")
@options.profile
@options.project
def diagram(
    job: Path | None,
    form: str | None,
    output: Path | None,
    run_id: int | None,
    children: bool,
    profile: str | None,
    folder: Path,
) -> None:
    """Draw a job as Mermaid or SVG."""
    suffix = output.suffix.lower() if output else ""
    if suffix in (".json", ".png", ".jpg", ".pdf"):
        raise click.BadParameter(
            "A diagram is written as .svg, or as Mermaid text such as .mmd.", param_hint="-o"
        )
    draw = FORMATS[form or ("svg" if suffix == ".svg" else "mermaid")]
    content = draw(_sheets(job, run_id, folder, profile, children)).encode()
    if output:
        write_file(output, content)
    else:
        click.echo(content, nl=False)
