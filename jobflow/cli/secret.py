import os
import sys
from pathlib import Path

import click

from jobflow.cli import options
from jobflow.cli.output import json_printer, say, write
from jobflow.model.project import Project
from jobflow.secret_store import MAX_VALUE_BYTES, VARIABLE_PREFIX, SecretStore


@click.group()
def secret() -> None:
    """Keep the project's encrypted secrets."""


def _store(folder: Path) -> SecretStore:
    return SecretStore(Project.around(folder).root)


def _ask(name: str) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(f"Value of {name}", hide_input=True, confirmation_prompt=True, err=True))
    text = sys.stdin.buffer.read(MAX_VALUE_BYTES + 3).decode(errors="surrogateescape")
    return text.removesuffix("\n").removesuffix("\r")


@secret.command("set")
@click.argument("name")
@click.argument("value", required=False)
@options.project
def set_(name: str, value: str | None, folder: Path) -> None:
    """Store a secret. Without VALUE, it is asked for or read from standard input."""
    store = _store(folder)
    store.set(name, _ask(name) if value is None else value)
    say(f"Stored {name} in {store.path}. Jobs read it as ${{secret:{name}}}.")
    if VARIABLE_PREFIX + name in os.environ:
        say(f"The environment variable {VARIABLE_PREFIX}{name} is set, and wins over the store.")


@secret.command("list")
@options.project
@options.as_json
@options.query
def list_(folder: Path, as_json: bool, query: str | None) -> None:
    """Print the names of the stored secrets."""
    names = _store(folder).names()
    if as_json or query:
        json_printer(query)(names)
    else:
        write(sys.stdout, "".join(f"{name}\n" for name in names))


@secret.command()
@click.argument("name")
@options.project
def delete(name: str, folder: Path) -> None:
    """Remove a secret from the store."""
    _store(folder).delete(name)
    say(f"Deleted {name}.")
