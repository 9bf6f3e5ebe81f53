"""The rules on one value. `problem` decides and words; `passing` only spares it most of a column."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import UTC, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from jobflow import api
from jobflow.api import JobflowError, RecordField, to_text
from jobflow.ctl.text.display import quoted
from jobflow.ctl.text.regexes import compile_regex
from jobflow.ctl.types import DATE, NUMERIC_KINDS

if TYPE_CHECKING:
    import polars as pl

_INTEGER = r"[+-]?[0-9]+"
_FLOAT = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
_is_integer, _is_float = re.compile(_INTEGER).fullmatch, re.compile(_FLOAT).fullmatch
MAX_VALUES_SHOWN = 10
REMEMBERED_DATES = 4096


class Problem(NamedTuple):
    reason: str
    # The field's later rules would only say the same again.
    is_final: bool = False


def _problem(value: Any, complaint: str, *, is_final: bool = False) -> Problem:
    return Problem(f"{quoted(to_text(value))} {complaint}.", is_final)


def _number(value: Any) -> Decimal | None:
    if isinstance(value, str):
        return Decimal(value) if _is_float(value) else None
    number = Decimal(str(value))
    return number if number.is_finite() else None


class Rule:
    """For one field. It never sees an empty value."""

    # The kinds of field that it makes sense for.
    kinds: tuple[str, ...] = ("string", "date", "boolean", *NUMERIC_KINDS)

    def __init__(self, field: RecordField) -> None:
        self.kind = field.type.kind
        if self.kind not in self.kinds:
            raise JobflowError(f"{type(self).__name__.lower()} is no rule for a field of type {field.type}.")
        self.text: Callable[[Any], str] = str if self.kind == "string" else to_text

    def problem(self, value: Any) -> Problem | None:
        raise NotImplementedError

    def passing(self, column: "pl.Series") -> "pl.Series | None":
        """True for values that surely pass."""
        return None


def _ordered(low: Any, high: Any) -> tuple[Any, Any]:
    if low is None and high is None:
        raise JobflowError('It needs a "min" or a "max".')
    if low is not None and high is not None and low > high:
        raise JobflowError(f"The minimum {to_text(low)} is above the maximum {to_text(high)}.")
    return low, high


def _within(column: "pl.Series", low: Any, high: Any) -> "pl.Series":
    if low is not None and high is not None:
        return _within(column, low, None) & _within(column, None, high)
    inside: pl.Series = column <= high if low is None else column >= low
    return inside


class Length(Rule):
    def __init__(self, field: RecordField, low: int | None, high: int | None) -> None:
        super().__init__(field)
        self._low, self._high = _ordered(low, high)

    def problem(self, value: Any) -> Problem | None:
        length = len(self.text(value))
        if self._high is not None and length > self._high:
            return _problem(value, f"is longer than {self._high} characters")
        if self._low is not None and length < self._low:
            return _problem(value, f"is shorter than {self._low} characters")
        return None

    def passing(self, column: "pl.Series") -> "pl.Series | None":
        if self.kind not in ("string", "integer", "long"):
            return None
        text = column.cast(str)
        return _within(text.str.len_chars() if self._low else text.str.len_bytes(), self._low, self._high)


class Integer(Rule):
    kinds = ("string", *NUMERIC_KINDS)

    def problem(self, value: Any) -> Problem | None:
        if _is_integer(value) if self.kind == "string" else math.isfinite(value) and value == int(value):
            return None
        return _problem(value, "is not an integer", is_final=_number(value) is None)

    def passing(self, column: "pl.Series") -> "pl.Series | None":
        if self.kind == "string":
            return column.cast(int, strict=False).is_not_null()
        return column.cast(int, strict=False) == column


class Float(Rule):
    kinds = ("string", *NUMERIC_KINDS)

    def problem(self, value: Any) -> Problem | None:
        return _problem(value, "is not a float", is_final=True) if _number(value) is None else None

    def passing(self, column: "pl.Series") -> "pl.Series | None":
        if self.kind == "string":
            return column.str.contains(rf"\A{_FLOAT}\z")
        return column.is_finite() if self.kind == "number" else column.is_not_null()


class Range(Rule):
    kinds = ("string", "date", *NUMERIC_KINDS)

    def __init__(self, field: RecordField, low: Any, high: Any, zone: tzinfo = UTC) -> None:
        super().__init__(field)
        self._low, self._high = _ordered(self._bound(low, zone), self._bound(high, zone))

    def _bound(self, written: Any, zone: tzinfo) -> Any:
        if written is None or self.kind == "date":
            return api.coerce(written, DATE, zone)
        if (number := _number(written)) is None:
            hint = "For a range of dates, declare the field as a date."
            raise JobflowError(f"The bound {quoted(str(written))} is not a number.", hint)
        return number

    def problem(self, value: Any) -> Problem | None:
        low, high, measure = self._low, self._high, value if self.kind == "date" else _number(value)
        if measure is None:
            return _problem(value, "is not a number", is_final=True)
        if (low is None or measure >= low) and (high is None or measure <= high):
            return None
        if low is None or high is None:
            return _problem(value, f"is above {to_text(high)}" if low is None else f"is below {to_text(low)}")
        return _problem(value, f"is outside {to_text(low)} to {to_text(high)}", is_final=True)

    def passing(self, column: "pl.Series") -> "pl.Series | None":
        if self.kind == "date":
            return _within(column, self._low, self._high)
        if self.kind in ("string", "integer", "long"):
            whole = column.cast(int, strict=False)
            if whole.null_count() == column.null_count():
                return _within(
                    whole, _inward(self._low, 1, is_whole=True), _inward(self._high, -1, is_whole=True)
                )
        inside = _within(column.cast(float, strict=False), _inward(self._low, 1), _inward(self._high, -1))
        return (
            inside & column.str.contains(rf"\A{_FLOAT}\z")
            if self.kind == "string"
            else inside & _finite(column)
        )


def _finite(column: "pl.Series") -> "pl.Series":
    return column.cast(float).is_finite()


def _inward(bound: Decimal | None, direction: int, *, is_whole: bool = False) -> float | None:
    """A bound for Polars, moved towards the other by more than any rounding."""
    if bound is None:
        return None
    if is_whole and abs(bound) < 1 << 62:
        return int(bound.to_integral_value("ROUND_CEILING" if direction > 0 else "ROUND_FLOOR"))
    return float(bound) + direction * (abs(float(bound)) * 1e-12 + 1e-300)


class Date(Rule):
    kinds = ("string", "date")

    def __init__(self, field: RecordField, pattern: str) -> None:
        super().__init__(field)
        self._reader = api.value_reader(RecordField(field.name, DATE, pattern, locale=field.locale), UTC)
        self._remembered = lru_cache(REMEMBERED_DATES)(self._parse)

    def problem(self, value: Any) -> Problem | None:
        return self._remembered(value) if self.kind == "string" else None

    def _parse(self, text: str) -> Problem | None:
        assert self._reader.dates
        try:
            self._reader.dates.in_format(text)
        except JobflowError as error:
            return Problem(error.message)
        return None

    def passing(self, column: "pl.Series") -> "pl.Series | None":
        from jobflow.frames import dates_in_format

        dates = dates_in_format(column, self._reader) if self.kind == "string" else column
        return None if dates is None else dates.is_not_null()


class Regex(Rule):
    def __init__(self, field: RecordField, pattern: str, *, is_whole: bool = False) -> None:
        super().__init__(field)
        self._pattern, self._is_whole = pattern, is_whole
        self._find = compile_regex(pattern).fullmatch if is_whole else compile_regex(pattern).search

    def problem(self, value: Any) -> Problem | None:
        return None if self._find(self.text(value)) else _problem(value, f"does not match /{self._pattern}/")

    def passing(self, column: "pl.Series") -> "pl.Series | None":
        from jobflow.ctl.columns.strings import plain_regex

        body = self._pattern.removeprefix("^").removesuffix("$")
        if self.kind != "string" or not (regex := plain_regex(body)):
            return None
        start, end = r"\A" * self._pattern.startswith("^"), r"\z" * self._pattern.endswith("$")
        return column.str.contains(rf"\A(?:{regex})\z" if self._is_whole else f"{start}{regex}{end}")


class Values(Rule):
    def __init__(self, field: RecordField, written: Sequence[Any], zone: tzinfo) -> None:
        super().__init__(field)
        reader = api.value_reader(RecordField(field.name, field.type), zone)
        self._type, self._values = field.type, dict.fromkeys(map(reader.read, written))
        shown = [quoted(to_text(each)) for each in list(self._values)[:MAX_VALUES_SHOWN]]
        self._listed = ", ".join(shown) + (" and others" if len(self._values) > len(shown) else "")

    def problem(self, value: Any) -> Problem | None:
        return None if value in self._values else _problem(value, f"is not one of {self._listed}")

    def passing(self, column: "pl.Series") -> "pl.Series | None":
        from jobflow.frames import to_column

        return column.is_in(to_column("", list(self._values), self._type).implode())
