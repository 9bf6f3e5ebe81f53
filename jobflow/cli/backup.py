from pathlib import Path

import click

from jobflow.cli import options
from jobflow.cli.history import put
from jobflow.cli.output import json_printer, plural
from jobflow.errors import JobflowError
from jobflow.journal.backups import back_up
from jobflow.model.project import Project
from jobflow.runtime.history import open_history


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
@options.project
@options.as_json
@options.query
def backup(file: Path, overwrite: bool, folder: Path, as_json: bool, query: str | None) -> None:
    """Copy the journal to FILE. Runs may go on meanwhile."""
    print_json = json_printer(query) if as_json or query else None
    if file.exists() and not overwrite:
        raise JobflowError(f"{file} exists.", "Give --overwrite to replace it.")
    with open_history(Project.around(folder)) as history:
        back_up(history.journal, file)
    path, size = history.journal.path, file.stat().st_size
    if print_json:
        print_json({"file": str(file.absolute()), "bytes": size, "journal": str(path)})
    else:
        put(f"Wrote {file} ({plural(size, 'byte')}).")
        put(f"To restore it: stop all runs, delete {path}* and copy it to {path}.")
