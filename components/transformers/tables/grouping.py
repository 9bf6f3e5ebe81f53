"""Aggregation in pieces: each piece of the input is reduced, and the results are merged as they grow."""

from collections.abc import Iterable, Iterator, Sequence
from typing import cast

import polars as pl

from jobflow.api import Record, Row
from jobflow.frames import to_column

from ..aggregate import CHECKSUMS, Call
from . import totals
from .checksums import Checksums
from .holding import (
    ROWS_PER_FRAME,
    Cursor,
    bytes_of,
    frame_of,
    gathered,
    key_aliases,
    key_columns,
    numbered,
    starts_run,
)
from .ordering import Order, stretches
from .sorting import Runs, sort_frames
from .spilling import Room

_PIECE_ROWS = 500_000
# The peak memory of finishing a tally, as a multiple of its size.
_TALLY_COPIES = 6
APART, _SEEN = "#null apart", "#first seen"
# These need each distinct value of a group, with the number of times it came.
_ON_TALLIES = ("countunique", "median", "modus")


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
        tallies: dict[str, _Table] = {}
        for call, column in self._calls:
            if call.function in _ON_TALLIES:
                tallies[column] = _Table([*keys, column], {"rows": totals.ROWS}, room)
            elif call.function in CHECKSUMS:
                self._checksums[call.result.name] = Checksums(keys, column, call.function)
            else:
                states |= totals.states_of(call, column)
        self._tables = {"groups": _Table(keys, states, room), **tallies}

    def results(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """A row for each group."""
        self._read(frames)
        if self._tables["groups"].is_empty:
            return
        if any(table.has_spilled for table in self._tables.values()):
            results = sort_frames(self._from_disk(), Order.by(_SEEN), self._room, self._room.budget // 2)
        else:
            tables = {name: table.merged() for name, table in self._tables.items()}
            results = self._finished(tables).iter_slices(ROWS_PER_FRAME)
        for frame in results:
            yield frame.hstack(
                [
                    totals.fitted(checksums.take(frame.height), call)
                    for call, _ in self._calls
                    if (checksums := self._checksums.get(call.result.name))
                ]
            )

    def _read(self, frames: Iterable[pl.DataFrame]) -> None:
        narrow = (
            key_columns(frame, self._names).hstack(
                [frame[name].alias(as_) for name, as_ in self._values.items()]
            )
            for frame in frames
        )
        # Half is for the piece at hand.
        budget = self._room.budget // 2
        for piece in gathered(_held_while_distinct(narrow, self._keys, budget), _PIECE_ROWS, budget):
            for table in self._tables.values():
                table.add(piece, budget // len(self._tables))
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
            tables = {name: frame.sort(_SEEN) for name, frame in zip(self._tables, frames, strict=True)}
            yield self._finished(tables).hstack([tables["groups"][_SEEN]])

    def _finished(self, tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
        """The key and all but the checksums."""
        groups = tables["groups"]
        results = [groups[key].alias(name) for key, name in zip(self._keys, self._names, strict=False)]
        for call, column in self._calls:
            if call.function in _ON_TALLIES:
                results.append(totals.fitted(_from_tally(call, tables[column], self._keys, column), call))
            elif call.function not in CHECKSUMS:
                results.append(totals.fitted(totals.result_of(call, groups, column), call))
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


def _reduce(frame: pl.DataFrame, keys: list[str], **columns: pl.Expr) -> pl.DataFrame:
    return frame.lazy().group_by(keys, maintain_order=True).agg(**columns).collect()


class _Table:
    """Some states for each key."""

    def __init__(self, keys: list[str], states: dict[str, totals.State], room: Room) -> None:
        self._keys = keys
        self._starts = {name: state.start for name, state in states.items()}
        self._merges = {name: state.merge(pl.col(name)) for name, state in states.items()}
        self._parts: list[pl.DataFrame] = []
        self._runs = Runs(Order.by(*keys), room)
        self._spilled_rows = 0

    @property
    def has_spilled(self) -> bool:
        return self._spilled_rows > 0

    @property
    def is_empty(self) -> bool:
        return not (self._parts or self.has_spilled)

    def add(self, piece: pl.DataFrame, budget: int) -> None:
        self._parts.append(_reduce(piece, self._keys, **self._starts))
        if sum(map(bytes_of, self._parts)) > budget:
            if 2 * bytes_of(self.merged()) > budget:
                self._spill()
        # Waiting until the rest outweighs what is merged keeps the time linear with many groups.
        elif sum(part.height for part in self._parts[1:]) >= 2 * self._parts[0].height:
            self.merged()

    def merged(self) -> pl.DataFrame:
        if len(self._parts) > 1:
            self._parts = [_reduce(pl.concat(self._parts), self._keys, **self._merges)]
        return self._parts[0]

    def _spill(self) -> None:
        first = self._spilled_rows
        self._spilled_rows += self.merged().height
        self._parts[0] = self._parts[0].with_columns(pl.int_range(first, self._spilled_rows).alias(_SEEN))
        self._runs.add(self._parts)

    def by_key(self) -> Cursor:
        """The merged states in the order of their keys."""
        if self._parts:
            self._spill()
        merges = self._merges | {_SEEN: pl.col(_SEEN).first()}
        whole_keys = stretches([Cursor(self._runs.merged())], Order.by(*self._keys))
        return Cursor(_reduce(frame, self._keys, **merges) for (frame,) in whole_keys)


def _from_tally(call: Call, tally: pl.DataFrame, keys: list[str], column: str) -> pl.Series:
    if call.function == "countunique":
        return _reduce(tally, keys, result=pl.len())["result"]
    value, rows = pl.col(column), pl.col("rows")
    tally = tally.with_columns(rows=pl.when(value.is_not_null()).then(rows).otherwise(0))
    if call.function == "modus":
        return _reduce(tally, keys, result=value.filter(rows == rows.max()).first())["result"]
    tally = tally.with_row_index("group").select(pl.col("group").min().over(keys), column, "rows")
    # Counting through all groups at once is much faster than a window for each.
    upto, is_start = pl.col("upto"), pl.col("is_start")
    ranked = (
        Order.by("group", column)
        .sort([tally])
        .with_columns(upto=rows.cum_sum(), is_start=starts_run(["group"]))
        .with_columns(
            twice_middle=pl.when(is_start).then(upto - rows).forward_fill()
            + pl.when(is_start.shift(-1, fill_value=True)).then(upto).backward_fill()
        )
    )
    # The one or two values in the middle. A group that has only nulls keeps its one row.
    middle = ranked.filter(pl.col("twice_middle").is_between(2 * (upto - rows), 2 * upto))
    average = call._replace(function="avg")
    starts = {name: state.start for name, state in totals.states_of(average, column).items()}
    return totals.result_of(average, _reduce(middle, ["group"], **starts), column)
