"""Imports CloverDX graphs, subgraphs and jobflows."""

from pathlib import Path

from jobflow.errors import JobflowError
from jobflow.importers.cloverdx.parameters import WORKSPACE
from jobflow.importers.cloverdx.project import ProjectImport
from jobflow.importers.conversion import Conversion


def convert(source: Path) -> Conversion:
    source = source.resolve()
    project = ProjectImport(_root(source), source)
    files = [file for file in project.files if (project.sources.root / file).is_relative_to(source)]
    if not files:
        raise JobflowError(f'"{source}" holds no .grf, .sgrf or .jbf file.')
    if source.is_file():
        project.sources.xml(files[0])
    return project.convert(files)


def _root(source: Path) -> Path:
    """The folder that the old job's relative paths start from."""
    folder = source if source.is_dir() else source.parent
    for each in (folder, *folder.parents):
        if (each / WORKSPACE).is_file():
            return each
    if source.is_dir() and (inner := next(source.glob(f"*/{WORKSPACE}"), None)):
        raise JobflowError(
            f'"{source}" is not a project, but holds some.', f'Import each, such as "{inner.parent}".'
        )
    return folder.parent if folder.name in ("graph", "jobflow") else folder
