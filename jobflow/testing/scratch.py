"""The copy of a project that a case runs in."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jobflow.errors import JobflowError
from jobflow.model.job import Job
from jobflow.model.loader import Loader
from jobflow.model.project import CONFIG_NAME, Project
from jobflow.testing.cases import walk
from jobflow.testing.testfile import GivenFile, Text

CODE_SUFFIXES = (".py", ".ctl", ".sql", ".sh", ".bash", ".pl", ".awk", ".xsl", ".xslt", ".xsd", ".wsdl")
# Anything larger is data, such as a dump in SQL.
MAX_CODE_BYTES = 1 << 20


def as_text(text: Text) -> str:
    return text if isinstance(text, str) else "".join(f"{line}\n" for line in text)


def find_code(root: Path) -> list[Path]:
    """The files that jobs may run without naming them, as a script does another."""
    found = []
    for folder, names in walk(root):
        holds_code = folder.relative_to(root).parts[:1] in (("lib",), ("bin",))
        found += [folder / name for name in names if holds_code or name.lower().endswith(CODE_SUFFIXES)]
    return [path for path in found if path.is_file() and path.stat().st_size <= MAX_CODE_BYTES]


def _copy(source: str | Path, target: str | Path) -> None:
    """The copy is never a link to the original, and can be written to."""
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    os.chmod(target, os.stat(source).st_mode | 0o600)


class Scratch:
    """The project lies at its own absolute path below `top`, so that "../data" stays inside too."""

    def __init__(self, top: Path, original: Path, code: list[Path], sources: Path) -> None:
        self.top = top
        self.root = self._mirror(original)
        self._sources = sources
        self.root.mkdir(parents=True, exist_ok=True)
        for path in original.iterdir():
            if path.is_dir() and not path.name.startswith("."):
                (self.root / path.name).mkdir()
        for path in (original / CONFIG_NAME, *code):
            self.fetch(self._mirror(path))

    def _mirror(self, path: Path) -> Path:
        return self.top / path.relative_to(path.anchor)

    def fetch(self, path: Path) -> None:
        """Copy the original of a file, unless the case has put another in its place."""
        if path.is_relative_to(self.top) and not path.exists():
            original = Path(path.anchor) / path.relative_to(self.top)
            if original.is_file():
                _copy(original, path)

    def write(self, files: Mapping[str, GivenFile]) -> None:
        for name, given in files.items():
            target = Path(os.path.normpath(self.root / name))
            try:
                if not target.is_relative_to(self.top):
                    raise JobflowError(f'"{name}" is outside the copy of the project.')
                self._write(target, given, is_folder=name.endswith("/"))
            except OSError as error:
                raise JobflowError(f'Cannot make the file "{name}": {error.strerror or error}.') from None

    def _write(self, target: Path, given: GivenFile, *, is_folder: bool) -> None:
        if given.copy_ is not None:
            source = self._sources / given.copy_
            if source.is_dir():
                target.mkdir(parents=True, exist_ok=True)
                for path in filter(Path.is_file, source.rglob("*")):
                    _copy(path, target / path.relative_to(source))
            else:
                _copy(source, target / source.name if is_folder else target)
        elif is_folder:
            target.mkdir(parents=True, exist_ok=True)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(as_text(given.text).encode(errors="replace"))


class _ScratchProject(Project):
    def __init__(self, scratch: Scratch, profile: str | None) -> None:
        super().__init__(scratch.root, profile)
        self.home = scratch.top / ".jobflow"
        self._scratch = scratch
        self.is_being_checked = False

    def resolve(self, path: str | Path) -> Path:
        found = super().resolve(path)
        if self.is_being_checked:
            self._scratch.fetch(found)
        return found


class ScratchLoader(Loader):
    """Copies each job, and each file that its check reads, when it is first needed."""

    project: _ScratchProject

    def __init__(self, scratch: Scratch, profile: str | None) -> None:
        super().__init__(_ScratchProject(scratch, profile))
        self._scratch = scratch

    def read(self, path: Path, parameters: Mapping[str, Any] | None = None) -> Job:
        self._scratch.fetch(path)
        before, self.project.is_being_checked = self.project.is_being_checked, True
        try:
            return super().read(path, parameters)
        finally:
            self.project.is_being_checked = before
