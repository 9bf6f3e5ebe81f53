"""Cutting a stream of batches into files: by count, and by key."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import IO, Any

from jobflow.api import Batch, Record, Row

from .targets import Key
from .texts import FieldText

# No format sees more rows at once, which bounds the text that is held in memory.
MAX_ROWS = 250_000


def sliced(batch: Batch, start: int, count: int) -> Batch:
    if start == 0 and count >= len(batch):
        return batch
    data = batch.frame().slice(start, count) if batch.is_columnar else batch.rows()[start : start + count]
    return Batch(batch.record, data)


def window(batches: Iterable[Batch], skip: int, count: int | None) -> Iterator[Batch]:
    """At most `count` rows, after the first `skip`."""
    for batch in batches:
        taken = len(batch) - skip if count is None else min(len(batch) - skip, count)
        if taken > 0:
            yield sliced(batch, skip, taken)
            count = count and count - taken
        skip = max(skip - len(batch), 0)


def split(batches: Iterable[Batch], size: int | None) -> Iterator[Iterator[Batch]]:
    """Runs of `size` rows, to be read in order. Without a size there is one, unless there are no rows."""

    def numbered() -> Iterator[tuple[int, Batch]]:
        total = 0
        for batch in batches:
            start = 0
            while start < len(batch):
                piece = sliced(batch, start, min(MAX_ROWS, size - total % size) if size else MAX_ROWS)
                yield total // size if size else 0, piece
                start, total = start + len(piece), total + len(piece)

    return (map(itemgetter(1), run) for _, run in groupby(numbered(), itemgetter(0)))


class Partitions:
    """Holds rows by key in one scratch file, so that their files can be written one at a time."""

    def __init__(self, record: Record, key: Sequence[FieldText], scratch: IO[bytes]) -> None:
        self._record, self._key, self._scratch = record, key, scratch
        # In the order in which the keys first came.
        self.offsets: dict[Key, list[int]] = {}

    def fill(self, batches: Iterable[Batch]) -> None:
        waiting: list[Batch] = []
        count = 0
        for batch in batches:
            if waiting and (count >= MAX_ROWS or batch.is_columnar != waiting[0].is_columnar):
                self._store(waiting)
                waiting, count = [], 0
            waiting.append(batch)
            count += len(batch)
        if waiting:
            self._store(waiting)

    def _store(self, batches: list[Batch]) -> None:
        groups = self._group_frames(batches) if batches[0].is_columnar else self._group_rows(batches)
        for key, data in groups:
            self.offsets.setdefault(key, []).append(self._scratch.tell())
            pickle.dump(data, self._scratch)

    def _group_rows(self, batches: list[Batch]) -> Iterable[tuple[Key, Any]]:
        groups: dict[Key, list[Row]] = {}
        for batch in batches:
            keys = zip(*(field.texts(batch) for field in self._key), strict=True)
            for key, row in zip(keys, batch.rows(), strict=True):
                groups.setdefault(key, []).append(row)
        return groups.items()

    def _group_frames(self, batches: list[Batch]) -> Iterable[tuple[Key, Any]]:
        import polars as pl

        frame = pl.concat([batch.frame() for batch in batches], rechunk=True)
        keys = [field.column(frame).cast(pl.String).alias(f"#{at}") for at, field in enumerate(self._key)]
        names = [key.name for key in keys]
        return frame.with_columns(keys).partition_by(names, include_key=False, as_dict=True).items()

    def batches(self, key: Key) -> Iterator[Batch]:
        for offset in self.offsets[key]:
            self._scratch.seek(offset)
            yield Batch(self._record, pickle.load(self._scratch))
