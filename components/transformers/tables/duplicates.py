"""Tells the records to keep from their duplicates."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

import polars as pl

from jobflow.api import ROWS_PER_BATCH, Stream

from .holding import (
    Cursor,
    bytes_of,
    frames_of,
    gathered,
    key_aliases,
    key_columns,
    look_ahead,
    numbered,
    starts_run,
)
from .ordering import Order
from .sorting import sort_frames
from .spilling import Room

if TYPE_CHECKING:
    from ..dedup import Dedup

_ROW, _IS_KEPT = "#row", "#is kept"


def marked(
    stream: "Stream[Dedup.Settings]", names: Sequence[str], room: Room
) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
    """The input in frames, and which rows of each are kept."""
    settings = stream.settings
    frames = gathered(frames_of(stream), ROWS_PER_BATCH, room.budget)
    if settings.sorted or not names:
        yield from _among_neighbours(frames, names, settings)
        return
    held: list[Iterable[pl.DataFrame]] = []
    keys, left = look_ahead(
        (key_columns(each, names) for each in _held(frames, held, room)), room.budget // 2
    )
    marks = Cursor(_marks_on_disk(keys, len(names), settings, room) if left < 0 else _marks(keys, settings))
    # This reads the rest of the input.
    marks.read()
    for frame in chain.from_iterable(held):
        yield frame, marks.take(frame.height)[_IS_KEPT]


def _held(
    frames: Iterable[pl.DataFrame], held: list[Iterable[pl.DataFrame]], room: Room
) -> Iterator[pl.DataFrame]:
    """The frames, each of which is also put aside. The other half of the limit is for the keys."""
    file, left = room.new_file(), room.budget * 3 // 2
    for frame in frames:
        left -= bytes_of(frame)
        held.append(file.write([frame]) if left < 0 else [frame])
        yield frame


def _marks(frames: Iterable[pl.DataFrame], settings: "Dedup.Settings") -> Iterator[pl.DataFrame]:
    if not (held := list(frames)):
        return
    keys = pl.concat(held)
    key = pl.struct(pl.all()) if keys.width > 1 else pl.first()
    if settings.keep == "unique":
        is_kept = key.is_unique()
    elif settings.no_dup_record == 1:
        is_kept = key.is_first_distinct() if settings.keep == "first" else key.is_last_distinct()
    else:
        rows = pl.col(_ROW).head if settings.keep == "first" else pl.col(_ROW).tail
        groups = keys.with_row_index(_ROW).group_by(keys.columns).agg(rows(settings.no_dup_record))
        is_kept = pl.lit(pl.repeat(False, keys.height, eager=True).scatter(groups[_ROW].explode(), True))
    if not settings.equal_null:
        is_kept |= pl.any_horizontal(pl.all().is_null())
    yield keys.select(is_kept.alias(_IS_KEPT))


def _marks_on_disk(
    keys: Iterable[pl.DataFrame], width: int, settings: "Dedup.Settings", room: Room
) -> Iterator[pl.DataFrame]:
    names, budget = key_aliases(width), room.budget // 4
    by_key = sort_frames(numbered(keys, _ROW), Order.by(*names), room, budget)
    marks = (
        pl.DataFrame({_ROW: frame[_ROW], _IS_KEPT: is_kept})
        for frame, is_kept in _among_neighbours(by_key, names, settings)
    )
    return sort_frames(marks, Order.by(_ROW), room, budget)


def _among_neighbours(
    frames: Iterable[pl.DataFrame], names: Sequence[str], settings: "Dedup.Settings"
) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
    """A group is a run of equal keys. The end of the latest run waits, since the run may go on."""
    reach = settings.no_dup_record if settings.keep == "last" else 1
    waiting, sent = None, 0
    for frame in gathered(frames, reach):
        frame = frame if waiting is None else waiting.vstack(frame)
        places = _places(key_columns(frame, names), sent, settings)
        ready = frame.height - min(reach, places["above"][-1] + 1)
        if ready:
            yield frame.head(ready), places[_IS_KEPT].head(ready)
        waiting, sent = frame.slice(ready), places["above"][ready]
    if waiting is not None:
        yield waiting, places[_IS_KEPT].tail(waiting.height)


def _places(keys: pl.DataFrame, sent: int, settings: "Dedup.Settings") -> pl.DataFrame:
    """For each row, how many of its run are above it and whether it is kept. The first has `sent` above it."""
    is_start = starts_run(keys.columns)
    if not settings.equal_null:
        is_start |= pl.any_horizontal(pl.all().is_null())
    row, starts = pl.int_range(pl.len()), pl.col("starts")
    above = row - pl.when(starts & (row > 0)).then(row).forward_fill().fill_null(-sent)
    below = pl.when(starts.shift(-1, fill_value=True)).then(row).backward_fill() - row
    is_kept = {"first": above, "last": below, "unique": above + below}[settings.keep] < settings.no_dup_record
    query = keys.lazy().select(starts=is_start).select(is_kept.alias(_IS_KEPT), above=above)
    return query.collect(engine="in-memory")
