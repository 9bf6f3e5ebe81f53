"""Fits a frame from a user's code to a record, or says what would be lost."""

from datetime import tzinfo
from typing import Any

import polars as pl

from jobflow.api import JobflowError, Record, RecordField, coerce, did_you_mean, to_text
from jobflow.frames import dtype_of, is_opaque, to_frame

from .holding import frame_of

_DECLARE = "Change the function, or the record on the output edge."


def conformed(frame: Any, record: Record, zone: tzinfo) -> pl.DataFrame:
    if not isinstance(frame, pl.DataFrame):
        raise JobflowError(f"it is {type(frame).__name__}, not a Polars frame.")
    missing = [name for name in record.fields if name not in frame]
    for name in (name for name in frame.columns if name not in record):
        raise JobflowError(
            f'the column "{name}" is not in the record.', did_you_mean(name, missing) or _DECLARE
        )
    if missing:
        raise JobflowError(f'the column "{missing[0]}" is missing.', _DECLARE)
    return frame_of([_column(frame[field.name], field, zone) for field in record], frame.height)


def _column(given: pl.Series, field: RecordField, zone: tzinfo) -> pl.Series:
    wanted = dtype_of(field.type)
    if is_opaque(field.type) and given.dtype != wanted:
        rows = [{field.name: coerce(value, field.type, zone)} for value in given.to_list()]
        column = to_frame(rows, Record([field])).to_series()
    elif not _is_alike(given.dtype, wanted):
        raise JobflowError(
            f'the column "{field.name}" is {given.dtype}, but the field is {field.type}.', _DECLARE
        )
    else:
        column = _cast(given.fill_nan(None) if given.dtype.is_float() else given, field, zone)
    if not field.nullable and column.has_nulls():
        raise JobflowError(f'the column "{field.name}" has nulls, but the field may not be null.')
    return column


def _is_alike(given: Any, wanted: Any) -> bool:
    if isinstance(given, pl.List) and isinstance(wanted, pl.List):
        return _is_alike(given.inner, wanted.inner)
    if isinstance(wanted, pl.Datetime):
        return isinstance(given, pl.Datetime | pl.Date | pl.Null)
    if isinstance(given, pl.Categorical | pl.Enum):
        return bool(wanted == pl.String)
    return given in (wanted, pl.Null) or (given.is_numeric() and wanted.is_numeric())


def _cast(given: pl.Series, field: RecordField, zone: tzinfo) -> pl.Series:
    wanted = dtype_of(field.type)
    if given.dtype == pl.Date:
        given = given.cast(pl.Datetime("us"))
    if isinstance(given.dtype, pl.Datetime) and not given.dtype.time_zone:
        given = _in_zone(given, zone)
    if given.dtype == wanted or given.null_count() == len(given):
        return given.cast(wanted)
    column = given.cast(wanted, strict=False)
    changed = given.filter(given.ne_missing(column.cast(given.dtype, strict=False)))
    if len(changed):
        raise JobflowError(
            f'the column "{field.name}" holds {to_text(changed.to_list()[0])}, which {field.type} cannot hold.',
            "Round it in the function, or declare a wider type.",
        )
    return column


def _in_zone(given: pl.Series, zone: tzinfo) -> pl.Series:
    try:
        return given.dt.replace_time_zone(str(zone))
    except pl.exceptions.ComputeError:
        message = f'the column "{given.name}" has a time that comes twice, or never, in {zone}.'
        raise JobflowError(message, "Give the column a time zone in the function.") from None
