"""Options that several commands share."""

from pathlib import Path

import click


def assignments(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.partition("=") for value in values]
    if not all(name and equals for name, equals, _ in pairs):
        # The value is not repeated, as it may be a password.
        raise click.BadParameter("Write it as NAME=VALUE.")
    return {name: value for name, _, value in pairs}


parameters = click.option(
    "-p",
    "--parameter",
    "parameters",
    multiple=True,
    metavar="NAME=VALUE",
    callback=assignments,
    help="Set a parameter.",
)
dictionary = click.option(
    "-d",
    "--dictionary",
    multiple=True,
    metavar="ENTRY=VALUE",
    callback=assignments,
    help="Set an input entry.",
)
settings = click.option(
    "-s",
    "--setting",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    callback=assignments,
    help="Set one of the component's settings.",
)
profile = click.option(
    "--profile", envvar="JOBFLOW_PROFILE", metavar="NAME", help="Use a profile of jobflow.toml."
)
project = click.option(
    "-C",
    "--project",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="Look for the project here, not in the current directory.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON on standard output.")
query = click.option("--query", metavar="JMESPATH", help="Print only this part of the JSON.")
