"""The order that sort keys define, and the merge of frames that are in it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cmp_to_key
from typing import Any

import polars as pl

from jobflow.api import JobflowError, Stream, to_text

from ..keys import SortKey
from .holding import ROWS_PER_FRAME, frames_of, gathered


class Order:
    """Null is lower than any value, so it comes first when ascending and last when descending."""

    def __init__(self, keys: Sequence[SortKey], columns: list[str]) -> None:
        self.keys = keys
        self._positions = [columns.index(key.name) for key in keys]
        self._descending = [key.descending for key in keys]
        self._comparable = cmp_to_key(self._compare)

    def sort(self, frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
        query = pl.concat(frames).lazy()
        by = [pl.nth(position) for position in self._positions]
        query = query.sort(by, descending=self._descending, nulls_last=self._descending, maintain_order=True)
        # The streaming engine's sort is several times faster on more than one key.
        return query.collect(engine="streaming")

    def values_at(self, frame: pl.DataFrame, row: int) -> list[Any]:
        return [frame.to_series(position)[row] for position in self._positions]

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
        for position, descending in reversed(list(zip(self._positions, self._descending, strict=True))):
            above, below = pl.nth(position).head(frame.height - 1), pl.nth(position).slice(1)
            low, high = (below, above) if descending else (above, below)
            is_reversed = (high < low).fill_null(high.is_null() & low.is_not_null())
            misplaced = is_reversed | (above.eq_missing(below) & misplaced)
        found: int | None = frame.select(misplaced.arg_true().first()).item()
        return None if found is None else found + 1

    def rows_before(self, frame: pl.DataFrame, key: Any, *, or_equal: bool) -> int:
        search = bisect_right if or_equal else bisect_left
        return search(range(frame.height), key, key=lambda row: self.key_at(frame, row))


def sorted_frames(
    stream: Stream[Any], port: str, keys: Sequence[SortKey], setting: str
) -> Iterator[pl.DataFrame]:
    """An input that must be in the order that a setting gives."""
    order = Order(keys, list(stream.context.inputs[port].record.fields))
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


class _Source:
    def __init__(self, frames: Iterator[pl.DataFrame]) -> None:
        self._frames = frames
        self.held = pl.DataFrame()
        self.has_more = True
        self._full_height = 1

    def refill(self) -> None:
        """Top up before it is empty, so that each round takes many rows from every source."""
        while self.has_more and self.held.height < self._full_height:
            frame = next(self._frames, None)
            if frame is None:
                self.has_more = False
            else:
                self.held = pl.concat([self.held, frame]) if self.held.height else frame
                self._full_height = frame.height // 2 + 1

    def take(self, rows: int) -> pl.DataFrame:
        taken, self.held = self.held.head(rows), self.held.slice(rows)
        return taken


def merge_frames(inputs: Iterable[Iterator[pl.DataFrame]], order: Order) -> Iterator[pl.DataFrame]:
    """Merge sorted inputs. Of equal rows, those of an earlier input come first."""
    sources = [_Source(frames) for frames in inputs]
    while True:
        for source in sources:
            source.refill()
        sources = [source for source in sources if source.held.height]
        if not sources:
            return
        parts = [part for part in _take_settled(sources, order) if part.height]
        yield order.sort(parts) if len(parts) > 1 else parts[0]


def _take_settled(sources: list[_Source], order: Order) -> Iterator[pl.DataFrame]:
    """The rows that no unread row can come before."""
    ends = [(order.key_at(source.held, -1), n) for n, source in enumerate(sources) if source.has_more]
    bound = min(ends, default=None)
    for n, source in enumerate(sources):
        if bound is None:
            yield source.take(source.held.height)
        else:
            yield source.take(order.rows_before(source.held, bound[0], or_equal=n <= bound[1]))
