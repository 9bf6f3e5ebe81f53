"""A join that finds row numbers first, and fetches only the columns that are used."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, cast

import polars as pl

from jobflow.api import JobflowError, Record, RecordField, Type, to_text
from jobflow.frames import dtype_of, schema_of

from .holding import ROWS_PER_FRAME, filtered, frame_of, gathered, key_aliases, pick

# Polars builds a slave's hash table anew for each probe. A probe therefore takes at least as many masters
# as the slave has keys, and up to this limit several times as many, which makes that a small share of it.
_PROBE_FACTOR = 4
_PROBE_ROWS = 500_000
# A smaller probe hardly gains from a second core.
_PARALLEL_ROWS = 250_000
_MAX_SPREAD = 8
_ROW = pl.get_index_type()
(_KEY,) = key_aliases(1)

Send = Callable[[pl.DataFrame], None]


class Key(NamedTuple):
    """The key fields of a master and a slave, and the types in which they are compared."""

    master: Sequence[str]
    slave: Sequence[str]
    types: Sequence[Type]
    nulls_match: bool = False

    @classmethod
    def of(cls, fields: Sequence[tuple[str, str, Type]], *, nulls_match: bool = False) -> "Key":
        master, slave, types = zip(*fields, strict=True)
        return cls(master, slave, types, nulls_match)

    @property
    def record(self) -> Record:
        return Record(map(RecordField, key_aliases(len(self.types)), self.types))

    def columns(self, frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
        # A value that is too large for the common type equals nothing, so a null can often stand for it.
        columns = [
            cast_key(frame[name], field.type, may_be_lost=not self.nulls_match).alias(field.name)
            for name, field in zip(names, self.record, strict=True)
        ]
        return pl.DataFrame(columns)


def cast_key(values: pl.Series, type: Type, *, may_be_lost: bool = False) -> pl.Series:
    column = values.cast(dtype_of(type), strict=False)
    if column.null_count() > values.null_count() and not may_be_lost:
        raise JobflowError(
            f'The key "{values.name}" holds {to_text(values.filter(column.is_null()).drop_nulls()[0])}, '
            f"which is too large for {type}, the type in which the inputs are compared.",
            "Give the key one type on all inputs.",
        )
    return column


class _DenseKeys(NamedTuple):
    """Whole numbers with few gaps, as most ids are, need no hashing: each has its own row in `table`."""

    lowest: int
    table: pl.DataFrame

    @classmethod
    def of(cls, keys: pl.DataFrame) -> "_DenseKeys | None":
        keys = keys.drop_nulls(_KEY)
        lowest, highest = keys[_KEY].min(), keys[_KEY].max()
        if (
            not (isinstance(lowest, int) and isinstance(highest, int))
            or highest - lowest > _MAX_SPREAD * keys.height
        ):
            return None
        places = keys[_KEY].cast(pl.Int64) - lowest
        columns = [each.clear(highest - lowest + 1).scatter(places, each) for each in keys.drop(_KEY)]
        return cls(lowest, pl.DataFrame(columns))

    def find(self, keys: pl.DataFrame) -> pl.DataFrame:
        key = pl.col(_KEY).cast(pl.Int64)
        is_inside = key.is_between(self.lowest, self.lowest + self.table.height - 1)
        places = keys.select(pl.when(is_inside).then(key - self.lowest).cast(_ROW))
        return _gather(self.table, places.to_series())


class Slave:
    """A slave's rows, stored so that those of one key are neighbours: `count` of them from `start`."""

    def __init__(self, frames: Iterable[pl.DataFrame], record: Record, key: Key, keep: str) -> None:
        """The frames have the key's fields, and those of `record`."""
        self._key = key
        self._names = list(key.record.fields)
        keys, rows = [pl.DataFrame(schema=schema_of(key.record))], [pl.DataFrame(schema=schema_of(record))]
        for frame in frames:
            keys.append(key.columns(frame, key.slave))
            rows.append(pick(frame, record.fields))
        self.rows = pl.concat(rows, rechunk=True)
        self._index(pl.concat(keys, rechunk=True).with_row_index("start"), keep)
        is_whole = not key.nulls_match and [type.kind for type in key.types] in (["integer"], ["long"])
        self._dense = _DenseKeys.of(self.keys) if is_whole else None
        self.is_hashed = self._dense is None

    def _index(self, keys: pl.DataFrame, keep: str) -> None:
        names = self._names
        self.has_duplicates = False
        # For each place in that order, the row that came in. None if they are the same.
        self._order: pl.Series | None = None
        self.keys = keys
        if _are_distinct(keys[names]):
            return
        if keep == "all":
            groups = keys.group_by(names, maintain_order=True).agg("start", count=pl.len())
            self._order = groups["start"].explode()
            self.keys = groups.with_columns(start=pl.col("count").cum_sum() - pl.col("count"))
            self.has_duplicates = True
        else:
            key = pl.struct(names)
            is_kept = key.is_first_distinct() if keep == "first" else key.is_last_distinct()
            self.keys = keys.filter(
                is_kept if self._key.nulls_match else is_kept | pl.any_horizontal(pl.col(names).is_null())
            )
            self._order = self.keys["start"]
            self.keys = self.keys.drop("start").with_row_index("start")

    def probe(self, masters: pl.DataFrame) -> pl.DataFrame:
        """For each master its `start`, or null, and its `count` if there are duplicates."""
        names = self._names
        keys = self._key.columns(masters, self._key.master)
        if self._dense:
            return self._dense.find(keys)
        query = keys.lazy().join(
            self.keys.lazy(), names, how="left", maintain_order="left", nulls_equal=self._key.nulls_match
        )
        return query.drop(names).collect(engine="in-memory")

    def row_numbers(self, places: pl.Series) -> pl.Series:
        return places if self._order is None else self._order.gather(places)


class Join:
    """Its results are equally long frames, one for each input. An input without a match has nulls."""

    def __init__(self, master: Record, slaves: list[Slave], kind: str) -> None:
        self._master = master
        self._slaves = slaves
        self._kind = kind

    def pairs(
        self, masters: Iterable[pl.DataFrame], budget: int, reject: Send | None, spare: Send | None = None
    ) -> Iterator[list[pl.DataFrame]]:
        """`reject` gets the masters without a match, and `spare` such records of the only slave."""
        most = max(slave.keys.height for slave in self._slaves)
        unused = [slave.keys["start"] for slave in self._slaves]
        fewest = _PARALLEL_ROWS if any(slave.is_hashed for slave in self._slaves) else 0
        for frame in gathered(masters, max(most, fewest, min(most * _PROBE_FACTOR, _PROBE_ROWS)), budget):
            found = [slave.probe(frame) for slave in self._slaves]
            if self._kind == "full" or spare:
                unused = [
                    starts.filter(~starts.is_in(each["start"].implode()))
                    for starts, each in zip(unused, found, strict=True)
                ]
            yield from self._matches(frame, found, reject)
        if self._kind == "full":
            for slave, starts in zip(self._slaves, unused, strict=True):
                yield from self._leftovers(slave, starts)
        elif spare:
            for _, rows in self._leftovers(self._slaves[0], unused[0]):
                spare(rows)

    def _matches(
        self, frame: pl.DataFrame, found: list[pl.DataFrame], reject: Send | None
    ) -> Iterator[list[pl.DataFrame]]:
        masters = pick(frame, self._master.fields)
        table = pl.DataFrame(
            [column.alias(f"{column.name}{n}") for n, each in enumerate(found) for column in each]
        )
        if any(each["start"].has_nulls() for each in found):
            is_matched = table.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
            if reject:
                reject(filtered(frame, ~is_matched))
            if self._kind == "inner":
                masters, table = filtered(masters, is_matched), filtered(table, is_matched)
        repeated = [n for n, slave in enumerate(self._slaves) if slave.has_duplicates]
        if repeated:
            masters = masters.rechunk()
        offset = 0
        for part in _expanded(table.with_row_index("master"), repeated):
            left = _gather(masters, part["master"]) if repeated else masters.slice(offset, part.height)
            offset += part.height
            yield [left] + [
                _gather(slave.rows, slave.row_numbers(part[f"start{n}"]))
                for n, slave in enumerate(self._slaves)
            ]

    def _leftovers(self, slave: Slave, starts: pl.Series) -> Iterator[list[pl.DataFrame]]:
        if slave.has_duplicates:
            left = slave.keys.filter(pl.col("start").is_in(starts.implode()))
            starts = left.select(
                pl.int_ranges("start", pl.col("start") + pl.col("count"), dtype=_ROW)
            ).to_series()
            starts = starts.explode().drop_nulls()
        master = pl.DataFrame(schema=schema_of(self._master))
        for part in slave.row_numbers(starts).sort().to_frame().iter_slices(ROWS_PER_FRAME):
            yield [_nulls(master, part.height)] + [
                _gather(each.rows, part.to_series()) if each is slave else _nulls(each.rows, part.height)
                for each in self._slaves
            ]


def _are_distinct(keys: pl.DataFrame) -> bool:
    """May be wrongly false. Hashes are quicker to count than keys, and an estimate finds most duplicates."""
    hashes = keys.hash_rows()
    return cast(int, hashes.approx_n_unique()) >= 0.9 * keys.height and hashes.n_unique() == keys.height


def _expanded(table: pl.DataFrame, slaves: list[int]) -> Iterator[pl.DataFrame]:
    """A row for each pair, in frames of bounded size however many duplicates a key has."""
    if not slaves:
        yield from table.iter_slices(ROWS_PER_FRAME)
        return
    start, count = f"start{slaves[0]}", f"count{slaves[0]}"
    counts = table[count].fill_null(1).cast(pl.Int64)
    ends = counts.cum_sum()
    begins, total = ends - counts, int(counts.sum())
    for first in range(0, total, ROWS_PER_FRAME):
        pairs = pl.int_range(first, min(first + ROWS_PER_FRAME, total), eager=True)
        rows = ends.search_sorted(pairs, side="right")
        part = table[rows]
        places = part[start] + (pairs - begins.gather(rows)).cast(_ROW)
        yield from _expanded(part.with_columns(places.alias(start)), slaves[1:])


def _gather(frame: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    if not frame.height:
        return _nulls(frame, len(rows))
    return frame_of([column.gather(rows) for column in frame], len(rows))


def _nulls(like: pl.DataFrame, height: int) -> pl.DataFrame:
    return frame_of([column.clear(height) for column in like], height)


def side_by_side(sides: Sequence[pl.DataFrame], record: Record) -> pl.DataFrame:
    """The columns of `record`. One that several sides have is a key, and takes the value that is there."""
    columns = []
    for field in record:
        first, *others = (side[field.name] for side in sides if field.name in side)
        column = first.cast(dtype_of(field.type))
        for other in others if column.has_nulls() else ():
            column = column.zip_with(column.is_not_null(), other.cast(column.dtype))
        columns.append(column)
    return frame_of(columns, sides[0].height)
