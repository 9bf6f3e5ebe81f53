"""A stable sort in limited memory: sorted runs go to disk, and are merged.

All that outgrows its memory rests on this. It sorts by key, works on neighbours, and sorts back by row number.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing

import polars as pl

from .holding import ROWS_PER_FRAME, bytes_of, gathered
from .ordering import Order, merge_frames
from .spilling import Room, Stored

# A run is read back in this many blocks, so that merging this many runs holds about one run.
_MERGE_WIDTH = 64
# Smaller blocks cost more in calls than they save in memory.
_MIN_BLOCK_ROWS = 256
_MIN_BLOCK_BYTES = 128_000


def sort_frames(
    frames: Iterable[pl.DataFrame], order: Order, room: Room, budget: int
) -> Iterator[pl.DataFrame]:
    runs, size = Runs(order, room), 0
    held: list[pl.DataFrame] = []
    for frame in frames:
        held.append(frame)
        size += bytes_of(frame)
        if size >= budget:
            runs.add(held)
            size = 0
    if runs.count and held:
        runs.add(held)
    for result in [_sorted_away(held, order)] if held else runs.merged():
        yield from result.iter_slices(ROWS_PER_FRAME)


def _sorted_away(held: list[pl.DataFrame], order: Order) -> pl.DataFrame:
    result = order.sort(held)
    held.clear()
    return result


class Runs:
    def __init__(self, order: Order, room: Room) -> None:
        self._order = order
        self._room = room
        self._file = room.new_file()
        self._runs: list[Stored] = []
        self._block_rows = self._block_bytes = 0

    @property
    def count(self) -> int:
        return len(self._runs)

    def add(self, held: list[pl.DataFrame]) -> None:
        """Sort the frames into one run, and empty the list."""
        run = _sorted_away(held, self._order)
        size = bytes_of(run)
        self._block_bytes = max(self._block_bytes, size // _MERGE_WIDTH, _MIN_BLOCK_BYTES)
        self._block_rows = max(self._block_bytes * run.height // (size + 1), _MIN_BLOCK_ROWS)
        self._runs.append(self._file.write(self._blocks([run])))

    def _blocks(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for frame in frames:
            self._room.check_cancelled()
            yield from frame.iter_slices(self._block_rows)

    def _merged(self, runs: list[Stored]) -> Iterator[pl.DataFrame]:
        # Runs that hardly overlap are merged a block at a time.
        size = self._block_bytes * _MERGE_WIDTH // 4
        for frame in gathered(merge_frames(runs, self._order), ROWS_PER_FRAME, size):
            self._room.check_cancelled()
            yield frame

    def merged(self) -> Iterator[pl.DataFrame]:
        runs, file = self._runs, self._file
        while len(runs) > _MERGE_WIDTH:
            groups = [runs[start : start + _MERGE_WIDTH] for start in range(0, len(runs), _MERGE_WIDTH)]
            with closing(file):
                file = self._room.new_file()
                runs = [file.write(self._blocks(self._merged(group))) for group in groups]
        with closing(file):
            yield from self._merged(runs)
