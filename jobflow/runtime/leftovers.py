"""Removes the temporary files of processes that died while writing.

A session puts its own id in the name of each file that it stages. Before the first in a folder, it
leaves a marker in the state folder, and it holds a lock for as long as it lives. So a marker without a
lock says where a dead writer's files are, and nobody has to list a folder to find out that there are none.
"""

import os
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from threading import Lock as ThreadLock

from jobflow.journal.locks import Lock, holder_of
from jobflow.journal.store import Journal
from jobflow.runtime.commits import staged_files
from jobflow.runtime.tokens import digest
from jobflow.storage import Files, Location, StorageError


class Leftovers:
    def __init__(self, markers_folder: Path, journal: Journal) -> None:
        self._markers = markers_folder
        self._journal = journal
        self._writer = os.urandom(4).hex()
        self._guard = ThreadLock()
        self._lock: Lock | None = None
        self._marked: set[str] = set()
        self._untidy: set[str] = set()
        self._staged = 0
        self._abandoned: dict[str, list[Path]] = {}
        markers = list(self._markers.glob("*.folder"))
        dead = {each for each in set(map(_writer_of, markers)) if holder_of(self._lock_path(each)) is None}
        for marker in markers:
            if _writer_of(marker) in dead:
                self._abandoned.setdefault(marker.name.split(".")[1], []).append(marker)

    def _lock_path(self, writer: str) -> Path:
        return self._markers / f"{writer}.lock"

    def _marker(self, key: str) -> Path:
        return self._markers / f"{self._writer}.{key}.folder"

    def temporary_beside(self, target: Location) -> Location:
        """A new name to stage `target` under. The first in a folder also clears that folder."""
        folder = target.parent
        key = _key_of(folder)
        with self._guard:
            if key not in self._marked:
                self._lock = self._lock or Lock.take(self._lock_path(self._writer))
                self._marker(key).write_bytes(os.fsencode(folder.url) if folder.is_local else b"")
                self._marked.add(key)
            abandoned = self._abandoned.pop(key, [])
            self._staged += 1
            name = f".jobflow-{self._writer}{self._staged:08x}.part"
        if abandoned:
            self._clear(folder, abandoned)
        return folder / name

    def keep_marker(self, file: Location) -> None:
        """Leave a file that could not be removed, as after a lost connection, to a later session."""
        self._untidy.add(_key_of(file.parent))

    def clear_local(self, files: Files) -> None:
        """A server's folder waits for the next write to it, which has the credentials."""
        for markers in self._abandoned.values():
            with suppress(OSError):
                if url := markers[0].read_text():
                    self._clear(files.locate(url), markers)

    def _clear(self, folder: Location, markers: list[Path]) -> None:
        """Tidying never fails a run: what cannot go now keeps its marker for the next time."""
        with suppress(StorageError, OSError):
            names = [each.name for each in folder.children(temporary=True)] if folder.stat() else []
            # An append that was cut short is completed from its staged file by the next one.
            if any(fnmatchcase(name, ".jobflow-*.append") for name in names):
                return
            pending = staged_files(self._journal)
            for marker in markers:
                theirs = [name for name in names if fnmatchcase(name, f".jobflow-{_writer_of(marker)}*.part")]
                # A secret that happens to occur in a recorded name is masked there, as a wildcard.
                useless = [name for name in theirs if not any(fnmatchcase(name, each) for each in pending)]
                for name in useless:
                    (folder / name).unlink(missing_ok=True)
                if useless == theirs:
                    marker.unlink(missing_ok=True)
                    self._lock_path(_writer_of(marker)).unlink(missing_ok=True)

    def close(self) -> None:
        for key in self._marked - self._untidy:
            self._marker(key).unlink(missing_ok=True)
        if self._lock:
            self._lock.release()


def _key_of(folder: Location) -> str:
    return digest(os.fsencode(str(folder))).hex()


def _writer_of(marker: Path) -> str:
    return marker.name.split(".")[0]
