"""Whole columns as a field's type. Polars converts what it surely can, and `values` decides the rest."""

import pickle
from collections.abc import Sequence
from itertools import chain
from typing import Any

import polars as pl

from jobflow.ctl.columns.series import dtype_of, is_opaque
from jobflow.reading.date_columns import dates_in_format, in_utc, only
from jobflow.reading.table import Fault, Repeated
from jobflow.reading.values import BITS, BOOLEANS, REMEMBERED_DATES, SPACE, ValueReader

Converted = tuple[pl.Series, dict[int, Fault]]

_PLAIN_TYPES: dict[type, type[pl.DataType]] = {
    str: pl.String,
    int: pl.Int64,
    float: pl.Float64,
    bool: pl.Boolean,
}
_SPELT_BOOLEANS = {
    spelt: value for word, value in BOOLEANS.items() for spelt in (word, word.title(), word.upper())
}


class ColumnReader:
    """Reads one field's columns. While a date field has few different texts, each is converted once."""

    def __init__(self, reader: ValueReader) -> None:
        self._reader = reader
        self._remembers = reader.kind == "date"
        self._known = pl.Enum([])
        self._dates = pl.Series(dtype=pl.Datetime("us", "UTC"))

    def read(self, column: Sequence[Any] | pl.Series) -> Converted:
        if self._remembers and isinstance(column, pl.Series) and column.dtype == pl.String:
            codes = column.cast(self._known, strict=False)
            if codes.null_count() > column.null_count() and self._learn(column.filter(codes.is_null())):
                codes = column.cast(self._known, strict=False)
            if codes.null_count() == (column.null_count() if self._reader.field.nullable else 0):
                return self._dates.gather(codes.to_physical()), {}
        return read_column(column, self._reader)

    def _learn(self, unknown: pl.Series) -> bool:
        texts = unknown.unique().drop_nulls()
        self._remembers = len(self._dates) + len(texts) <= min(
            REMEMBERED_DATES, 4 * len(self._dates) + len(unknown) // 4
        )
        if self._remembers:
            dates, faults = read_column(texts, self._reader)
            good = [index for index in range(len(texts)) if index not in faults]
            self._known = pl.Enum(pl.concat([self._known.categories, texts.gather(good)]))
            self._dates = pl.concat([self._dates, dates.gather(good)], rechunk=True)
        return self._remembers


def read_column(column: Sequence[Any] | pl.Series, reader: ValueReader) -> Converted:
    if isinstance(column, Repeated):
        single, faults = _one_by_one([column.value], reader)
        return single.new_from_index(0, len(column)), dict.fromkeys(
            range(len(column)), faults[0]
        ) if faults else {}
    if not isinstance(column, pl.Series):
        plain = _as_series(column)
        if plain is None:
            return _one_by_one(column, reader)
        column = plain
    if column.dtype in (pl.Categorical, pl.Enum):
        column = column.cast(pl.String)
    is_text = column.dtype == pl.String
    cleaned = _cleaned(column, reader) if is_text else column
    sure = _from_text(cleaned, reader) if is_text else _from_values(column, reader)
    if sure is None:
        sure = pl.repeat(None, len(column), dtype=dtype_of(reader.field.type), eager=True)
    if sure.null_count() == (cleaned.null_count() if reader.field.nullable else 0):
        return sure, {}
    if column.dtype.is_nested() or column.dtype == pl.Object or sure.dtype.is_nested():
        return _one_by_one(column.to_list(), reader)
    return _complete(sure, column, reader)


def joined(parts: Sequence[Sequence[Any] | pl.Series]) -> Sequence[Any] | pl.Series:
    """One column of those of several tables."""
    series = [part for part in parts if isinstance(part, pl.Series)]
    if len(series) == len(parts) and len({part.dtype for part in series}) == 1:
        return pl.concat(series, rechunk=True)
    return list(
        chain.from_iterable(part.to_list() if isinstance(part, pl.Series) else part for part in parts)
    )


def _as_series(values: Sequence[Any]) -> pl.Series | None:
    if isinstance(values, range):
        return pl.int_range(values.start, values.stop, values.step, eager=True)
    types = set(map(type, values)) - {type(None)} or {str}
    if len(types) > 1 or not types <= _PLAIN_TYPES.keys():
        return None
    try:
        return pl.Series(values, dtype=_PLAIN_TYPES[types.pop()])
    except (OverflowError, TypeError, ValueError):
        return None


def _one_by_one(values: Sequence[Any], reader: ValueReader) -> Converted:
    results, faults = reader.read_all(values)
    if is_opaque(reader.field.type):
        results = [None if value is None else pickle.dumps(value) for value in results]
    return pl.Series(results, dtype=dtype_of(reader.field.type)), faults


def _complete(sure: pl.Series, column: pl.Series, reader: ValueReader) -> Converted:
    """Fill the gaps in `sure`, reading each different value once."""
    is_open = sure.is_null() & column.is_not_null() if reader.field.nullable else sure.is_null()
    indexes, left = is_open.arg_true(), column.filter(is_open)
    distinct = left.unique()
    results, faults = _one_by_one(distinct.to_list(), reader)
    numbered = distinct.to_frame("value").with_row_index()
    numbers = left.to_frame("value").join(numbered, "value", nulls_equal=True, maintain_order="left")["index"]
    is_bad = numbers.is_in(list(faults))
    bad = {at: faults[n] for at, n in zip(indexes.filter(is_bad), numbers.filter(is_bad), strict=True)}
    spread = pl.repeat(None, len(column), dtype=numbers.dtype, eager=True).scatter(indexes, numbers)
    return results.gather(spread).zip_with(is_open, sure), bad


def _cleaned(text: pl.Series, reader: ValueReader) -> pl.Series:
    if reader.trim or (reader.nulls and not reader.keeps_text):
        text = text.str.strip_chars(SPACE)
    nulls = [*reader.nulls, *[""] * reader.trim]
    return only(text, ~text.is_in(nulls)) if nulls else text


def _from_text(text: pl.Series, reader: ValueReader) -> pl.Series | None:
    kind, target = reader.kind, reader.field.type
    if kind == "string":
        return text
    if kind == "date":
        return dates_in_format(text, reader)
    if kind == "boolean" and not reader.field.format:
        return text.replace_strict(_SPELT_BOOLEANS, default=None, return_dtype=pl.Boolean)
    if reader.numbers:
        text = _without_locale(text, reader)
    if kind in BITS:
        return text.cast(dtype_of(target), strict=False)
    if kind == "number":
        pattern = r"^-?[0-9]{1,40}(\.[0-9]{1,40})?([eE][+-]?[0-9]{1,2})?$"
        return only(text, text.str.contains(pattern)).cast(pl.Float64, strict=False)
    if target.precision:
        return _within_scale(text, target.scale or 0).cast(dtype_of(target), strict=False)
    return None


def _within_scale(text: pl.Series, scale: int) -> pl.Series:
    """Polars rounds what it casts. Two places behind a point leave no room for a negative exponent."""
    if scale in (1, 2):
        points = text.cast(pl.Binary).bin.get(-scale - 1, null_on_oob=True)
        if points.null_count() == text.null_count() and (points == ord(".")).all():
            return text
    return only(text, text.str.contains(rf"^-?[0-9]+(\.[0-9]{{0,{scale}}}0*)?$"))


def _without_locale(text: pl.Series, reader: ValueReader) -> pl.Series:
    """Numbers in the field's pattern as plain numerals, and null for any other text."""
    form = reader.numbers
    assert form
    if (form.positive, form.negative, form.multiplier) != (("", ""), ("-", ""), 1):
        return text.clear(len(text))
    group, point = form.symbols.group, form.symbols.decimal
    groups = f"({pl.escape_regex(group)}[0-9]{{{form.group_size}}})*" if form.group_size else ""
    text = only(text, text.str.contains(f"^-?[0-9]+{groups}({pl.escape_regex(point)}[0-9]+)?$"))
    return text.str.replace_all(group, "", literal=True).str.replace(point, ".", literal=True)


def _from_values(column: pl.Series, reader: ValueReader) -> pl.Series | None:
    given, target = column.dtype, dtype_of(reader.field.type)
    if is_opaque(reader.field.type):
        return None
    if given.is_float():
        return column.cast(pl.Float64).fill_nan(None) if reader.kind == "number" else None
    if given == target:
        return column
    if reader.kind == "date" and given in (pl.Date, pl.Datetime):
        return in_utc(column.cast(pl.Datetime("us", getattr(given, "time_zone", None))), reader)
    if given.is_integer() and reader.kind == "number":
        return only(column.cast(target), column.cast(target).abs() < 2.0**53)
    is_exact = given.is_integer() and reader.kind in (*BITS, "decimal", "string")
    if isinstance(given, pl.Decimal) and isinstance(target, pl.Decimal):
        is_exact = given.scale <= target.scale
    return column.cast(target, strict=False) if is_exact else None
