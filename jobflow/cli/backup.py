from pathlib import Path

import click

from jobflow.cli import options
from jobflow.cli.history import put
from jobflow.cli.output import json_printer, plural
from jobflow.errors import JobflowError
from jobflow.journal.backups import back_up
from jobflow.model.project import Project
from jobflow.runtime.history import open_history
from jobflow.server.database import ServerDatabase, database_path


def _back_up_journal(project: Project, file: Path) -> Path:
    with open_history(project) as history:
        back_up(history.journal, file)
    return history.journal.path


def _back_up_server(project: Project, file: Path) -> Path:
    if not (path := database_path(project)).is_file():
        raise JobflowError(f"No server has run in {project.root}.", "Run this inside the project.")
    with ServerDatabase(path) as database:
        back_up(database, file)
    return path


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
@click.option("--server", is_flag=True, help="Copy the users, tokens, audit and queue of `serve` instead.")
@options.project
@options.as_json
@options.query
def backup(file: Path, overwrite: bool, server: bool, folder: Path, as_json: bool, query: str | None) -> None:
    """Copy the journal to FILE. Runs may go on meanwhile."""
    print_json = json_printer(query) if as_json or query else None
    if file.exists() and not overwrite:
        raise JobflowError(f"{file} exists.", "Give --overwrite to replace it.")
    project = Project.around(folder)
    path = _back_up_server(project, file) if server else _back_up_journal(project, file)
    size = file.stat().st_size
    if print_json:
        print_json({"file": str(file.absolute()), "bytes": size, "journal": str(path)})
    else:
        put(f"Wrote {file} ({plural(size, 'byte')}).")
        put(
            f"To restore it: stop {'the server and ' * server}all runs, delete {path}* and copy it to {path}."
        )
