"""The `jobflow` command. Each subcommand is a module that is imported only when it is used."""

import gc
import importlib
import io
import keyword
import os
import sys
from types import ModuleType

import click

from jobflow.cli import output
from jobflow.errors import JobflowError

# The name of each command, and the module in which it is the function of that name.
COMMANDS = {
    "backup": "backup",
    "check": "check",
    "components": "components",
    "diagram": "diagram",
    "import": "import_jobs",
    "infer": "infer",
    "files": "files",
    "init": "init",
    "kill": "kill",
    "prune": "prune",
    "resume": "resume",
    "run": "run",
    "runs": "runs",
    "schedule": "schedule",
    "secret": "secret",
    "serve": "serve",
    "show": "show",
    "test": "test",
    "tokens": "users",
    "users": "users",
    "watermarks": "watermarks",
}

FAILED = 1
REFUSED = 2
INTERRUPTED = 130
READER_LEFT = 141


def _import_for_good(name: str) -> ModuleType:
    """Modules live to the end, so looking for garbage among them is wasted time."""
    if name in sys.modules:
        return sys.modules[name]
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        module = _import_for_good(f"{__name__}.{COMMANDS[name]}")
        command: click.Command = getattr(module, f"{name}_" if keyword.iskeyword(name) else name)
        return command

    def invoke(self, ctx: click.Context) -> None:
        _prepare_streams()
        wants_traceback = ctx.params["debug"] or "--debug" in ctx.args
        try:
            try:
                super().invoke(ctx)
            finally:
                output.write(sys.stdout, "")
        except JobflowError as error:
            output.show_refusal(error)
            sys.exit(REFUSED)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)
        except BrokenPipeError:
            sys.exit(READER_LEFT)
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except Exception as error:
            if wants_traceback:
                raise
            output.show_surprise(error)
            sys.exit(FAILED)


def _prepare_streams() -> None:
    """Stand in for a stream that was closed, and escape what the locale cannot show."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="jobflow-engine", prog_name="jobflow")
@click.option("--debug", is_flag=True, help="Show the Python traceback of an unexpected error.")
def main(debug: bool) -> None:
    """Check, run and resume jobs."""
