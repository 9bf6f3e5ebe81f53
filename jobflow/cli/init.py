import json
import shlex
import warnings
from pathlib import Path

import click

from jobflow.cli.components import loadable_types
from jobflow.cli.output import say
from jobflow.errors import JobflowError
from jobflow.generate.schemas import config_schema, job_schema, to_file
from jobflow.model.project import CONFIG_NAME, Project, find_zone
from jobflow.model.registry import Registry

_CONFIG = """\
#:schema schemas/project.schema.json

# The zone of dates that name none.
timeZone = "{zone}"

# Values that every job can read as ${{NAME}}.
[parameters]
DATAOUT_DIR = "data-out"

# [connections]
# warehouse = "postgresql://etl:${{secret:WAREHOUSE_PASSWORD}}@db.example.com/sales"

# Picked with: jobflow run JOB --profile production
# [profiles.production.parameters]
# DATAOUT_DIR = "/srv/exports"
"""
_FIRST_JOB = {
    "$schema": "schemas/job.schema.json",
    "version": 1,
    "kind": "jobflow",
    "description": "Run a script, and return what it prints.",
    "parameters": {"NAME": "world"},
    "dictionary": {"greeting": {"type": "string", "output": True}},
    "components": {
        "greet": {"type": "ExecuteScript", "script": 'echo "Hello, $NAME!"'},
        "done": {"type": "Success", "mapping": "dictionary.greeting = trim($in.0.stdOut);"},
        "failed": {"type": "Fail", "errorMessage": "The greeting failed"},
    },
    "edges": [{"from": "greet", "to": "done"}, {"from": "greet:error", "to": "failed"}],
}
_IGNORED = "# Run history, and other state of this machine.\n.jobflow/\n__pycache__/\ndata-out/\n"


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Start a project: jobflow.toml, a first job, and schemas for your editor. No file is overwritten."""
    _create(folder / CONFIG_NAME, _CONFIG.format(zone=_local_zone()))
    _create(folder / "hello.json", json.dumps(_FIRST_JOB, indent=2) + "\n")
    _create(folder / ".gitignore", _IGNORED)
    types = loadable_types(Registry(Project.around(folder)))
    _create(folder / "schemas/job.schema.json", to_file(job_schema(types)))
    _create(folder / "schemas/project.schema.json", to_file(config_schema()))
    if b".jobflow" not in (folder / ".gitignore").read_bytes():
        say("Add the line .jobflow/ to your .gitignore: that folder holds the run history.")
    say(f"Try it: jobflow run {shlex.quote(str(folder / 'hello.json'))}")


def _create(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            say(f"kept     {path}")
            return
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise JobflowError(f'Cannot create "{path}": {error.strerror}.') from None
    say(f"created  {path}")


def _local_zone() -> str:
    import tzlocal

    try:
        with warnings.catch_warnings(action="ignore"):
            name = tzlocal.get_localzone_name() or "UTC"
        find_zone(name)
    except (LookupError, ValueError, JobflowError):
        say("This machine's time zone has no name that is known, so the project uses UTC.")
        return "UTC"
    return name
