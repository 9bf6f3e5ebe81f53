"""A first-in, first-out queue on disk, for an edge that must not block."""

import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jobflow.errors import JobflowError
from jobflow.runtime.tokens import Batch, Token


class Spill:
    """The file has no name, so nothing else can read it and a crash leaves nothing behind."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with self._explained():
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._read_position = 0
        self._is_reading = False
        self.count = 0

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise JobflowError(
                f"The records that wait on an edge could not be written to {self._folder}: {error.strerror}.",
                "Make room on that disk, or set JOBFLOW_HOME to another folder.",
            ) from error

    def put(self, item: Token | Batch) -> None:
        if self._is_reading:
            self._read_position = self._file.tell()
            self._file.seek(0, os.SEEK_END)
            self._is_reading = False
        with self._explained():
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
        self.count += 1

    def take(self) -> Token | Batch:
        if not self._is_reading:
            # This writes what is still buffered.
            with self._explained():
                self._file.seek(self._read_position)
            self._is_reading = True
        self.count -= 1
        item: Token | Batch = pickle.load(self._file)
        return item

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()
