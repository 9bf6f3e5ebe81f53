"""Tells the records to keep from their duplicates."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from typing import TYPE_CHECKING

import polars as pl

from jobflow.api import Stream

from .holding import FrameFile, bytes_of, frames_of, key_columns

if TYPE_CHECKING:
    from ..dedup import Dedup


def marked(
    stream: "Stream[Dedup.Settings]", names: Sequence[str]
) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
    """Each frame of the input, and which of its rows are kept. Only the keys must fit in memory."""
    # The other half is for the keys and their hash table.
    room = stream.context.memory_limit(stream.settings.memory_limit) // 2
    keys = []
    held: list[Iterator[pl.DataFrame]] = []
    with ExitStack() as stack:
        file = None
        for frame in frames_of(stream):
            keys.append(key_columns(frame, names))
            room -= bytes_of(frame)
            if room < 0:
                file = file or stack.enter_context(closing(FrameFile(stream.context.project.home)))
            held.append(file.write([frame]) if file else iter([frame]))
        if not keys:
            return
        is_kept, start = _kept(pl.concat(keys), stream.settings), 0
        for frame in chain.from_iterable(held):
            yield frame, is_kept.slice(start, frame.height)
            start += frame.height


def _kept(keys: pl.DataFrame, settings: "Dedup.Settings") -> pl.Series:
    if not settings.equal_null:
        apart = pl.when(pl.any_horizontal(pl.all().is_null())).then(pl.int_range(pl.len()))
        keys = keys.with_columns(apart.alias("#apart"))
    key = pl.struct(pl.all()) if keys.width > 1 else pl.first()
    if settings.sorted:
        keys, key = keys.select(key.rle_id()), pl.first()
    if settings.keep == "unique":
        is_kept = key.is_unique()
    elif settings.no_dup_record == 1:
        is_kept = key.is_first_distinct() if settings.keep == "first" else key.is_last_distinct()
    else:
        place = pl.int_range(pl.len()) if settings.keep == "first" else pl.int_range(pl.len()).reverse()
        is_kept = place.over(keys.columns) < settings.no_dup_record
    return keys.select(is_kept).to_series()
