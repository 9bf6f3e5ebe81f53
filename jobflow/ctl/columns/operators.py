"""The column forms of the operators, by the `op` of their nodes."""

import operator

import polars as pl

from jobflow.ctl.columns import decimals
from jobflow.ctl.columns.series import dtype_of
from jobflow.ctl.columns.site import Form, Site
from jobflow.ctl.columns.values import EXACT_DIGITS, Value, decimal_type
from jobflow.ctl.numbers import INTEGER_RANGE, LONG_RANGE
from jobflow.ctl.types import NUMBER, VARIANT

_SYMBOLS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": pl.Expr.eq_missing,
    "!=": pl.Expr.ne_missing,
}
_DIGITS = {"integer": 10, "long": 19}
_LOWEST = {"integer": INTEGER_RANGE[0], "long": LONG_RANGE[0]}
_WIDER = {"integer": pl.Int64, "long": pl.Int128}


def widen(site: Site, value: Value) -> Value | None:
    if value.type.kind not in _DIGITS:
        return None
    type = decimal_type(_DIGITS[value.type.kind], 0) if site.node.type.kind == "decimal" else site.node.type
    return site.exact(value.expr.cast(dtype_of(type)), nullable=value.nullable, type=type)


def fit(site: Site, value: Value) -> Value | None:
    field = site.node.value
    if field.type.kind != value.type.kind:
        return None
    if field.type.precision:
        value = decimals.fit(site, value, field.type)
    elif field.type == NUMBER:
        value = site.exact(value.expr.fill_nan(None), nullable=True)
    elif field.type.kind == "decimal":
        return None
    if field.nullable or not value.nullable:
        return value
    if field.default is None or field.type.precision:
        return site.checked(value.expr)
    return site.exact(value.expr.fill_null(pl.lit(field.default, dtype_of(field.type))))


def negate(site: Site, value: Value) -> Value | None:
    if value.type.precision and value.type.precision > EXACT_DIGITS:
        return None
    site.require(value)
    if value.type.kind in _LOWEST:
        site.doubt(value.expr == _LOWEST[value.type.kind])
    result = site.exact(-value.expr, type=value.type)
    return site.rescaled(result) if value.spelt_out else result


def arithmetic(site: Site, left: Value, right: Value) -> Value | None:
    symbol, kind = site.node.value, site.node.type.kind
    if kind == "decimal":
        return decimals.arithmetic(site, symbol, left, right)
    if kind == "number":
        return None if symbol == "%" else _on_numbers(site, symbol, left, right)
    if symbol in "/%":
        return _divide_whole(site, symbol, left, right)
    wide = _SYMBOLS[symbol](left.expr.cast(_WIDER[kind]), right.expr.cast(_WIDER[kind]))
    return site.checked(wide.cast(dtype_of(site.node.type), strict=False))


def _on_numbers(site: Site, symbol: str, left: Value, right: Value) -> Value:
    site.require(left, right)
    first, second = left.expr, right.expr
    # Polars takes short cuts with a scalar: it multiplies by the reciprocal, and loses the sign of zero.
    if symbol == "/" or right.constant == 0:
        second = _spread(second)
    if left.constant == 0:
        first = _spread(first)
    return site.exact(_SYMBOLS[symbol](first, second))


def _spread(number: pl.Expr) -> pl.Expr:
    return number * (pl.int_range(pl.len()) >= 0).cast(pl.Float64)


def _divide_whole(site: Site, symbol: str, left: Value, right: Value) -> Value:
    """Polars rounds a quotient down and CTL toward zero. Both give null or fail for a zero divisor."""
    first, second = left.expr, right.expr
    if not right.constant or right.constant == -1:
        site.doubt(first == _LOWEST[site.node.type.kind])
    remainder = site.exact(first % second).expr
    is_floored = ((remainder != 0) & ((first < 0) != (second < 0))).cast(dtype_of(site.node.type))
    return site.checked(first // second + is_floored if symbol == "/" else remainder - second * is_floored)


def compare(site: Site, left: Value, right: Value) -> Value | None:
    symbol, first, second = site.node.value, left.expr, right.expr
    if site.node.args[0].type == VARIANT:
        return None
    if left.type.kind == "decimal":
        if (type := decimals.shared_type(left, right)) is None:
            return None
        first, second = decimals.as_type(left, type), decimals.as_type(right, type)
    if left.type == NUMBER:
        # Polars takes NaN for the greatest number.
        site.doubt(first.is_nan() | second.is_nan())
    if symbol[0] in "<>":
        site.require(left, right)
    return site.exact(_SYMBOLS[symbol](first, second))


def text_of(value: Value) -> pl.Expr | None:
    """As `display` writes it, but null for null."""
    # Below a millionth, a decimal is written with an exponent.
    is_plain_decimal = value.type.kind == "decimal" and value.scale <= 6 and not value.spelt_out
    if is_plain_decimal or value.type.kind in ("string", "integer", "long", "boolean"):
        return value.expr.cast(pl.String)
    return None


def concat(site: Site, *parts: Value) -> Value | None:
    texts = []
    for part in parts:
        if (text := text_of(part)) is None:
            return None
        texts.append(text.fill_null("null") if part.nullable else text)
    return site.exact(pl.concat_str(texts))


OPERATORS: dict[str, Form] = {
    form.__name__: form for form in (widen, fit, negate, arithmetic, compare, concat)
}
