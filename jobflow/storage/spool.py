"""Nameless local files that hold a remote file's bytes for a while."""

import contextlib
import io
import tempfile
from collections.abc import Iterator
from typing import IO, Any, BinaryIO

from jobflow.storage.errors import explain


class _Explaining(io.FileIO):
    action: str

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            explained = explain(self.action, error)
            explained.hint = "Free some space there, or point TMPDIR at a larger disk."
            raise explained from error


def stream_on(spool: IO[bytes], subject: object) -> BinaryIO:
    """A stream whose errors say which disk is full. Closing it leaves the spool open."""
    raw = _Explaining(spool.fileno(), "r+", closefd=False)
    raw.action = f"keep a copy of {subject} in {tempfile.gettempdir()}"
    return io.BufferedRandom(raw)


@contextlib.contextmanager
def spool_for(subject: object) -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() as spool, stream_on(spool, subject) as stream:
        yield stream
