"""The `jobflow` command. Each subcommand is a module that is imported only when it is used."""

import importlib
import sys

import click

from jobflow.errors import JobflowError

# The name of each command, and the module in which it is the function of that name.
COMMANDS = {
    "check": "check",
    "resume": "resume",
    "run": "run",
}

FAILED = 1
REFUSED = 2
INTERRUPTED = 130


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{COMMANDS[name]}"), name)
        return command

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except JobflowError as error:
            from jobflow.cli.output import show_refusal

            show_refusal(error)
            sys.exit(REFUSED)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="jobflow-engine", prog_name="jobflow")
def main() -> None:
    """Check, run and resume jobs."""
