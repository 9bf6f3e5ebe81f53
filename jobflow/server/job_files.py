"""The files of a project that the server may list, read and write."""

import hashlib
import json
import os
import re
import tempfile
import threading
from collections import deque
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from jobflow.model.document import MAX_FILE_BYTES, read_text
from jobflow.model.jobfile import JobFile
from jobflow.model.project import Project
from jobflow.server.errors import HttpError

SUFFIXES = (".json", ".ctl", ".sql", ".sh")
MAX_PATH_LENGTH = 1000
# Past these a folder is taken for data, and the list says that it was cut short.
MAX_ENTRIES_IN_A_FOLDER = 2000
MAX_ENTRIES = 50_000
HEAD_BYTES = 4096

_NEVER_HOLD_JOBS = ("node_modules", "__pycache__", "site-packages")
_JOB_KEYS = "|".join(re.escape(field.alias or name) for name, field in JobFile.model_fields.items())
_JOB_START = re.compile(rf'\s*\{{\s*"(?:{_JOB_KEYS})"')
_JOB_KIND = re.compile(r'"kind"\s*:\s*"(jobflow|graph)"')
_SECRET_NAME = re.compile(r"(?i)secret|credential|password|(?<![a-z])(key|token)s?(?![a-z])")
_SECRET_TEXT = re.compile(r'PRIVATE KEY( BLOCK)?-----|"(private_key|client_secret|refresh_token)"\s*:')


class Listed(NamedTuple):
    path: str
    kind: str
    modified_time: float


class Content(NamedTuple):
    path: str
    text: str
    version: str


def kind_of(path: Path) -> str | None:
    """The kind of job that a file holds, even if its JSON is broken. None for any other file."""
    if path.suffix != ".json" or path.name.endswith(".test.json") or not path.is_file():
        return None
    with suppress(OSError):
        status = path.stat()
        return _sniff(path, status.st_mtime_ns, status.st_size) if status.st_size <= MAX_FILE_BYTES else None
    return None


@lru_cache(MAX_ENTRIES)
def _sniff(path: Path, *version: int) -> str | None:
    with path.open("rb") as file:
        data = file.read(HEAD_BYTES)
        encoding = json.detect_encoding(data)
        text = data.decode(encoding, "replace")
        found = _JOB_KIND.search(text)
        if not found and _JOB_START.match(text):
            found = _JOB_KIND.search((data + file.read()).decode(encoding, "replace"))
    return found[1] if found else None


def may_hold_jobs(folder_name: str) -> bool:
    return not folder_name.startswith(".") and folder_name not in _NEVER_HOLD_JOBS


def search(root: Path) -> tuple[list[Path], list[Path]]:
    """The .json files below `root`, and the folders that were too large to search in full."""
    found, cut, pending, seen = [], [], deque([root]), 0
    while pending and seen < MAX_ENTRIES:
        folder = pending.popleft()
        limit = MAX_ENTRIES if folder == root else MAX_ENTRIES_IN_A_FOLDER
        with suppress(OSError), os.scandir(folder) as scan:
            entries = list(islice(scan, limit))
            seen += len(entries) + 1
            if is_cut := len(entries) == limit:
                cut.append(folder)
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if may_hold_jobs(entry.name) and not is_cut:
                        pending.append(folder / entry.name)
                elif entry.name.endswith(".json"):
                    found.append(folder / entry.name)
    return found, [*cut, *islice(pending, 100)]


class JobFiles:
    def __init__(self, project: Project, salt: bytes) -> None:
        self._project = project
        self._home = project.home.resolve()
        self._salt = salt
        self._writing = threading.Lock()

    def _is_open(self, path: Path) -> bool:
        root = self._project.root
        if not path.is_relative_to(root) or path.suffix not in SUFFIXES:
            return False
        is_state = path.is_relative_to(self._home) and not root.is_relative_to(self._home)
        return not (is_state or any(part.startswith(".") for part in path.relative_to(root).parts))

    def relative(self, path: str) -> str:
        return self._project.name_of(self._project.resolve(path))

    def locate(self, name: str) -> Path:
        """Where a path from the root leads, if both it and its target may be served. It need not exist."""
        path = self._project.root / PurePosixPath(name)
        is_plain = name.isprintable() and len(name) <= MAX_PATH_LENGTH and not name.startswith("/")
        if not (is_plain and self._is_open(path) and self._is_open(Path(os.path.realpath(path)))):
            hint = f"It serves {', '.join(SUFFIXES)} files inside the project, but no hidden ones."
            raise HttpError(403, "The server does not serve that path.", hint)
        return path

    def job(self, name: str) -> Path:
        """Like `locate`, for a job file that exists."""
        path = self.locate(name)
        if not (os.path.isfile(path) and kind_of(path)):
            raise HttpError(404, f'There is no job file "{name}".', 'A job has a "kind": jobflow or graph.')
        return path

    def jobs(self) -> tuple[list[Listed], list[str]]:
        """The job files by path, and the folders that were too large to search in full."""
        project = self._project
        paths, cut = search(project.root)
        return sorted(filter(None, map(self._listed, paths))), sorted(map(project.name_of, cut))

    def _listed(self, path: Path) -> Listed | None:
        with suppress(HttpError, OSError):
            if kind := kind_of(path):
                name = self._project.name_of(path)
                return Listed(name, kind, self.locate(name).stat().st_mtime)
        return None

    def read(self, name: str) -> Content:
        path = self.locate(name)
        if not os.path.isfile(path):
            raise HttpError(404, f'There is no file "{name}".')
        text = read_text(path, name)
        looks_secret = _SECRET_TEXT.search(text) or (
            path.suffix == ".json" and _SECRET_NAME.search(path.resolve().name)
        )
        if looks_secret and not kind_of(path):
            raise HttpError(403, f'"{name}" seems to hold a key or secrets, so it is not served.')
        # Salted, so that it cannot confirm a guess at a masked password.
        version = hashlib.blake2b(text.encode(errors="surrogatepass"), key=self._salt, digest_size=12)
        return Content(self._project.name_of(path), text, version.hexdigest())

    def create(self, name: str, text: str) -> Content:
        path = self.locate(name)
        with self._writing:
            if os.path.lexists(path):
                raise HttpError(409, f'"{name}" already exists.', "Pick another name.")
            _write(path, text.encode())
            return self.read(name)

    def save(self, name: str, text: str, version: str | None) -> tuple[Content, bool]:
        """The file afterwards, and whether it changed. Without a version, it replaces whatever is there."""
        path = self.locate(name)
        with self._writing:
            if not os.path.lexists(path):
                if version is not None:
                    raise HttpError(409, f'"{name}" has been deleted on disk.', text=None, version=None)
                _write(path, text.encode())
                return self.read(name), True
            current = self.read(name)
            if current.text == text:
                return current, False
            if version not in (None, current.version):
                message = f'"{name}" has changed on disk since it was read.'
                raise HttpError(
                    409, message, "Reload it, or overwrite it.", text=current.text, version=current.version
                )
            _write(path.resolve(), text.encode(json.detect_encoding(path.read_bytes())))
            return self.read(name), True


def _write(path: Path, data: bytes) -> None:
    """Readers see the old file or the new one, whole. It keeps its mode."""
    if len(data) > MAX_FILE_BYTES:
        raise HttpError(413, f"A file may have at most {MAX_FILE_BYTES >> 20} MiB.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".jobflow-save-", dir=path.parent) as folder:
            with (partial := Path(folder, "file")).open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            with suppress(FileNotFoundError):
                partial.chmod(path.stat().st_mode)
            os.replace(partial, path)
    except OSError as error:
        raise HttpError(422, f'Cannot write "{path.name}": {error.strerror}.') from None
