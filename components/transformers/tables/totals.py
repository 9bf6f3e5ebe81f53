"""The aggregate functions that keep a few values for each group, and exact arithmetic on those."""

from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import polars as pl

from jobflow.api import JobflowError, Type
from jobflow.ctl.types import MAX_PRECISION
from jobflow.frames import dtype_of

from ..aggregate import Call

# Sums of decimals are 128-bit integers, which wrap. With more digits than this they can come near that,
# so a rough sum in floating point is kept beside them.
_SAFE_PRECISION = 24
_WRAPS_AT = 1.5e38


class State(NamedTuple):
    """A value that is kept for each group: how it comes from rows, and from several of itself."""

    start: pl.Expr
    merge: Callable[[pl.Expr], pl.Expr]


ROWS = State(pl.len().cast(pl.Int64), pl.Expr.sum)
_PICKS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "min": pl.Expr.min,
    "max": pl.Expr.max,
    "first": pl.Expr.first,
    "last": pl.Expr.last,
    "firstnotnull": lambda values: values.first(ignore_nulls=True),
    "lastnotnull": lambda values: values.last(ignore_nulls=True),
}


def states_of(call: Call, column: str) -> dict[str, State]:
    """Equal names hold equal states, so functions share them."""
    if call.source is None:
        return {"rows": ROWS}
    value, given = pl.col(column), call.source.type
    if pick := _PICKS.get(call.function):
        return {f"{call.function}_{column}": State(pick(value), pick)}
    states = {f"count_{column}": State(value.count().cast(pl.Int64), pl.Expr.sum)}
    if call.function == "stddev":
        states |= _spread(column)
    elif call.function == "countnotnull":
        pass
    elif given.kind == "number":
        states[f"sum_{column}"] = State(_sum_in_order(value), _sum_in_order)
    else:
        units = value.to_physical().cast(pl.Int128)
        states[f"sum_{column}"] = State(units.sum(), pl.Expr.sum)
        if (given.precision or 0) > _SAFE_PRECISION:
            states[f"rough_{column}"] = State(units.cast(pl.Float64).sum(), pl.Expr.sum)
    return states


def _sum_in_order(values: pl.Expr) -> pl.Expr:
    """A plain sum is shared out among threads as they come free, so its last digits vary between runs."""
    return values.implode().list.sum()


def _spread(column: str) -> dict[str, State]:
    """Squares are taken around each piece's own mean, which keeps the digits of large, close values."""
    value = pl.col(column).cast(pl.Float64)
    count, total = pl.col(f"count_{column}"), pl.col(f"total_{column}")
    own = (value - _sum_in_order(value) / value.count()) ** 2
    between = (count * (total / count - _sum_in_order(total) / count.sum()) ** 2).filter(count > 0)
    return {
        f"total_{column}": State(_sum_in_order(value), _sum_in_order),
        f"squares_{column}": State(
            _sum_in_order(own), lambda own: _sum_in_order(own) + _sum_in_order(between)
        ),
    }


def result_of(call: Call, groups: pl.DataFrame, column: str) -> pl.Series:
    if call.source is None:
        return groups["rows"]
    if call.function in _PICKS:
        return groups[f"{call.function}_{column}"]
    count = groups[f"count_{column}"]
    if call.function == "countnotnull":
        return count
    if call.function == "stddev":
        return (groups[f"squares_{column}"] / (count - 1)).sqrt().set(count < 2, None)
    if f"rough_{column}" in groups and (groups[f"rough_{column}"].abs() >= _WRAPS_AT).any():
        raise _overflow(call)
    total = groups[f"sum_{column}"].set(count == 0, None)
    given, wanted = call.source.type, call.result.type
    if call.function == "sum":
        return _as_decimal(total, call) if wanted.kind == "decimal" else total
    if wanted.kind == "number":
        return total.cast(pl.Float64) / count / float(10 ** (given.scale or 0))
    return _as_decimal(_divided(total, count.set(count == 0, None), given, call), call)


def _divided(total: pl.Series, count: pl.Series, given: Type, call: Call) -> pl.Series:
    """The quotient in units of the result's last digit, cut toward zero as in CTL."""
    size, count = total.abs(), count.cast(pl.Int128)
    extra = (call.result.type.scale or 0) - (given.scale or 0)
    shift = pl.Series([10 ** abs(extra)], dtype=pl.Int128)
    quotient = size // count
    if extra <= 0:
        return quotient // shift * total.sign()
    _require_digits(quotient, MAX_PRECISION - extra, call)
    return (quotient * shift + size % count * shift // count) * total.sign()


def _as_decimal(units: pl.Series, call: Call) -> pl.Series:
    wanted = call.result.type
    _require_digits(units, wanted.precision or 0, call)
    scale = wanted.scale or 0
    unit = pl.Series([Decimal(1).scaleb(-scale)], dtype=pl.Decimal(MAX_PRECISION, scale))
    return units.cast(pl.Decimal(MAX_PRECISION, 0)) * unit


def _require_digits(units: pl.Series, digits: int, call: Call) -> None:
    largest = units.abs().max()
    if isinstance(largest, int) and largest >= 10**digits:
        raise _overflow(call)


def fitted(result: pl.Series, call: Call) -> pl.Series:
    column = result.cast(dtype_of(call.result.type), strict=False).alias(call.result.name)
    if column.null_count() > result.null_count():
        raise _overflow(call)
    return column.fill_nan(None) if column.dtype.is_float() else column


def _overflow(call: Call) -> JobflowError:
    return JobflowError(
        f'The aggregate "{call.result.name}" is too large for {call.result.type}.',
        "Declare a wider type for it on the output edge, or aggregate it as a number.",
    )
