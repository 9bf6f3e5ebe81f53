"""Brings the records of each group together, in limited memory."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from jobflow.api import ROWS_PER_BATCH, Record, Row, Stream
from jobflow.frames import to_rows

from ..keys import SortKey
from .holding import frames_of, pick
from .ordering import Order
from .sorting import sort_frames


def regrouped_rows(stream: Stream[Any], names: Sequence[str], carried: set[str]) -> Iterator[Row]:
    """Groups come in the order in which they were first seen, and keep their own order."""
    record = Record(field for field in stream.context.inputs["in"].record if field.name in carried)
    # Longer than any field's name, so it is none of them.
    column = "#" + max(record.fields, key=len)
    numbers: dict[tuple[Any, ...], int] = {}

    def numbered(frame: pl.DataFrame) -> pl.DataFrame:
        keys = zip(*(frame[name].to_list() for name in names), strict=True)
        return pick(frame, record.fields).hstack(
            [pl.Series(column, [numbers.setdefault(key, len(numbers)) for key in keys], pl.Int64)]
        )

    order = Order([SortKey(column)], [*record.fields, column])
    for frame in sort_frames(map(numbered, frames_of(stream)), order, stream):
        for piece in frame[:, :-1].iter_slices(ROWS_PER_BATCH):
            stream.check_cancelled()
            yield from to_rows(piece, record)
