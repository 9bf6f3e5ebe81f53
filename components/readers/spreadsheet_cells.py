"""Cells as values that a field can take without losing anything."""

import math
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from types import SimpleNamespace
from typing import Any

from jobflow.api import Fault, JobflowError, RecordField, each_value

# Up to here a cell holds every whole number. Of other numbers, spreadsheets keep 15 digits.
_EXACT_BELOW = 2.0**53
_MIN_COLUMNAR_CELLS = 500
_FIRST_SPELT_DATE = 19000101
# Stands for a formula that was saved without its result.
UNCOMPUTED = SimpleNamespace(value="=")


def is_blank(cell: Any) -> bool:
    return cell is None or (type(cell) is str and not cell.strip())


def _number(cell: float) -> int | Decimal:
    return int(cell) if cell.is_integer() and abs(cell) < _EXACT_BELOW else Decimal(f"{cell:.15g}")


def with_microsecond(cell: Any, microsecond: int | None) -> Any:
    """The time that was rounded to this cell's millisecond."""
    if microsecond is None or type(cell) is not datetime:
        return cell
    return cell + timedelta(microseconds=math.remainder(microsecond - cell.microsecond, 1_000_000))


def text_of(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return format(Decimal(_number(cell)), "f")
    if isinstance(cell, datetime | time):
        is_coarse = cell.microsecond and not cell.microsecond % 1000
        return cell.isoformat(timespec="milliseconds" if is_coarse else "auto")
    if isinstance(cell, timedelta):
        minutes, rest = divmod(abs(cell), timedelta(minutes=1))
        seconds = text_of((datetime.min + rest).time())[5:]
        return f"{'-' * (cell < timedelta())}{minutes // 60:02}:{minutes % 60:02}{seconds}"
    return "" if cell is None else str(getattr(cell, "value", cell))


def _value(kind: str, has_format: bool, cell: Any) -> Any:
    if cell is None or isinstance(cell, str):
        return cell
    if cell is UNCOMPUTED:
        raise JobflowError(
            "The formula has no saved result.", "Open the workbook in a spreadsheet and save it."
        )
    if hasattr(cell, "value"):
        raise JobflowError(
            f"The cell holds the error {cell.value}.", 'List it in "nullValues" if it means null.'
        )
    if kind == "string" or isinstance(cell, time | timedelta):
        return text_of(cell)
    if isinstance(cell, date | bool) or kind == "number":
        return cell
    if kind == "date":
        # A number is a date only if its digits spell one, as 20240601 does.
        if not has_format and cell < _FIRST_SPELT_DATE:
            raise JobflowError(
                f"{text_of(cell)} is not a date but a number.", "Give the cells a date format."
            )
        return text_of(cell)
    number = _number(cell) if isinstance(cell, float) else cell
    if kind in ("integer", "long") and isinstance(number, Decimal) and abs(cell) >= _EXACT_BELOW:
        raise JobflowError(f"{cell:.15g} has more digits than a cell keeps.", "Store the column as text.")
    return cell if kind == "variant" and isinstance(number, Decimal) else number


def column_of(
    field: RecordField, cells: Sequence[Any], nulls: Sequence[str], faults: dict[int, Fault]
) -> Any:
    kind, types = field.type.kind, set(map(type, cells)) - {type(None)}
    if nulls and types != {str}:
        cells = [None if text_of(cell) in nulls else cell for cell in cells]
    if types <= {str} or (types, kind) in (({float}, "number"), ({bool}, "boolean")):
        return cells
    if len(cells) >= _MIN_COLUMNAR_CELLS and (column := _at_once(field, cells, types)) is not None:
        return column
    return each_value(partial(_value, kind, bool(field.format)), cells, field.name, faults, text_of)


def _at_once(field: RecordField, cells: Sequence[Any], types: set[type]) -> Any:
    """The column in Polars, if that gives what `_value` would for each cell."""
    import polars as pl

    kind = field.type.kind
    if kind == "date" and types == {date}:
        return pl.Series(cells, dtype=pl.Date)
    if kind == "date" and types <= {date, datetime}:
        moments = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells]
        return pl.Series(moments, dtype=pl.Datetime("us"))
    if types != {float} or kind not in ("integer", "long", "decimal", "string"):
        return None
    numbers = pl.Series(cells, dtype=pl.Float64)
    if ((numbers == numbers.floor()) & (numbers.abs() < _EXACT_BELOW)).all():
        return numbers.cast(pl.Int64)
    if kind == "decimal" and not (field.format or field.locale):
        # The shortest digits of a number are its 15 significant ones, if they are no more than that.
        texts = numbers.cast(pl.String)
        return (
            texts
            if (texts.str.len_bytes() <= 16).all()
            else [None if cell is None else text_of(cell) for cell in cells]
        )
    return None
