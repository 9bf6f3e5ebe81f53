"""Records as Polars frames. Importing this module imports Polars."""

import pickle
from collections.abc import Callable
from typing import Any

import polars as pl

from jobflow.ctl.types import Record, Row, Type

_SCALARS: dict[str, pl.DataType] = {
    "integer": pl.Int32(),
    "long": pl.Int64(),
    "number": pl.Float64(),
    "string": pl.String(),
    "boolean": pl.Boolean(),
    "date": pl.Datetime("us", "UTC"),
    "byte": pl.Binary(),
}


def is_opaque(field_type: Type) -> bool:
    """Whether Polars has no type for it, so that its column holds pickles."""
    if field_type.kind == "list" and field_type.element:
        return is_opaque(field_type.element)
    return field_type.kind not in _SCALARS and field_type.precision is None


def dtype_of(field_type: Type) -> pl.DataType:
    if is_opaque(field_type):
        return pl.Binary()
    if field_type.element:
        return pl.List(dtype_of(field_type.element))
    return _SCALARS.get(field_type.kind) or pl.Decimal(field_type.precision, field_type.scale or 0)


def schema_of(record: Record) -> pl.Schema:
    return pl.Schema({field.name: dtype_of(field.type) for field in record})


def to_frame(rows: list[Row], record: Record) -> pl.DataFrame:
    columns = []
    for field in record:
        name = field.name
        values = [row[name] for row in rows]
        if is_opaque(field.type):
            values = [None if value is None else pickle.dumps(value) for value in values]
        columns.append(pl.Series(name, values, dtype_of(field.type)))
    return pl.DataFrame(columns, height=len(rows))


def to_rows(frame: pl.DataFrame, record: Record) -> list[Row]:
    rows = frame.to_dicts() if frame.width else [{} for _ in range(frame.height)]
    for name in (field.name for field in record if is_opaque(field.type)):
        for row in rows:
            if row[name] is not None:
                row[name] = pickle.loads(row[name])
    return rows


def to_values(column: pl.Series, field_type: Type) -> list[Any]:
    values = column.to_list()
    if is_opaque(field_type):
        return [None if value is None else pickle.loads(value) for value in values]
    return values


def adapt_frame(
    frame: pl.DataFrame, source: Record, target: Record, adapt: Callable[[Row], Row]
) -> pl.DataFrame:
    """Copy by name. Columns that only change place or widen exactly stay columns."""
    columns = []
    for field in target:
        given = source.fields.get(field.name)
        if given is None and not is_opaque(field.type):
            columns.append(
                pl.repeat(field.default, frame.height, dtype=dtype_of(field.type)).alias(field.name)
            )
        elif (
            given and _fits(given.type, field.type) and (field.nullable or not frame[field.name].has_nulls())
        ):
            columns.append(pl.col(field.name).cast(dtype_of(field.type)))
        else:
            return to_frame([adapt(row) for row in to_rows(frame, source)], target)
    return frame.select(columns)


def _fits(source: Type, target: Type) -> bool:
    if source.precision and target.precision:
        extra_scale = (target.scale or 0) - (source.scale or 0)
        return 0 <= extra_scale <= target.precision - source.precision
    return source == target or (source.kind == "integer" and target.kind in ("long", "number"))
