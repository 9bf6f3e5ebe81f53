"""Finds component types: installed entry points, and classes in the project's own modules."""

import importlib
import re
from functools import cache, cached_property
from importlib.metadata import entry_points
from pathlib import Path

from jobflow.errors import JobflowError, did_you_mean
from jobflow.model.declaration import Declaration
from jobflow.model.project import Project

ENTRY_POINT_GROUP = "jobflow.components"


@cache
def _installed() -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        found.setdefault(entry.name, set()).add(entry.value)
    return found


class Registry:
    def __init__(self, project: Project) -> None:
        self._project = project

    @cached_property
    def _targets(self) -> dict[str, set[str]]:
        """Each type's `module:Class` or `file:Class`. Project files are read as text, since importing one runs it."""
        targets = {name: set(values) for name, values in _installed().items()}
        for folder in self._project.module_folders:
            for path in folder.glob("*.py"):
                source = path.read_text(errors="replace") if path.is_file() else ""
                for name in _component_classes(source):
                    targets.setdefault(name, set()).add(f"{self._project.name_of(path)}:{name}")
        return targets

    def names(self) -> list[str]:
        return sorted(self._targets)

    def load(self, name: str) -> type[Declaration]:
        targets = sorted(self._targets.get(name, ()))
        if not targets:
            hint = did_you_mean(name, self._targets) or "`jobflow components` lists the types."
            raise JobflowError(f'There is no component type "{name}".', hint)
        if len(targets) > 1:
            raise JobflowError(f'The type "{name}" is defined twice: {" and ".join(targets)}.', "Rename one.")
        module, _, attribute = targets[0].partition(":")
        is_installed = targets[0] in _installed().get(name, ())
        module = module if is_installed else Path(module).stem
        try:
            found = getattr((importlib if is_installed else self._project).import_module(module), attribute)
        except Exception as error:
            raise JobflowError(f"{targets[0]} cannot be loaded: {type(error).__name__}: {error}") from error
        if not (isinstance(found, type) and issubclass(found, Declaration)):
            raise JobflowError(f"{targets[0]} is not a component.", "Derive it from a class of jobflow.api.")
        return found


def _component_classes(source: str) -> list[str]:
    """The public classes of a module that derive, directly or not, from a component class of the API."""
    if not re.search(r"^(from|import) jobflow", source, re.MULTILINE):
        return []
    bases = {"Component", "Action", "DataComponent", "Reader", "Writer"}
    found = []
    for name, parents in re.findall(r"^class (\w+)\(([^)]*)\)", source, re.MULTILINE):
        if bases.intersection(re.findall(r"\w+", parents)):
            bases.add(name)
            found.append(name)
    return [name for name in found if not name.startswith("_")]
