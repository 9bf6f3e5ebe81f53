"""`FieldText` for whole columns. Importing this module imports Polars."""

from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import cast

import polars as pl

from jobflow.ctl.text.date_patterns import Piece
from jobflow.ctl.text.dates import DateFormat, date_format
from jobflow.ctl.text.numbers import NumberFormat, number_format
from jobflow.ctl.types import MAX_PRECISION
from jobflow.frames import english_directive, to_values

from .texts import JAVA_STYLE, FieldText

_DAY = 86_400_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Outside the years 1001 to 9998, patterns differ in how they pad and zones can overflow.
_EARLIEST, _LATEST = -353_920 * _DAY, 2_932_530 * _DAY
_DIRECTIVES = {
    **{(letter, 2): f"%{code}" for letter, code in zip("yMLdHhms", "ymmdHIMS", strict=True)},
    **{(letter, 1): f"%-{code}" for letter, code in zip("yMLdHhms", "YmmdHIMS", strict=True)},
    ("y", 4): "%Y",
    ("D", 3): "%j",
    ("S", 3): "%3f",
    ("f", 3): "%3f",
    ("f", 6): "%6f",
}


def printable(column: pl.Series, text: FieldText) -> pl.Series:
    """A column that Polars prints as the field's text."""
    field = text.field
    if text.kind == "string" or (text.is_plain and column.dtype != pl.Binary):
        return column
    result = None
    if text.kind == "date":
        result = _dates(column, text)
    elif text.kind == "byte":
        result = column.bin.encode("hex")
    elif field.format == JAVA_STYLE:
        result = column if (column.abs().is_between(1e-3, 1e7, "left") | (column == 0)).all() else None
    elif column.dtype.is_numeric() and field.format:
        result = _numbers(column, number_format(field.format, field.locale))
    elif column.dtype.is_numeric():
        result = column.cast(pl.String).str.replace(".", _point(text), literal=True)
    return (_one_by_one(column, text) if result is None else result).alias(field.name)


def _point(text: FieldText) -> str:
    return number_format("0", text.field.locale).symbols.decimal


def _one_by_one(column: pl.Series, text: FieldText) -> pl.Series:
    if text.kind not in ("date", "boolean"):
        return pl.Series(text.all_of(to_values(column, text.field.type)), dtype=pl.String)
    distinct = column.unique()
    return column.replace_strict(distinct, pl.Series(text.all_of(distinct.to_list()), dtype=pl.String))


def _dates(column: pl.Series, text: FieldText) -> pl.Series | None:
    instants = column.to_physical()
    if instants.null_count() == len(instants):
        return column.cast(pl.String)
    if cast(int, instants.min()) < _EARLIEST or cast(int, instants.max()) > _LATEST:
        return None
    local = local_times(column, text.zone)
    if not text.field.format:
        return _iso(local, local.to_physical() - instants, text.zone)
    pattern = date_format(text.field.format, text.field.locale, text.zone)
    directives = [_directive(piece, pattern) for piece in pattern.pieces]
    if None in directives or not directives:
        return None
    joined = "".join(filter(None, directives))
    has_time = any(piece.letter in set("HhmsSfa") for piece in pattern.pieces)
    if (texts := _by_day(local, joined, has_time)) is not None:
        return texts
    return local.cast(pl.Date) if joined == "%Y-%m-%d" else local.dt.to_string(joined)


def _by_day(local: pl.Series, directives: str, has_time: bool) -> pl.Series | None:
    """Formatting is slow, so where many dates share few days, each day is formatted once."""
    instants = local.to_physical()
    days = instants // _DAY
    first, last = cast(int, days.min()), cast(int, days.max())
    if (last - first) * 2 >= len(days) or (has_time and (days * _DAY != instants).any()):
        return None
    midnights = pl.int_range(first * _DAY, last * _DAY + 1, _DAY, eager=True).cast(pl.Datetime("us"))
    return midnights.dt.to_string(directives).gather(days - first)


def _directive(piece: Piece, pattern: DateFormat) -> str | None:
    if not piece.letter:
        return piece.text.replace("%", "%%")
    if pattern.zone is UTC and piece.letter == "X":
        return "Z"
    if piece.is_name:
        return english_directive(piece, pattern)
    return _DIRECTIVES.get((piece.letter, piece.width))


def _iso(local: pl.Series, offsets: pl.Series, zone: tzinfo) -> pl.Series:
    ending = "Z" * (zone is UTC)
    texts = _by_day(local, f"%Y-%m-%dT00:00:00.000{ending}", has_time=True)
    if texts is None and not (local.to_physical() % 1000 != 0).any():
        texts = local.dt.to_string(f"%Y-%m-%dT%H:%M:%S.%3f{ending}")
    elif texts is None:
        texts = local.dt.to_string("%Y-%m-%dT%H:%M:%S.%6f").str.strip_suffix("000") + ending
    if ending:
        return texts
    known = {offset: _offset_text(offset) for offset in offsets.drop_nulls().unique()}
    return texts + offsets.replace_strict(known, return_dtype=pl.String)


def _offset_text(microseconds: int) -> str:
    return (
        _EPOCH.astimezone(timezone(timedelta(microseconds=microseconds)))
        .isoformat()[19:]
        .replace("+00:00", "Z")
    )


def local_times(column: pl.Series, zone: tzinfo) -> pl.Series:
    """Wall-clock times. The offsets are Python's, because Polars has a zone database of its own."""
    instants = column.to_physical()
    if zone is not UTC:
        days = instants // _DAY
        steady = {day: _steady_offset(day, zone) for day in days.drop_nulls().unique()}
        offsets = days.replace_strict(steady, default=None, return_dtype=pl.Int64)
        changing = (offsets.is_null() & instants.is_not_null()).arg_true()
        if len(changing):
            offsets = offsets.scatter(changing, [_offset(each, zone) for each in instants.gather(changing)])
        instants = instants + offsets
    return instants.cast(pl.Datetime("us"))


@lru_cache(maxsize=1 << 16)
def _steady_offset(day: int, zone: tzinfo) -> int | None:
    first = _offset(day * _DAY, zone)
    return first if first == _offset((day + 1) * _DAY - 1, zone) else None


def _offset(instant: int, zone: tzinfo) -> int:
    offset = (_EPOCH + timedelta(microseconds=instant)).astimezone(zone).utcoffset()
    return (offset or timedelta()) // timedelta(microseconds=1)


def _numbers(column: pl.Series, pattern: NumberFormat) -> pl.Series | None:
    if pattern.exponent_digits or pattern.multiplier != 1 or pattern.always_point or not pattern.min_whole:
        return None
    if _is_own_text(column, pattern):
        return column
    digits = _rounded_digits(column, pattern.max_fraction)
    if digits is None:
        return None
    parts = pl.col("digits").str.splitn(".", 2).struct
    whole = parts[0].str.zfill(pattern.min_whole)
    if pattern.group_size:
        whole = _grouped(whole, pattern.group_size, pattern.symbols.group)
    fraction = parts[1].fill_null("").str.strip_chars_end("0").str.pad_end(pattern.min_fraction, "0")
    point = pl.when(fraction != "").then(pl.lit(pattern.symbols.decimal)).otherwise(pl.lit(""))
    prefix, suffix = (
        pl.when("negative").then(pl.lit(negative)).otherwise(pl.lit(positive))
        for negative, positive in zip(pattern.negative, pattern.positive, strict=True)
    )
    # The reciprocal tells -0.0 from 0.0.
    is_negative = (1 / column if column.dtype.is_float() else column) < 0
    frame = pl.LazyFrame({"digits": digits, "negative": is_negative})
    return frame.select(pl.concat_str(prefix, whole, point, fraction, suffix)).collect().to_series()


def _is_own_text(column: pl.Series, pattern: NumberFormat) -> bool:
    """Whether the pattern asks for what Polars prints anyway, as "0.00" does at a scale of 2."""
    scale = column.dtype.scale if isinstance(column.dtype, pl.Decimal) else 0
    is_bare = (*pattern.positive, *pattern.negative, pattern.symbols.decimal) == ("", "", "-", "", ".")
    digits = (pattern.group_size, pattern.min_whole, pattern.min_fraction, pattern.max_fraction)
    return is_bare and digits == (0, 1, scale, scale) and not column.dtype.is_float()


def _rounded_digits(column: pl.Series, places: int) -> pl.Series | None:
    """Each absolute value, rounded half to even, or None if that cannot be done exactly here."""
    if isinstance(column.dtype, pl.Decimal) and column.dtype.scale > places:
        column = column.cast(pl.Decimal(MAX_PRECISION, places))
    elif column.dtype.is_float():
        # Up to 15 digits, a double's shortest form and its exact value round alike.
        if not (column.abs() < 10.0 ** (15 - places)).all():
            return None
        lines = column.abs().to_frame().write_csv(include_header=False, float_precision=places)
        return pl.Series([lines[:-1]]).str.split("\n").explode().replace("", None)
    return column.cast(pl.String).str.strip_prefix("-")


def _grouped(whole: pl.Expr, size: int, separator: str) -> pl.Expr:
    backwards = whole.str.reverse().str.replace_all(rf"(\d{{{size}}})\B", "${1}" + separator)
    return backwards.str.reverse()
