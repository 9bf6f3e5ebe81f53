"""A component's memory limit, and the files for what is beyond it."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import polars as pl

from jobflow import api
from jobflow.api import JobflowError, Stream

# Sorting, grouping and joining hold the rows, their encoded keys and the result at once.
COPIES = 3


class Room(ExitStack):
    """Use it in `with`, which closes its files."""

    def __init__(self, stream: Stream[Any]) -> None:
        super().__init__()
        self._stream = stream
        self._limit = stream.context.memory_limit(getattr(stream.settings, "memory_limit", None))
        # The bytes of the frames that may be worked on at once.
        self.budget = self._limit // COPIES

    def new_file(self) -> "FrameFile":
        file = FrameFile(self._stream.context.project.home)
        self.callback(file.close)
        return file

    def check_cancelled(self) -> None:
        self._stream.check_cancelled()

    def require(self, size: int, what: str, hint: str) -> None:
        """For what cannot go to disk. It may pass the limit, but not so far that the kernel ends the process."""
        if size > (most := max(self._limit, api.machine_memory())):
            raise JobflowError(
                f"{what} must be in memory at once, and would take more than the {most / 1e6:,.0f} MB that there is.",
                hint,
            )


class FrameFile:
    """Frames on disk. The file has no name, so nothing else can read it and a crash leaves nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file: IO[bytes] | None = None
        self._size = 0

    def write(self, frames: Iterable[pl.DataFrame]) -> "Stored":
        extents = [self._append(frame) for frame in frames]
        return Stored(self._file.fileno() if self._file else -1, extents)

    def _append(self, frame: pl.DataFrame) -> tuple[int, int]:
        # The oldest layout copies each text. The newest would write the whole buffers that a slice shares.
        data = frame.rechunk().write_ipc_stream(None, compression="lz4", compat_level=pl.CompatLevel.oldest())
        try:
            self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            size = self._file.write(data.getbuffer())
            self._file.flush()
        except OSError as error:
            raise JobflowError(
                f"The records beyond the memory limit could not be written to {self._folder}: {error.strerror}.",
                'Make room on that disk, or raise "memoryLimit".',
            ) from error
        self._size += size
        return size, self._size - size

    def close(self) -> None:
        # After a failed write, closing tries that write again.
        with suppress(OSError):
            if self._file:
                self._file.close()


class Stored:
    """Frames in a file, which are read back one at a time, as often as needed."""

    def __init__(self, descriptor: int, extents: list[tuple[int, int]]) -> None:
        self._descriptor = descriptor
        self._extents = extents

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (pl.read_ipc_stream(BytesIO(os.pread(self._descriptor, *each))) for each in self._extents)
