"""Aggregation in pieces: each piece of the input is reduced, and the results are merged as they grow."""

import base64
import hashlib
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from typing import Any, cast

import polars as pl

from jobflow.api import Record, Row, to_text
from jobflow.frames import to_column

from ..aggregate import CHECKSUMS, Call
from . import totals
from .holding import frame_of, gathered, key_columns

_PIECE_ROWS = 500_000
# No field's name has a space.
APART = "null apart"
# These need each distinct value of a group, with the number of times it came.
_ON_TALLIES = ("countunique", "median", "modus")


def aggregate(
    frames: Iterable[pl.DataFrame], names: Sequence[str], calls: Sequence[Call], zone: tzinfo
) -> pl.DataFrame | None:
    """A row for each group, or None without input. All the tables here list groups in first-seen order."""
    keys = [f"key{n}" for n in range(len(names) or 1)]
    sources = dict.fromkeys(call.source.name for call in calls if call.source)
    values = {name: f"value{n}" for n, name in enumerate(sources)}
    columns = [values[call.source.name] if call.source else "" for call in calls]
    states: dict[str, totals.State] = {}
    tallies: dict[str, _Table] = {}
    checksums: dict[int, _Checksums] = {}
    for n, (call, column) in enumerate(zip(calls, columns, strict=True)):
        if call.function in _ON_TALLIES:
            tallies[column] = _Table([*keys, column], {"rows": totals.ROWS})
        elif call.function in CHECKSUMS:
            checksums[n] = _Checksums(keys, column, call.function, zone)
        else:
            states |= totals.states_of(call, column)
    table = _Table(keys, states)
    narrow = (
        key_columns(frame, names).hstack([frame[name].alias(alias) for name, alias in values.items()])
        for frame in frames
    )
    reducers: list[_Table | _Checksums] = [table, *tallies.values(), *checksums.values()]
    for piece in gathered(_held_while_distinct(narrow, keys), _PIECE_ROWS):
        for each in reducers:
            each.add(piece)
    if table.is_empty:
        return None
    groups = table.merged()
    results = [groups[key].alias(name) for key, name in zip(keys, names, strict=False)]
    for n, (call, column) in enumerate(zip(calls, columns, strict=True)):
        if call.function in _ON_TALLIES:
            result = _from_tally(call, tallies[column].merged(), keys, column)
        else:
            result = checksums[n].result() if n in checksums else totals.result_of(call, groups, column)
        results.append(totals.fitted(result, call))
    return frame_of(results, groups.height)


def nulls_apart(frames: Iterable[pl.DataFrame], names: Sequence[str]) -> Iterator[pl.DataFrame]:
    """With a further key that tells apart the rows with a null in theirs."""
    count = 0
    for frame in frames:
        number = pl.int_range(count, count + frame.height)
        yield frame.with_columns(
            pl.when(pl.any_horizontal(pl.col(names).is_null())).then(number).alias(APART)
        )
        count += frame.height


def with_constants(frame: pl.DataFrame, constants: Row, record: Record) -> pl.DataFrame:
    """The columns of `record`."""
    fixed = {
        name: to_column(name, [value], record[name].type).new_from_index(0, frame.height)
        for name, value in constants.items()
    }
    return frame_of([fixed[name] if name in fixed else frame[name] for name in record.fields], frame.height)


def _held_while_distinct(frames: Iterator[pl.DataFrame], keys: list[str]) -> Iterator[pl.DataFrame]:
    """The first frames as one, until grouping would halve them. Before that it saves no memory, and is done twice."""
    held: list[pl.DataFrame] = []
    hashes = pl.Series(dtype=pl.UInt64)
    next_look = 0
    for frame in frames:
        held.append(frame)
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
    def __init__(self, keys: list[str], states: dict[str, totals.State]) -> None:
        self._keys = keys
        self._starts = {name: state.start for name, state in states.items()}
        self._merges = {name: state.merge(pl.col(name)) for name, state in states.items()}
        self._parts: list[pl.DataFrame] = []

    @property
    def is_empty(self) -> bool:
        return not self._parts

    def add(self, piece: pl.DataFrame) -> None:
        self._parts.append(_reduce(piece, self._keys, **self._starts))
        # Waiting until the rest outweighs what is merged keeps the time linear with many groups.
        if sum(part.height for part in self._parts[1:]) >= 2 * self._parts[0].height:
            self.merged()

    def merged(self) -> pl.DataFrame:
        if len(self._parts) > 1:
            self._parts = [_reduce(pl.concat(self._parts), self._keys, **self._merges)]
        return self._parts[0]


def _from_tally(call: Call, tally: pl.DataFrame, keys: list[str], column: str) -> pl.Series:
    value = pl.col(column)
    rows = pl.when(value.is_not_null()).then("rows").otherwise(0)
    if call.function == "countunique":
        return _reduce(tally, keys, result=pl.len())["result"]
    if call.function == "modus":
        commonest = value.filter(pl.col("rows") == pl.col("rows").max()).first()
        return _reduce(tally.with_columns(rows=rows), keys, result=commonest)["result"]
    ranked = (
        tally.with_columns(rows=rows)
        .with_row_index("group")
        .with_columns(pl.col("group").min().over(keys))
        .sort("group", column)
        .with_columns(
            twice=2 * pl.col("rows").cum_sum().over("group"), all=pl.col("rows").sum().over("group")
        )
    )
    # The one or two values in the middle. A group that has only nulls keeps its one row.
    before = pl.col("twice") - 2 * pl.col("rows")
    middle = ranked.filter(pl.col("twice") >= pl.col("all"), before <= pl.col("all"))
    average = call._replace(function="avg")
    starts = {name: state.start for name, state in totals.states_of(average, column).items()}
    return totals.result_of(average, _reduce(middle, ["group"], **starts), column)


class _Crc32:
    def __init__(self) -> None:
        self.value = 0

    def update(self, data: bytes) -> None:
        self.value = zlib.crc32(data, self.value)


class _Checksums:
    """Over a group's values in order, nulls left out: bytes as they are, and anything else as UTF-8 text."""

    def __init__(self, keys: list[str], column: str, function: str, zone: tzinfo) -> None:
        self._keys = keys
        self._column = column
        self._function = function
        self._zone = zone
        self._sums: dict[tuple[Any, ...], Any] = {}

    def add(self, piece: pl.DataFrame) -> None:
        for *key, values in _reduce(piece, self._keys, values=pl.col(self._column).drop_nulls()).iter_rows():
            checksum = self._sums.get(tuple(key)) or (self._new() if values else None)
            self._sums[tuple(key)] = checksum
            if checksum:
                checksum.update(b"".join(map(self._bytes, values)))

    def _new(self) -> Any:
        if self._function == "crc32":
            return _Crc32()
        return hashlib.new(self._function.removesuffix("sum"), usedforsecurity=False)

    def _bytes(self, value: Any) -> bytes:
        return value if isinstance(value, bytes) else to_text(value).encode()

    def result(self) -> pl.Series:
        return pl.Series([checksum and self._value(checksum) for checksum in self._sums.values()])

    def _value(self, checksum: Any) -> Any:
        if self._function == "crc32":
            return checksum.value
        return (
            base64.b64encode(checksum.digest()).decode() if self._function == "md5" else checksum.hexdigest()
        )
