"""Turns the jobs of other tools into job files. Each importer is a package with `convert(source)`."""

import importlib
from pathlib import Path

from jobflow.errors import JobflowError
from jobflow.importers.conversion import Conversion

_BY_SUFFIX = {".grf": "cloverdx", ".sgrf": "cloverdx", ".jbf": "cloverdx", ".conf": "etlp"}


def convert(source: Path) -> Conversion:
    """Read a job, with its children, or a CloverDX project. Nothing is written."""
    importer = "cloverdx" if source.is_dir() else _BY_SUFFIX.get(source.suffix.lower())
    if importer is None:
        hint = f"Give a CloverDX project's folder, or a file that ends in {', '.join(_BY_SUFFIX)}."
        raise JobflowError(f'"{source}" is not a job that can be imported.', hint)
    conversion: Conversion = importlib.import_module(f"{__name__}.{importer}").convert(source)
    return conversion
