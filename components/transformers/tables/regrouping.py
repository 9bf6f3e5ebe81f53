"""Brings the records of each group together, in limited memory."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from .holding import look_ahead, numbered, starts_run
from .ordering import Order
from .sorting import sort_frames
from .spilling import Room

_ROW = "#row"


def regrouped(frames: Iterator[pl.DataFrame], names: Sequence[str], room: Room) -> Iterator[pl.DataFrame]:
    """Groups come in the order in which they were first seen, and keep their own order."""
    frames, left = look_ahead(frames, room.budget)
    if left < 0:
        by_key = sort_frames(numbered(frames, _ROW), Order.by(*names), room, room.budget // 2)
        for frame in sort_frames(_numbered_as_first(by_key, names), Order.by(_ROW), room, room.budget // 2):
            yield frame.drop(_ROW)
    elif held := list(frames):
        frame = pl.concat(held, rechunk=True)
        del held
        yield frame[frame.with_row_index(_ROW).group_by(names, maintain_order=True).agg(_ROW)[_ROW].explode()]


def _numbered_as_first(frames: Iterable[pl.DataFrame], names: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Each row gets the number of the first in its run."""
    last = None
    for frame in frames:
        joined = frame if last is None else last.vstack(frame)
        joined = joined.with_columns(pl.when(starts_run(names)).then(_ROW).forward_fill())
        last = joined.tail(1)
        yield joined.tail(frame.height)
