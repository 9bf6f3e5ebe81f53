"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]


def _pairs(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.partition("=") for value in values]
    if not all(name and equals for name, equals, _ in pairs):
        # The value is not repeated, as it may be a password.
        raise click.BadParameter("Write it as NAME=VALUE.")
    return {name: value for name, _, value in pairs}


def assignments(*names: str, key: str = "NAME", help: str) -> Callable[[Command], Command]:
    """An option that can be repeated, and gives a dictionary."""
    return click.option(*names, multiple=True, metavar=f"{key}=VALUE", callback=_pairs, help=help)


parameters = assignments("-p", "--parameter", "parameters", help="Set a parameter.")
dictionary = assignments("-d", "--dictionary", key="ENTRY", help="Set an input entry.")
settings = assignments("-s", "--setting", "settings", help="Set one of the component's settings.")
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
