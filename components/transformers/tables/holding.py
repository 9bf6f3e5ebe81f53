"""Gathering, measuring and cutting frames in memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from math import inf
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


def gathered(frames: Iterable[pl.DataFrame], rows: int, size: float = inf) -> Iterator[pl.DataFrame]:
    """The same rows in frames of at least `rows`, or of `size` bytes, but for the last."""
    held, count, filled = [], 0, 0
    for frame in frames:
        held.append(frame)
        count += frame.height
        filled += bytes_of(frame)
        if count >= rows or filled >= size:
            yield pl.concat(held)
            held, count, filled = [], 0, 0
    if held:
        yield pl.concat(held)


def look_ahead(frames: Iterator[pl.DataFrame], size: int) -> tuple[Iterator[pl.DataFrame], int]:
    """The same frames, and what is left of `size` bytes after them. Reading stops once that is negative."""
    held = []
    while size >= 0 and (frame := next(frames, None)) is not None:
        held.append(frame)
        size -= bytes_of(frame)
    held.reverse()
    # Each frame is let go as it is read.
    return chain((held.pop() for _ in range(len(held))), frames), size


def numbered(frames: Iterable[pl.DataFrame], name: str) -> Iterator[pl.DataFrame]:
    """With a last column that counts the rows."""
    count = 0
    for frame in frames:
        yield frame.hstack([pl.int_range(count, count + frame.height, eager=True).alias(name)])
        count += frame.height


def pick(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """Unlike `select`, this keeps the height with no columns, and takes no name for a pattern."""
    return frame_of([frame[name] for name in names], frame.height)


def filtered(frame: pl.DataFrame, mask: pl.Series) -> pl.DataFrame:
    """The same as `frame.filter`, which runs a query and takes two to five times as long."""
    return pl.DataFrame([column.filter(mask) for column in frame]) if frame.width else frame.filter(mask)


def frame_of(columns: list[pl.Series], height: int) -> pl.DataFrame:
    return pl.DataFrame(columns or None, height=height)


def key_aliases(count: int) -> list[str]:
    """Like all columns that are added among a record's, these start with # so that no field has their name."""
    return [f"#key {n}" for n in range(count)]


def key_columns(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """The key under its aliases. With no key, a constant: all rows are one group."""
    columns = [frame[name] for name in names] or [pl.repeat(False, frame.height, eager=True)]
    return pl.DataFrame(list(map(pl.Series.alias, columns, key_aliases(len(columns)))))


def starts_run(names: Sequence[str]) -> pl.Expr:
    """Whether a row's key differs from the one above it. Nulls are equal."""
    key = pl.col(names)
    return pl.any_horizontal(key.ne_missing(key.shift())) | (pl.int_range(pl.len()) == 0)


def bytes_of(frame: pl.DataFrame) -> int:
    # Polars counts the bytes of texts, but not the views that point to them.
    views = sum(type(dtype) in (pl.String, pl.Binary) for dtype in frame.dtypes)
    return int(frame.estimated_size()) + views * _VIEW_BYTES * frame.height


class Cursor:
    """Frames that are read ahead into `held`, and taken from it in other portions."""

    def __init__(self, frames: Iterable[pl.DataFrame], empty: pl.DataFrame | None = None) -> None:
        self._frames = iter(frames)
        self.held = pl.DataFrame() if empty is None else empty
        self.has_more = True

    def read(self) -> int:
        """Gives the number of rows that came."""
        frame = next(self._frames, None)
        if frame is None:
            self.has_more = False
            return 0
        self.held = self.held.vstack(frame) if self.held.height else frame
        return frame.height

    def take(self, rows: int) -> pl.DataFrame:
        while self.held.height < rows and self.has_more:
            self.read()
        taken, self.held = self.held.head(rows), self.held.slice(rows)
        return taken
