"""CTL values as Polars columns."""

import pickle
from typing import Any

import polars as pl

from jobflow.ctl.types import Type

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


def to_column(name: str, values: list[Any], field_type: Type) -> pl.Series:
    if is_opaque(field_type):
        values = [None if value is None else pickle.dumps(value) for value in values]
    return pl.Series(name, values, dtype_of(field_type))


def to_values(column: pl.Series, field_type: Type) -> list[Any]:
    values = column.to_list()
    if is_opaque(field_type):
        return [None if value is None else pickle.loads(value) for value in values]
    return values
