"""The column forms of mathematical functions, and of conversions to numbers."""

from typing import Literal

import polars as pl

from jobflow.ctl.columns.series import dtype_of
from jobflow.ctl.columns.site import Site, constants, form
from jobflow.ctl.columns.values import EXACT_DIGITS, Value, decimal_type
from jobflow.ctl.types import NUMBER

_ROUNDING: dict[str, Literal["half_away_from_zero", "half_to_even"]] = {
    "round": "half_away_from_zero",
    "roundHalfToEven": "half_to_even",
}
_PLAIN_NUMBERS = {
    "str2integer": r"\A-?[0-9]{1,19}\z",
    "str2long": r"\A-?[0-9]{1,19}\z",
    "str2double": r"\A-?[0-9]{1,20}(?:\.[0-9]{1,20})?\z",
}


@form(*_PLAIN_NUMBERS)
def parse(site: Site, text: Value, *style: Value) -> Value | None:
    if style:
        return None
    is_plain = text.expr.str.contains(_PLAIN_NUMBERS[site.node.value.name])
    number = pl.when(is_plain).then(text.expr.cast(dtype_of(site.node.type), strict=False))
    return site.checked(number, unless_null=text)


@form("long2integer", "double2integer", "double2long", "decimal2integer", "decimal2long", "bool2num")
def to_whole(site: Site, value: Value) -> Value:
    whole = value.expr.truncate(0) if value.scale else value.expr
    return site.checked(whole.cast(dtype_of(site.node.type), strict=False), unless_null=value)


@form("abs")
def absolute(site: Site, value: Value) -> Value:
    site.require(value)
    result = site.exact(value.expr.abs(), type=value.type)
    if value.type.kind in ("integer", "long"):
        # The lowest value wraps round to itself.
        site.doubt(result.expr < 0)
    return site.rescaled(result) if value.spelt_out else result


@form("min", "max")
def extreme(site: Site, *values: Value) -> Value | None:
    if site.node.type.kind not in ("integer", "long", "date"):
        return None
    pick = pl.min_horizontal if site.node.value.name == "min" else pl.max_horizontal
    return site.exact(pick(each.expr for each in values), nullable=all(each.nullable for each in values))


@form("floor", "ceil")
def to_step(site: Site, value: Value) -> Value | None:
    whole = value.expr.floor() if site.node.value.name == "floor" else value.expr.ceil()
    return site.checked(whole) if value.type == NUMBER else _with_scale(site, whole, value, 0)


@form(*_ROUNDING)
def round_decimal(site: Site, value: Value, *places: Value) -> Value | None:
    given = constants(*places)
    if value.type.kind != "decimal" or given is None or (scale := sum(given)) < 0 or scale > EXACT_DIGITS:
        return None
    rounded = value.expr.round(scale, _ROUNDING[site.node.value.name]) if scale < value.scale else value.expr
    return _with_scale(site, rounded, value, scale)


def _with_scale(site: Site, rounded: pl.Expr, value: Value, scale: int) -> Value | None:
    if value.whole_digits + 1 + max(scale, value.scale) > EXACT_DIGITS:
        return None
    type = decimal_type(value.whole_digits + 1, scale)
    return site.checked(rounded.cast(dtype_of(type), strict=False), type=type)
