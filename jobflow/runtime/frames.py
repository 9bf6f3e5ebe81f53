"""Records as Polars frames. Importing this module imports Polars."""

from collections.abc import Callable

import polars as pl

from jobflow.ctl.columns.series import dtype_of, is_opaque, to_column, to_values
from jobflow.ctl.types import Record, Row, Type


def schema_of(record: Record) -> pl.Schema:
    return pl.Schema({field.name: dtype_of(field.type) for field in record})


def to_frame(rows: list[Row], record: Record) -> pl.DataFrame:
    columns = [
        to_column(name, [row[name] for row in rows], field.type) for name, field in record.fields.items()
    ]
    return pl.DataFrame(columns or None, height=len(rows))


def to_rows(frame: pl.DataFrame, record: Record) -> list[Row]:
    rows: list[Row] = [{} for _ in range(frame.height)]
    # Filling them column by column is faster than `to_dicts`.
    for column in frame:
        name = column.name
        values = to_values(column, record[name].type) if name in record else column.to_list()
        for row, value in zip(rows, values, strict=True):
            row[name] = value
    return rows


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
