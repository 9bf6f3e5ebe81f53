"""A stable sort in limited memory: sorted runs go to disk, and are merged."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from typing import Any

import polars as pl

from jobflow.api import Stream

from .holding import ROWS_PER_FRAME, FrameFile, bytes_of
from .ordering import Order, merge_frames

# Sorting holds the rows, their encoded keys and the result at once.
_COPIES = 3
# A run is read back in this many blocks, so that merging this many runs holds about one run.
_MERGE_WIDTH = 64
_MIN_BLOCK_ROWS = 256


def sort_frames(frames: Iterable[pl.DataFrame], order: Order, stream: Stream[Any]) -> Iterator[pl.DataFrame]:
    budget = stream.context.memory_limit(stream.settings.memory_limit) // _COPIES
    with ExitStack() as stack:
        runs = None
        held: list[pl.DataFrame] = []
        size = 0
        for frame in frames:
            held.append(frame)
            size += bytes_of(frame)
            if size >= budget:
                runs = runs or _Runs(order, stream, stack)
                runs.add(_sorted_away(held, order))
                size = 0
        if runs and held:
            runs.add(_sorted_away(held, order))
        for result in runs.merged() if runs else [_sorted_away(held, order)] if held else ():
            yield from result.iter_slices(ROWS_PER_FRAME)


def _sorted_away(held: list[pl.DataFrame], order: Order) -> pl.DataFrame:
    result = order.sort(held)
    held.clear()
    return result


class _Runs:
    def __init__(self, order: Order, stream: Stream[Any], stack: ExitStack) -> None:
        self._order = order
        self._stream = stream
        self._stack = stack
        self._file = self._new_file()
        self._runs: list[Iterator[pl.DataFrame]] = []
        self._block_rows = 0

    def _new_file(self) -> FrameFile:
        return self._stack.enter_context(closing(FrameFile(self._stream.context.project.home)))

    def add(self, run: pl.DataFrame) -> None:
        self._block_rows = max(run.height // _MERGE_WIDTH, _MIN_BLOCK_ROWS)
        self._runs.append(self._file.write(self._blocks([run])))

    def _blocks(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for frame in frames:
            self._stream.check_cancelled()
            yield from frame.iter_slices(self._block_rows)

    def merged(self) -> Iterator[pl.DataFrame]:
        runs, file = self._runs, self._file
        while len(runs) > _MERGE_WIDTH:
            groups = [runs[start : start + _MERGE_WIDTH] for start in range(0, len(runs), _MERGE_WIDTH)]
            with closing(file):
                file = self._new_file()
                runs = [file.write(self._blocks(merge_frames(group, self._order))) for group in groups]
        return merge_frames(runs, self._order)
