"""The order that sort keys define, and the merge of frames that are in it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cmp_to_key
from typing import Any

import polars as pl

from jobflow.api import JobflowError, Stream, to_text

from ..keys import SortKey
from .holding import ROWS_PER_FRAME, Cursor, frames_of, gathered


class Order:
    """Null is lower than any value, so it comes first when ascending and last when descending."""

    def __init__(self, keys: Sequence[SortKey]) -> None:
        self.keys = keys
        self._names = [key.name for key in keys]
        self._descending = [key.descending for key in keys]
        self._comparable = cmp_to_key(self._compare)

    @classmethod
    def by(cls, *names: str) -> "Order":
        return cls([SortKey(name) for name in names])

    def sort(self, frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
        query = pl.concat(frames).lazy()
        query = query.sort(
            self._names, descending=self._descending, nulls_last=self._descending, maintain_order=True
        )
        # The streaming engine's sort is several times faster on more than one key.
        return query.collect(engine="streaming")

    def values_at(self, frame: pl.DataFrame, row: int) -> list[Any]:
        return [frame.get_column(name).item(row) for name in self._names]

    def key_at(self, frame: pl.DataFrame, row: int) -> Any:
        """Something that compares as the row does."""
        return self._comparable(self.values_at(frame, row))

    def _compare(self, first: list[Any], second: list[Any]) -> int:
        for one, other, descending in zip(first, second, self._descending, strict=True):
            if one != other:
                is_lower = one is None or (other is not None and one < other)
                return -1 if is_lower != descending else 1
        return 0

    def first_misplaced(self, frame: pl.DataFrame) -> int | None:
        """The first row that belongs before the one above it."""
        misplaced = pl.lit(False)
        for name, descending in reversed(self.keys):
            above, below = pl.col(name).head(frame.height - 1), pl.col(name).slice(1)
            low, high = (below, above) if descending else (above, below)
            is_reversed = (high < low).fill_null(high.is_null() & low.is_not_null())
            misplaced = is_reversed | (above.eq_missing(below) & misplaced)
        found: int | None = frame.select(misplaced.arg_true().first()).item()
        return None if found is None else found + 1

    def rows_before(self, frame: pl.DataFrame, key: Any, *, or_equal: bool) -> int:
        search = bisect_right if or_equal else bisect_left
        columns = [frame.get_column(name) for name in self._names]
        return search(
            range(frame.height), key, key=lambda row: self._comparable([each.item(row) for each in columns])
        )


def sorted_frames(
    stream: Stream[Any], port: str, keys: Sequence[SortKey], setting: str
) -> Iterator[pl.DataFrame]:
    """An input that must be in the order that a setting gives."""
    order = Order(keys)
    last, count = None, 0
    for frame in gathered(frames_of(stream, port), ROWS_PER_FRAME):
        joined = frame if last is None else last.vstack(frame)
        if (row := order.first_misplaced(joined)) is not None:
            before, after = (to_text(order.values_at(joined, each)) for each in (row - 1, row))
            raise JobflowError(
                f"Input {stream.context.node.component.inputs.number(port)} is not sorted: its record "
                f"{max(count, 1) + row} has the key {after}, which follows {before}.",
                f'Put a Sort before it, or correct "{setting}".',
            )
        last, count = frame.tail(1), count + frame.height
        yield frame


class _Source(Cursor):
    def __init__(self, frames: Iterable[pl.DataFrame], order: Order) -> None:
        super().__init__(frames)
        self._order = order
        self._full_height = 1
        self.refill()

    def refill(self) -> None:
        """Top up before it is empty, so that each round takes many rows from every source."""
        while self.has_more and self.held.height < self._full_height:
            self._full_height = self.read() // 2 + 1
        if self.held.height:
            self.first, self.last = (self._order.key_at(self.held, row) for row in (0, -1))


def merge_frames(inputs: Iterable[Iterable[pl.DataFrame]], order: Order) -> Iterator[pl.DataFrame]:
    """Merge sorted inputs. Of equal rows, those of an earlier input come first."""
    sources = [_Source(frames, order) for frames in inputs]
    while sources := [source for source in sources if source.held.height]:
        settled = list(_settled(sources, order))
        parts = [source.take(rows) for source, rows in settled]
        yield order.sort(parts) if len(parts) > 1 else parts[0]
        for source, _ in settled:
            source.refill()


def _settled(sources: list[_Source], order: Order) -> Iterator[tuple[_Source, int]]:
    """The sources with rows that no unread row can come before, and how many those are."""
    bound = min(((source.last, n) for n, source in enumerate(sources) if source.has_more), default=None)
    for n, source in enumerate(sources):
        if bound is None or (source.last, n) <= bound:
            yield source, source.held.height
        elif (source.first, n) <= bound:
            yield source, order.rows_before(source.held, bound[0], or_equal=n <= bound[1])


def stretches(
    inputs: Sequence[Cursor], order: Order, check: Callable[[pl.DataFrame], None] | None = None
) -> Iterator[list[pl.DataFrame]]:
    """A frame from each sorted input, such that no key is split. `check` sees a key's rows as they pile up."""
    for each in inputs:
        each.read()
    while unread := [each for each in inputs if each.has_more]:
        behind = min(unread, key=lambda each: order.key_at(each.held, -1))
        bound = order.key_at(behind.held, -1)
        frames = [each.take(order.rows_before(each.held, bound, or_equal=False)) for each in inputs]
        if any(frame.height for frame in frames):
            yield frames
        if check:
            check(behind.held)
        behind.read()
    if any(each.held.height for each in inputs):
        yield [each.held for each in inputs]
