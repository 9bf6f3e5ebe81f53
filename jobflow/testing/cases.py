"""Finds test files and reads their cases."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from jobflow.errors import JobflowError, did_you_mean
from jobflow.model.diagnostics import Diagnostic, InvalidJob, Place, Refused
from jobflow.model.document import Document, Pointer, read_text
from jobflow.model.project import Project, locate_job
from jobflow.model.settings import validate
from jobflow.testing.testfile import SUFFIX, CaseSpec, TestFile


def walk(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with the names of its files, but for hidden folders and installed packages."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".")
            and name not in ("node_modules", "__pycache__")
            and not os.path.exists(os.path.join(parent, name, "pyvenv.cfg"))
        )
        yield Path(parent), names


def find_test_files(paths: Iterable[Path]) -> list[Path]:
    """A job file stands for the test file beside it."""
    found: list[Path] = []
    for path in paths:
        if path.is_dir():
            here = [at / name for at, names in walk(path) for name in names if name.lower().endswith(SUFFIX)]
        elif path.name.lower().endswith(SUFFIX):
            here = [path]
        else:
            here = [each for each in [path.with_name(path.stem + SUFFIX)] if each.is_file()]
        if not here:
            raise Refused(f'There are no tests for "{path}".', f"A test file's name ends in {SUFFIX}.")
        found += sorted(here)
    return list({path.resolve(): path for path in found}.values())


class Case:
    """A case together with what its file gives to all cases."""

    def __init__(self, path: Path, document: Document, shared: TestFile, index: int | None) -> None:
        self.path = path
        self.document = document
        self._base: Pointer = () if index is None else ("cases", index)
        own = shared if index is None else shared.cases[index]
        self.spec: CaseSpec = shared.model_copy(
            update={name: _merged(getattr(shared, name), getattr(own, name)) for name in own.model_fields_set}
        )
        self.name = own.name or (path.name[: -len(SUFFIX)] if index is None else f"case {index + 1}")
        # Where the paths of the test file start.
        self.root = Project.around(path.absolute().parent).root

    def locate_job(self) -> tuple[Project, Path]:
        beside = self.path.with_name(self.path.name[: -len(SUFFIX)] + ".json")
        return locate_job(self.root / self.spec.job if self.spec.job else beside, self.spec.profile)

    def place(self, pointer: Pointer, *, key: bool = False) -> Place:
        """Where something is written: in the case, or else among what all cases share."""
        own = self.document.value
        for part in self._base:
            own = own[part]
        is_own = not pointer or pointer[0] in own
        if is_own and pointer[1:] and isinstance(own[pointer[0]], dict):
            is_own = pointer[1] in own[pointer[0]]
        base = self._base if is_own or pointer[0] not in self.document.value else ()
        return self.document.place(_as_written(self.document.value, base + pointer), key=key)

    def mistake(self, pointer: Pointer, error: JobflowError, *, key: bool = False) -> InvalidJob:
        code = "unknown-name" if key else "bad-value"
        return InvalidJob([Diagnostic(self.place(pointer, key=key), code, error.message, error.hint)])

    def require_known(self, pointer: Pointer, known: Iterable[str], what: str) -> None:
        """Refuse the key that `pointer` ends in, unless it is among `known`."""
        name, names = str(pointer[-1]), list(known)
        if name not in names:
            hint = did_you_mean(name, names) or f"There are: {', '.join(names) or 'none'}."
            raise self.mistake(pointer, JobflowError(f'There is no {what} "{name}".', hint), key=True)


def _merged(shared: Any, own: Any) -> Any:
    return shared | own if isinstance(own, dict) else own


def _as_written(value: Any, pointer: Pointer) -> Pointer:
    """The pointer without the index of a list of one that is written as its item."""
    kept = []
    for part in pointer:
        if isinstance(part, int) and not isinstance(value, list):
            continue
        kept.append(part)
        value = value.get(part) if isinstance(value, dict) else value and value[part]
    return tuple(kept)


def read_cases(path: Path) -> list[Case]:
    """Raises InvalidJob if the file is not a well-formed test file."""
    name = str(path)
    try:
        document = Document(name, read_text(path, name))
    except InvalidJob:
        raise
    except JobflowError as error:
        raise InvalidJob([Diagnostic(Place(name), "unreadable", error.message, error.hint)]) from None
    if not isinstance(document.value, dict):
        message = "A test file is a JSON object, in curly brackets."
        raise InvalidJob([Diagnostic(document.place(()), "bad-value", message, 'List cases under "cases".')])
    shared, mistakes = validate(TestFile, document.value)
    problems = document.problems + [
        Diagnostic(document.place(pointer, key=code == "unknown-setting"), code, message, hint)
        for pointer, code, message, hint in mistakes
    ]
    if "cases" in document.value and "expect" in document.value:
        place = document.place(("expect",), key=True)
        problems.append(Diagnostic(place, "bad-value", 'With "cases", each case has its own "expect".'))
    if problems:
        raise InvalidJob(problems)
    return [Case(path, document, shared, index) for index in range(len(shared.cases)) or [None]]
