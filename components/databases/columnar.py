"""Whole columns at once, for large results and loads. Importing this module imports Polars.

Each function gives None unless every value is plainly fine. The code for single values then
decides, and words any error.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from decimal import Decimal
from io import BytesIO
from typing import Any

import polars as pl

from jobflow.api import Record, RecordField
from jobflow.frames import dtype_of, to_frame

from .drivers.base import Column
from .reading import NATIVE
from .writing import Target

_ERRORS = (pl.exceptions.PolarsError, TypeError, ValueError, OverflowError, RuntimeError)
_DAY = r"\d{4}-\d\d-\d\d"
_FLOAT_DIGITS = 15


def series_of(field: RecordField, values: Sequence[Any]) -> pl.Series:
    """From values that are known to fit."""
    return to_frame([{field.name: value} for value in values], Record([field])).to_series()


def read(field: RecordField, column: Column, zone: tzinfo, values: Sequence[Any]) -> pl.Series | None:
    types = set(map(type, values)) - ({type(None)} if field.nullable else set())
    with suppress(*_ERRORS):
        series = _read(field, column, zone, values, types)
        return None if series is None else series.alias(field.name)
    return None


def _read(
    field: RecordField, column: Column, zone: tzinfo, values: Sequence[Any], types: set[type]
) -> pl.Series | None:
    kind, dtype = field.type.kind, dtype_of(field.type)
    if kind in NATIVE and not column.parse and types <= {NATIVE[kind]}:
        return pl.Series(values, dtype=dtype)
    if kind == "boolean" and types == {int}:
        series = pl.Series(values, dtype=pl.Int64)
        return series.cast(dtype) if series.is_between(0, 1).all() else None
    if kind == "decimal" and field.type.scale is not None:
        return _read_decimals(field.type.scale, dtype, values, types)
    if kind == "date" and types == {str}:
        return _read_moments(pl.Series(values, dtype=pl.String), column, zone)
    if kind == "date" and types == {datetime} and column.kind == "timestamp":
        return _from_local(pl.Series(values, dtype=pl.Datetime("us")), zone)
    if kind == "date" and column.kind == "date" and str not in types:
        return _from_local(pl.Series(values, dtype=pl.Date).cast(pl.Datetime("us")), zone)
    return None


def _read_decimals(
    scale: int, dtype: pl.DataType, values: Sequence[Any], types: set[type]
) -> pl.Series | None:
    if types <= {int, float}:
        floats = pl.Series(values, dtype=pl.Float64, strict=False)
        series = floats.cast(dtype)
        is_exact = (series.cast(pl.Float64) == floats) & (floats.abs() < 10.0 ** (_FLOAT_DIGITS - scale))
        return series if is_exact.all() else None
    if types <= {Decimal, str, int}:
        if types != {str}:
            values = [None if value is None else str(value) for value in values]
        texts = pl.Series(values, dtype=pl.String)
        return texts.cast(dtype) if texts.str.contains(rf"^-?\d+(\.\d{{0,{scale}}}0*)?$").all() else None
    return None


def _read_moments(texts: pl.Series, column: Column, zone: tzinfo) -> pl.Series | None:
    has_offset = column.kind == "instant"
    offset = r"[+-]\d\d(:\d\d)?" if has_offset else ""
    if not texts.str.contains(rf"^{_DAY} \d\d:\d\d:[0-5]\d(\.\d{{1,6}})?{offset}$").all():
        return None
    # Polars has a quicker parser for a format without a fraction.
    fraction = "%.f" if texts.str.contains(".", literal=True).any() else ""
    pattern = f"%Y-%m-%d %H:%M:%S{fraction}{'%#z' if has_offset else ''}"
    series = texts.str.to_datetime(pattern, time_unit="us", cache=False)
    return series if has_offset else _from_local(series, zone)


def _has_settled_rules(series: pl.Series, zone: tzinfo) -> bool:
    """Outside these years, Polars and Python can disagree about a zone."""
    first, last = (1, 9999) if str(zone) == "UTC" else (1972, 2036)
    return series.dt.year().is_between(first, last).all()


def _from_local(series: pl.Series, zone: tzinfo) -> pl.Series | None:
    if not _has_settled_rules(series, zone):
        return None
    return series.dt.replace_time_zone(str(zone), ambiguous="earliest").dt.convert_time_zone("UTC")


def write(target: Target, series: pl.Series) -> pl.Series | None:
    if target.is_required and series.has_nulls():
        return None
    if target.is_plain:
        return series
    with suppress(*_ERRORS):
        return _write(target, series)
    return None


def _write(target: Target, series: pl.Series) -> pl.Series | None:
    field_type, column = target.field.type, target.column
    kind = field_type.kind
    if kind == "boolean":
        return series.cast(pl.Int8)
    if kind == "number" and (column.kind != "exact" or column.scale is None):
        return series if series.is_finite().all() else None
    if kind == "decimal" and field_type.precision:
        if column.kind == "text":
            return series.cast(pl.String)
        if column.kind in ("affinity", "double") and field_type.precision <= _FLOAT_DIGITS:
            return series.cast(pl.String).cast(pl.Float64)
    if kind == "date":
        return _write_moments(target, series)
    if kind == "string" and not column.zone and not target.field.time_zone:
        fraction = "" if column.scale is None else f"{column.scale}"
        patterns = {"exact": rf"-?\d+(\.\d{{0,{fraction}}})?", "date": _DAY}
        pattern = patterns.get(column.kind, rf"{_DAY}([ T]\d\d:\d\d:\d\d)?")
        is_safe = column.kind != "instant" or str(target.zone) == "UTC"
        return series if is_safe and series.str.contains(f"^{pattern}$").all() else None
    return None


def _write_moments(target: Target, series: pl.Series) -> pl.Series | None:
    column, zone = target.column, str(target.zone)
    if column.kind == "instant" or not _has_settled_rules(series, target.zone):
        return None
    local = series.dt.convert_time_zone(zone).dt.replace_time_zone(None)
    back = local.dt.replace_time_zone(zone, ambiguous="earliest").dt.convert_time_zone("UTC")
    if not (back == series).all():
        return None
    if column.kind == "date":
        return local.dt.date().cast(pl.String) if (local.dt.truncate("1d") == local).all() else None
    if column.kind == "timestamp" and column.scale is not None:
        if not (local.dt.microsecond() % 10 ** max(6 - column.scale, 0) == 0).all():
            return None
        if target.driver.dialect == "oracle":
            return local
    if column.kind == "timestamp" and target.driver.loads_frames:
        return local
    return local.dt.to_string("%Y-%m-%d %H:%M:%S%.6f").str.strip_suffix(".000000")


def as_csv(frame: pl.DataFrame) -> bytes:
    """For PostgreSQL's COPY, in which only an empty value without quotes is null."""
    escaped = pl.col(pl.Binary).bin.encode("hex").str.replace("^", "\\x")
    frame = frame.with_columns(escaped)
    frame.write_csv(buffer := BytesIO(), include_header=False, quote_style="non_numeric")
    return buffer.getvalue()
