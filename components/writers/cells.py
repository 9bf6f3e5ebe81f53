"""Values as spreadsheet cells. What a cell cannot hold exactly as a number or a date becomes text."""

import math
import re
from datetime import datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Any

from jobflow.api import RecordField
from jobflow.ctl.text.dates import date_format
from jobflow.ctl.text.numbers import number_format
from jobflow.ctl.types import NUMERIC_KINDS

from .texts import FieldText

Cell = str | bool | int | float | None

# Spreadsheets keep this many digits.
DIGITS = 15
_DAY_ZERO = datetime(1899, 12, 30)
# Excel counts a 29 February 1900. From day 65536, a double no longer tells microseconds apart.
_FIRST_DAY, _LAST_FINE_DAY = 61, 65536
_DATE_CODES = {"y": "y", "M": "m", "L": "m", "d": "d", "H": "h", "h": "h", "m": "m", "s": "s"}
_DEFAULT_DATE = "yyyy-mm-dd hh:mm:ss"


class _Exact(float):
    """XlsxWriter formats numbers to 16 digits, and a double can need 17."""

    def __format__(self, specification: str) -> str:
        return repr(self)


class _Fine(float):
    """A date with microseconds. Without all its places, they could be taken for a rounding error."""

    def __format__(self, specification: str) -> str:
        return f"{float(self):.13f}"


class Column:
    def __init__(self, field: RecordField, zone: tzinfo) -> None:
        self.field = field
        self._zone = FieldText(field, zone).zone
        self._exact_text = FieldText(field._replace(format=None, locale=None), zone).of
        self.display = _display(field)
        # Wide enough for most numbers and dates, which show as #### if they do not fit.
        self.width = max(12, (field.type.precision or 0) + 4, len(self.display or "") + 4)
        self.width = max(self.width, 17) if field.type.kind == "long" else self.width

    def cells(self, values: list[Any]) -> list[Cell]:
        if self.field.type.kind in ("string", "boolean", "integer"):
            return values
        return [None if value is None else self._cell(value) for value in values]

    def _cell(self, value: Any) -> Cell:
        number: float | None = None
        if isinstance(value, int):
            number = value if abs(value) < 10**DIGITS else None
        elif isinstance(value, float):
            number = _Exact(value) if math.isfinite(value) else None
        elif isinstance(value, Decimal):
            number = float(value) if Decimal(f"{float(value):.{DIGITS}g}") == value else None
        elif isinstance(value, datetime):
            number = self._serial(value)
        return self._exact_text(value) if number is None else number

    def _serial(self, value: datetime) -> float | None:
        if self.field.type.kind != "date" or not 1900 <= value.year < 9999:
            return None
        local = value.astimezone(self._zone).replace(tzinfo=None)
        # A cell has no offset to tell the two passes of a repeated hour apart.
        if self._zone.utcoffset(local.replace(fold=0)) != self._zone.utcoffset(local.replace(fold=1)):
            return None
        days = (local - _DAY_ZERO) / timedelta(1)
        if not local.microsecond % 1000:
            return _Exact(days) if days >= _FIRST_DAY else None
        # Readers take a time this near to a whole minute for that minute.
        is_near = abs(math.remainder(local.second * 1_000_000 + local.microsecond, 60_000_000)) <= 500
        return _Fine(days) if _FIRST_DAY <= days < _LAST_FINE_DAY and not is_near else None


def _display(field: RecordField) -> str | None:
    """The cells' format. It changes how a value is shown, never the value."""
    kind = field.type.kind
    if kind == "string":
        return "@"
    if kind == "date":
        return (field.format and _date_display(field.format)) or _DEFAULT_DATE
    if kind in NUMERIC_KINDS and field.format:
        return _number_display(field)
    if kind in ("integer", "long") or field.type.precision:
        return "0." + "0" * min(field.type.scale, 30) if field.type.scale else "0"
    return None


def _date_display(pattern: str) -> str | None:
    codes = []
    for letter, width, text in date_format(pattern).pieces:
        if not letter:
            codes.append(_literal(text))
        elif letter == "y":
            codes.append("yy" if width == 2 else "yyyy")
        elif letter in _DATE_CODES:
            codes.append(_DATE_CODES[letter] * min(width, 4 if letter in "ML" else 2))
        elif letter in "Sf" and codes[-1:] == ["."]:
            codes.append("000")
        elif letter in "Ea":
            codes.append("AM/PM" if letter == "a" else "dddd" if width > 3 else "ddd")
        else:
            return None
    return "".join(codes)


def _number_display(field: RecordField) -> str:
    pattern = number_format(field.format or "", field.locale)
    digits = ("#,##" if pattern.group_size else "#" * (not pattern.min_whole)) + "0" * pattern.min_whole
    if pattern.max_fraction:
        digits += "." + ("0" * pattern.min_fraction).ljust(pattern.max_fraction, "#")
    if pattern.exponent_digits:
        digits += "E+" + "0" * pattern.exponent_digits
    forms = (
        _literal(prefix) + digits + _literal(suffix)
        for prefix, suffix in (pattern.positive, pattern.negative)
    )
    display = ";".join(forms)
    return display.replace("\\%", "%") if pattern.multiplier == 100 else display.replace("\\‰", "")


def _literal(text: str) -> str:
    return re.sub(r"[^-/:. ()]", r"\\\g<0>", text)
