"""A first-in, first-out queue on disk, for an edge that must not block."""

import os
import pickle
import tempfile
from pathlib import Path

from jobflow.runtime.tokens import Batch, Token


class Spill:
    """The file has no name, so nothing else can read it and a crash leaves nothing behind."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._read_position = 0
        self._is_reading = False
        self.count = 0

    def put(self, item: Token | Batch) -> None:
        if self._is_reading:
            self._read_position = self._file.tell()
            self._file.seek(0, os.SEEK_END)
            self._is_reading = False
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
        self.count += 1

    def take(self) -> Token | Batch:
        if not self._is_reading:
            self._file.seek(self._read_position)
            self._is_reading = True
        self.count -= 1
        item: Token | Batch = pickle.load(self._file)
        return item

    def close(self) -> None:
        self._file.close()
