"""The ways to choose a port for each row of a batch."""

from collections.abc import Callable, Mapping, Sequence
from typing import cast

import polars as pl

from jobflow.api import Batch, JobflowError, RecordField, Row, to_text
from jobflow.frames import dtype_of

from ..ranges import Range
from .holding import filtered, key_columns

Choose = Callable[[Batch], pl.Series]


def split(batch: Batch, ports: pl.Series) -> list[tuple[int, pl.DataFrame | list[Row]]]:
    if batch.is_columnar:
        # Trying each number in the span costs a third of finding the distinct ones.
        span = range(cast(int, ports.min()), cast(int, ports.max()) + 1)
        return [(port, part) for port in span if (part := filtered(batch.frame(), ports == port)).height]
    parts: dict[int, list[Row]] = {}
    for port, row in zip(ports.to_list(), batch.rows(), strict=True):
        parts.setdefault(port, []).append(row)
    return list(parts.items())


def in_turn(ports: list[int]) -> Choose:
    numbers, sent = pl.Series(ports, dtype=pl.Int32), 0

    def choose(batch: Batch) -> pl.Series:
        nonlocal sent
        sent += len(batch)
        return numbers.gather(pl.int_range(sent - len(batch), sent, eager=True) % len(ports))

    return choose


def by_hash(key: Sequence[RecordField], ports: list[int]) -> Choose:
    numbers, names = pl.Series(ports, dtype=pl.Int32), [field.name for field in key]
    # The upper bits of Polars' hash are the well mixed ones.
    port = pl.lit(numbers).gather(pl.first() // 2**32 % len(ports))

    def choose(batch: Batch) -> pl.Series:
        # An integer and a long of one value go the same way, so that two inputs can be split alike.
        keys = key_columns(batch.frame(), names)
        keys = keys.cast({pl.Int32: pl.Int64}) if pl.Int32 in keys.dtypes else keys
        return keys.hash_rows(seed=0).to_frame().select(port).to_series()

    return choose


def by_ranges(field: RecordField, ranges: Mapping[int, Range]) -> Choose:
    value, dtype = pl.first(), dtype_of(field.type)
    choices = []
    for port, each in ranges.items():
        is_inside = value.is_not_null()
        if each.low is not None:
            is_inside &= (value.ge if each.has_low else value.gt)(pl.lit(each.low, dtype))
        if each.high is not None:
            is_inside &= (value.le if each.has_high else value.lt)(pl.lit(each.high, dtype))
        choices.append(pl.when(is_inside).then(port))

    def choose(batch: Batch) -> pl.Series:
        values = batch.frame()[field.name]
        ports = values.to_frame().select(pl.coalesce(choices)).to_series()
        if ports.has_nulls():
            outside = values.filter(ports.is_null())[0]
            shown = "null" if outside is None else to_text(outside)
            raise JobflowError(f'"{field.name}" is {shown}, which is in none of the ranges.')
        return ports

    return choose
