"""Aggregation in pieces: each piece of the input is reduced, and the results are merged as they grow."""

from collections.abc import Iterable, Iterator, Sequence
from typing import cast

import polars as pl

from jobflow.api import Record, Row
from jobflow.frames import to_column

from ..aggregate import CHECKSUMS, Call
from . import tallies, totals
from .checksums import Checksums
from .holding import (
    ROWS_PER_FRAME,
    bytes_of,
    frame_of,
    gathered,
    key_aliases,
    key_columns,
    numbered,
)
from .ordering import Order, stretches
from .sorting import sort_frames
from .spilling import Room
from .states import SEEN, StateTable

_PIECE_ROWS = 500_000
# The peak memory of finishing a tally, as a multiple of its size.
_TALLY_COPIES = 6
APART = "#null apart"
_GROUPS = "groups"


class Aggregation:
    """All the tables here list groups in the order in which they were first seen, unless they are on disk."""

    def __init__(self, names: Sequence[str], calls: Sequence[Call], room: Room) -> None:
        self._names = names
        self._room = room
        self._keys = keys = key_aliases(len(names) or 1)
        sources = dict.fromkeys(call.source.name for call in calls if call.source)
        self._values = {name: f"value{n}" for n, name in enumerate(sources)}
        self._calls = [(call, self._values[call.source.name] if call.source else "") for call in calls]
        self._checksums: dict[str, Checksums] = {}
        states: dict[str, totals.State] = {}
        tallied: dict[str, StateTable] = {}
        for call, column in self._calls:
            if call.function in tallies.FUNCTIONS:
                tallied[column] = StateTable([*keys, column], {"rows": totals.ROWS}, room)
            elif call.function in CHECKSUMS:
                self._checksums[call.result.name] = Checksums(keys, column, call.function)
            else:
                states |= totals.states_of(call, column)
        self._tables = {_GROUPS: StateTable(keys, states, room), **tallied}

    def results(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """A row for each group."""
        rows = self._read(frames)
        if self._tables[_GROUPS].is_empty:
            return
        if any(table.has_spilled for table in self._tables.values()):
            results = sort_frames(self._from_disk(), Order.by(SEEN), self._room, self._room.budget // 2)
        else:
            tables = {name: table.merged() for name, table in self._tables.items() if not table.is_empty}
            results = self._finished(tables, rows).iter_slices(ROWS_PER_FRAME)
        for frame in results:
            yield frame.hstack(
                [
                    totals.fitted(checksums.take(frame.height), call)
                    for call, _ in self._calls
                    if (checksums := self._checksums.get(call.result.name))
                ]
            )

    def _read(self, frames: Iterable[pl.DataFrame]) -> pl.DataFrame | None:
        """Gives the input itself, in place of tallies, if it was one piece."""
        values = self._values.items()
        narrow = (
            key_columns(frame, self._names).hstack([frame[name].alias(alias) for name, alias in values])
            for frame in frames
        )
        groups, *tallied = self._tables.values()
        # Half is for the pieces at hand.
        budget = self._room.budget // 2
        share = budget // len(self._tables)
        finest = [*self._keys, *(name for name in self._tables if name != _GROUPS)]
        untallied = []
        for n, piece in enumerate(
            gathered(_held_while_distinct(narrow, finest, budget), _PIECE_ROWS, budget)
        ):
            groups.add(piece, share)
            self._add_to_checksums(piece)
            untallied += [piece] if tallied else []
            while untallied and (n or groups.has_spilled):
                rows = untallied.pop(0)
                for table in tallied:
                    table.add(rows, share)
        return untallied[0] if untallied else None

    def _add_to_checksums(self, piece: pl.DataFrame) -> None:
        for checksums in self._checksums.values():
            for part in piece.iter_slices(ROWS_PER_FRAME):
                checksums.add(part)
                self._room.require(
                    sum(each.size for each in self._checksums.values()),
                    "The checksums of all groups",
                    "Split the input by key among several runs.",
                )

    def _from_disk(self) -> Iterator[pl.DataFrame]:
        """The results in the order of their keys, with when each was first seen."""

        def check(group: pl.DataFrame) -> None:
            self._room.require(
                bytes_of(group) * _TALLY_COPIES,
                "The distinct values of one group",
                "Use a finer key, or count them with a Dedup and then count().",
            )

        inputs = [table.by_key() for table in self._tables.values()]
        for frames in stretches(inputs, Order.by(*self._keys), check):
            tables = {name: frame.sort(SEEN) for name, frame in zip(self._tables, frames, strict=True)}
            yield self._finished(tables).hstack([tables[_GROUPS][SEEN]])

    def _finished(self, tables: dict[str, pl.DataFrame], rows: pl.DataFrame | None = None) -> pl.DataFrame:
        """The key and all but the checksums."""
        groups = tables[_GROUPS]
        results = [groups[key].alias(name) for key, name in zip(self._keys, self._names, strict=False)]
        for call, column in self._calls:
            if call.function in CHECKSUMS:
                continue
            if call.function not in tallies.FUNCTIONS:
                result = totals.result_of(call, groups, column)
            elif rows is None:
                result = tallies.of_tally(call, tables[column], self._keys, column)
            else:
                result = tallies.of_rows(call, rows, self._keys, column)
            results.append(totals.fitted(result, call))
        return frame_of(results, groups.height)


def nulls_apart(frames: Iterable[pl.DataFrame], names: Sequence[str]) -> Iterator[pl.DataFrame]:
    """With a further key that tells apart the rows with a null in theirs."""
    for frame in numbered(frames, APART):
        yield frame.with_columns(pl.when(pl.any_horizontal(pl.col(names).is_null())).then(APART))


def with_constants(frame: pl.DataFrame, constants: Row, record: Record) -> pl.DataFrame:
    """The columns of `record`."""
    fixed = {
        name: to_column(name, [value], record[name].type).new_from_index(0, frame.height)
        for name, value in constants.items()
    }
    return frame_of([fixed[name] if name in fixed else frame[name] for name in record.fields], frame.height)


def _held_while_distinct(
    frames: Iterator[pl.DataFrame], keys: list[str], budget: int
) -> Iterator[pl.DataFrame]:
    """The first frames as one, until grouping would halve them. Before that it saves no memory, and is done twice."""
    held: list[pl.DataFrame] = []
    hashes = pl.Series(dtype=pl.UInt64)
    next_look = 0
    for frame in frames:
        held.append(frame)
        budget -= bytes_of(frame)
        if budget < 0:
            break
        hashes.append(frame[keys].hash_rows())
        if len(hashes) >= next_look:
            if 2 * cast(int, hashes.approx_n_unique()) <= len(hashes):
                break
            next_look = 2 * len(hashes)
    if held:
        yield pl.concat(held)
    del held, hashes
    yield from frames
