"""Calls a project's function: in this process, or, run as a program, in one that can be killed."""

import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from types import CoroutineType
from typing import Any

from jobflow.api import JobflowError, Project, Row


def load(project: Project, target: str) -> Callable[..., Any]:
    module, _, name = target.partition(":")
    function: Callable[..., Any] = _guarded(project, lambda: getattr(project.import_module(module), name))
    return function


def call(project: Project, function: Callable[..., Any], arguments: Row) -> Any:
    value = _guarded(project, lambda: function(**arguments))
    if isinstance(value, CoroutineType):
        import asyncio

        return _guarded(project, lambda: asyncio.run(value))
    return value


def _guarded(project: Project, work: Callable[[], Any]) -> Any:
    """An exception becomes one line, which ends with the last place in the project that it passed."""
    try:
        return work()
    except JobflowError:
        raise
    except (Exception, SystemExit) as error:
        import traceback

        frames = traceback.extract_tb(error.__traceback__)
        own = [
            f
            for f in frames
            if Path(f.filename).is_relative_to(project.code_root) and "site-packages" not in f.filename
        ]
        where = f" ({Path(own[-1].filename).relative_to(project.code_root)}:{own[-1].lineno})" if own else ""
        raise JobflowError(f"{type(error).__name__}: {error}{where}") from error


def main() -> None:
    """Reads the order from the file that is standard input, and writes the answer over it."""
    with open(0, "r+b") as file:
        root, target, arguments = pickle.load(file)
        project = Project(root)
        try:
            answer = pickle.dumps((call(project, load(project, target), arguments), None))
        except JobflowError as error:
            answer = pickle.dumps((None, str(error)))
        sys.stdout.flush()
        file.seek(0)
        file.write(answer)
        file.truncate()


if __name__ == "__main__":
    main()
