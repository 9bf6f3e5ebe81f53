"""Gathering frames, in memory and on disk."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from jobflow.api import Record, Stream
from jobflow.frames import schema_of

# The most rows in a frame that is sent on.
ROWS_PER_FRAME = 131_072
_VIEW_BYTES = 16


def frames_of(stream: Stream[Any], port: str = "in") -> Iterator[pl.DataFrame]:
    return (batch.frame() for batch in stream.batches(port))


def whole(frames: Iterable[pl.DataFrame], record: Record) -> pl.DataFrame:
    held = list(frames)
    return pl.concat(held) if held else pl.DataFrame(schema=schema_of(record))


def gathered(frames: Iterable[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    """The same rows in frames of at least `rows`, but for the last."""
    held, count = [], 0
    for frame in frames:
        held.append(frame)
        count += frame.height
        if count >= rows:
            yield pl.concat(held)
            held, count = [], 0
    if held:
        yield pl.concat(held)


def pick(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """Unlike `select`, this keeps the height with no columns, and takes no name for a pattern."""
    return frame_of([frame[name] for name in names], frame.height)


def frame_of(columns: list[pl.Series], height: int) -> pl.DataFrame:
    return pl.DataFrame(columns or None, height=height)


def key_columns(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """The key under names that clash with nothing. With no key, a constant: all rows are one group."""
    if not names:
        return pl.repeat(False, frame.height, eager=True).to_frame("key0")
    return pl.DataFrame([frame[name].alias(f"key{n}") for n, name in enumerate(names)])


def bytes_of(frame: pl.DataFrame) -> int:
    # Polars counts the bytes of texts, but not the views that point to them.
    views = sum(dtype in (pl.String, pl.Binary) for dtype in frame.dtypes)
    return int(frame.estimated_size()) + views * _VIEW_BYTES * frame.height


class FrameFile:
    """Frames on disk. The file has no name, so nothing else can read it and a crash leaves nothing."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def write(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Store the frames now. The result reads them back, one at a time."""
        extents = []
        for frame in frames:
            start = self._file.tell()
            # The oldest layout copies each text. The newest would write the whole buffers that a slice shares.
            data = frame.write_ipc_stream(None, compression="lz4", compat_level=pl.CompatLevel.oldest())
            extents.append((self._file.write(data.getbuffer()), start))
        self._file.flush()
        return (pl.read_ipc_stream(BytesIO(os.pread(self._file.fileno(), *extent))) for extent in extents)

    def close(self) -> None:
        self._file.close()
