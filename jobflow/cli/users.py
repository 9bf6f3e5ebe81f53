"""The commands that manage who may use `jobflow serve`. They work whether or not it is running."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from jobflow.cli import options
from jobflow.cli.history import put
from jobflow.cli.output import json_printer, say
from jobflow.model.project import Project
from jobflow.server.accounts import ROLES, Accounts, Role
from jobflow.server.audit import Audit
from jobflow.server.database import ServerDatabase, database_path

ACTOR = "command line"

_name = click.argument("name")
_role = click.option("--role", type=click.Choice(ROLES), default="viewer", show_default=True)


@contextmanager
def _accounts(folder: Path, action: str = "", name: str = "", **details: str) -> Iterator[Accounts]:
    with ServerDatabase(database_path(Project.around(folder))) as database:
        yield Accounts(database)
        if action:
            Audit(database).record(ACTOR, action, name, **details)


def _read_password() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")


def _show(rows: list[sqlite3.Row], as_json: bool, query: str | None) -> None:
    if as_json or query:
        json_printer(query)([{"name": row["name"], "role": row["role"]} for row in rows])
    else:
        for row in rows:
            put(f"{row['role']:<8}  {row['name']}")


@click.group()
def users() -> None:
    """Manage the users of `jobflow serve`."""


@users.command("add")
@_name
@_role
@options.project
def add_user(name: str, role: Role, folder: Path) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    with _accounts(folder, "add-user", name, role=role) as accounts:
        accounts.add_user(name, role, _read_password())
    say(f"Added {name} as {role}.")


@users.command("list")
@options.project
@options.as_json
@options.query
def list_users(folder: Path, as_json: bool, query: str | None) -> None:
    """List the users."""
    with _accounts(folder) as accounts:
        _show(accounts.users(), as_json, query)


@users.command("password")
@_name
@options.project
def set_password(name: str, folder: Path) -> None:
    """Set a user's password, and end their sessions."""
    with _accounts(folder, "set-password", name) as accounts:
        accounts.set_password(accounts.user(name)["name"], _read_password())


@users.command("role")
@_name
@click.argument("role", type=click.Choice(ROLES))
@options.project
def set_role(name: str, role: Role, folder: Path) -> None:
    """Change a user's role."""
    with _accounts(folder, "set-role", name, role=role) as accounts:
        accounts.set_role(name, role)


@users.command("remove")
@_name
@options.project
def remove_user(name: str, folder: Path) -> None:
    """Remove a user, and end their sessions."""
    with _accounts(folder, "remove-user", name) as accounts:
        accounts.remove_user(name)


@click.group()
def tokens() -> None:
    """Manage the API tokens of `jobflow serve`."""


@tokens.command("add")
@_name
@_role
@options.project
def add_token(name: str, role: Role, folder: Path) -> None:
    """Print a new token. It is not shown again."""
    with _accounts(folder, "add-token", name, role=role) as accounts:
        put(accounts.add_token(name, role, ACTOR))


@tokens.command("list")
@options.project
@options.as_json
@options.query
def list_tokens(folder: Path, as_json: bool, query: str | None) -> None:
    """List the tokens' names."""
    with _accounts(folder) as accounts:
        _show(accounts.tokens(), as_json, query)


@tokens.command("revoke")
@_name
@options.project
def revoke_token(name: str, folder: Path) -> None:
    """Revoke a token."""
    with _accounts(folder, "revoke-token", name) as accounts:
        accounts.revoke_token(name)
