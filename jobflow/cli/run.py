from pathlib import Path
from typing import Any

import click

from jobflow.cli import options
from jobflow.cli.running import Display, RunCommand, present, running_options
from jobflow.runtime.launch import run_job


@click.command(cls=RunCommand)
@click.argument("job", type=click.Path(path_type=Path))
@options.parameters
@options.dictionary
@options.profile
@running_options
def run(
    job: Path,
    parameters: dict[str, str],
    dictionary: dict[str, str],
    profile: str | None,
    executor: str | None,
    **display: Any,
) -> None:
    """Check a job, then run it.

    Exits with 0 on success, 1 if the job failed, 2 if nothing ran, and 130 if it was stopped.
    """
    present(
        Display(**display),
        lambda how: run_job(job, parameters, dictionary, profile, how._replace(executor=executor)),
    )
