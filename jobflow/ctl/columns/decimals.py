"""Decimal arithmetic on columns. Polars rounds where CTL cuts, so only exact results are left to it."""

from decimal import Decimal

import polars as pl

from jobflow.ctl.columns.series import dtype_of
from jobflow.ctl.columns.site import Site
from jobflow.ctl.columns.values import EXACT_DIGITS, Value, constant, decimal_type
from jobflow.ctl.numbers import DECIMAL_CONTEXT
from jobflow.ctl.types import DECIMAL, MAX_PRECISION, Type

# An operand is not narrowed below this, or too many rows would be in doubt.
_FEWEST_WHOLE_DIGITS = 6


def shared_type(left: Value, right: Value) -> Type | None:
    """The type that holds both exactly."""
    type = decimal_type(max(left.whole_digits, right.whole_digits), max(left.scale, right.scale))
    return type if (type.precision or 0) <= MAX_PRECISION else None


def as_type(value: Value, type: Type) -> pl.Expr:
    """Null where it does not fit."""
    return value.expr if value.type == type else value.expr.cast(dtype_of(type), strict=False)


def arithmetic(site: Site, operator: str, left: Value, right: Value) -> Value | None:
    if operator == "*":
        return _product(site, left, right)
    if operator == "/":
        return _quotient(site, left, right)
    scale, needed = max(left.scale, right.scale), max(left.whole_digits, right.whole_digits)
    whole = min(needed, EXACT_DIGITS - scale - 1)
    if operator == "%" or whole < min(needed, _FEWEST_WHOLE_DIGITS):
        return None
    first, second = (as_type(each, decimal_type(whole, scale)) for each in (left, right))
    total = first + second if operator == "+" else first - second
    return _result(site, total, decimal_type(whole + 1, scale), whole < needed, left, right)


def _product(site: Site, left: Value, right: Value) -> Value | None:
    scale, needed = left.scale + right.scale, [left.whole_digits, right.whole_digits]
    wholes = needed.copy()
    while sum(wholes) + scale > EXACT_DIGITS:
        if max(wholes) <= _FEWEST_WHOLE_DIGITS:
            return None
        wholes[wholes.index(max(wholes))] -= 1
    # A product has the larger of its operands' scales, so the first is given all of it.
    product = as_type(left, decimal_type(wholes[0], scale)) * as_type(
        right, decimal_type(wholes[1], right.scale)
    )
    return _result(site, product, decimal_type(sum(wholes), scale), wholes != needed, left, right)


def _quotient(site: Site, left: Value, right: Value) -> Value | None:
    """Only by a constant such as 100 or 8, whose reciprocal is short and exact."""
    if not right.constant:
        return None
    reciprocal = DECIMAL_CONTEXT.divide(Decimal(1), right.constant)
    factor = constant(reciprocal, DECIMAL)
    if len(reciprocal.as_tuple().digits) > _FEWEST_WHOLE_DIGITS or not factor.is_native:
        return None
    product = _product(site, left, factor)
    return product and site.rescaled(product)


def cut_quotient(site: Site, left: Value, right: Value, scale: int) -> Value | None:
    """The quotient without the digits beyond `scale`, by dividing whole numbers."""
    shifted = scale + right.scale
    if not (left.is_native and right.is_native) or shifted > EXACT_DIGITS - _FEWEST_WHOLE_DIGITS:
        return None
    dividend = site.exact(_cut(left, decimal_type(EXACT_DIGITS - shifted, shifted))).expr.to_physical()
    divisor = right.expr.to_physical()
    units = dividend.abs() // divisor.abs() * dividend.sign() * divisor.sign()
    quotient = units.cast(pl.Decimal(EXACT_DIGITS, 0)) * constant(Decimal(1).scaleb(-scale), DECIMAL).expr
    return site.checked(
        quotient, type=decimal_type(min(left.whole_digits + right.scale, EXACT_DIGITS - scale), scale)
    )


def _cut(value: Value, type: Type) -> pl.Expr:
    """Null where it has too many whole digits."""
    scale = type.scale or 0
    cut = value.expr.truncate(scale) if value.scale > scale else value.expr
    return cut.cast(dtype_of(type), strict=False)


def _result(site: Site, expr: pl.Expr, type: Type, is_narrowed: bool, *operands: Value) -> Value:
    may_fail = is_narrowed or any(each.nullable for each in operands)
    result = site.checked(expr, type=type) if may_fail else site.exact(expr, type=type)
    return site.rescaled(result) if any(each.spelt_out for each in operands) else result


def fit(site: Site, value: Value, type: Type) -> Value:
    fitted = _cut(value, type)
    if value.whole_digits <= (type.precision or 0) - (type.scale or 0):
        return site.exact(fitted, nullable=value.nullable, type=type)
    return site.checked(fitted, unless_null=value, type=type)
