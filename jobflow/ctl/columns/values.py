"""A CTL value for every row of a batch: a constant, a Polars column, or a list of Python values."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import polars as pl

from jobflow.ctl.columns.series import dtype_of
from jobflow.ctl.numbers import DECIMAL_CONTEXT
from jobflow.ctl.types import BOOLEAN, Type

# CTL cuts a decimal result that has more digits than this.
EXACT_DIGITS = DECIMAL_CONTEXT.prec

_NATIVE_KINDS = ("integer", "long", "number", "string", "boolean", "date", "byte")


class Value:
    """In rows that are in doubt, or that a guard excludes, it may hold anything, null included.

    The type of a decimal has the scale of its column, and a precision that every value fits.
    """

    __slots__ = ("constant", "is_boxed", "name", "nullable", "spelt_out", "type")

    def __init__(self, type: Type, name: str = "", *, nullable: bool = True, is_boxed: bool = False) -> None:
        self.type = type
        self.name = name
        self.nullable = nullable
        # Held as a list of Python values, because no column could hold it exactly.
        self.is_boxed = is_boxed
        self.constant: Any = None
        # Set for a decimal whose scale in CTL differs from row to row: gives it boxed, with those scales.
        self.spelt_out: Callable[[], Value] | None = None

    @property
    def is_constant(self) -> bool:
        return not self.name

    @property
    def is_null(self) -> bool:
        return self.is_constant and self.constant is None

    @property
    def is_native(self) -> bool:
        """Whether `expr` is a column that Polars can compute with."""
        return not self.is_boxed and is_native(self.type)

    @property
    def expr(self) -> pl.Expr:
        return pl.col(self.name) if self.name else pl.lit(self.constant, dtype_of(self.type))

    @property
    def scale(self) -> int:
        return self.type.scale or 0

    @property
    def whole_digits(self) -> int:
        return (self.type.precision or 0) - self.scale

    def equals(self, other: "Value") -> bool:
        if self is other or not (self.is_constant and other.is_constant):
            return self is other
        return self.type == other.type and repr(self.constant) == repr(other.constant)


def is_native(type: Type) -> bool:
    return type.kind in _NATIVE_KINDS or type.precision is not None


def decimal_type(whole_digits: int, scale: int) -> Type:
    return Type("decimal", max(whole_digits + scale, 1), scale)


def constant(value: Any, type: Type) -> Value:
    result = Value(_sized(value) if type.kind == "decimal" else type, nullable=value is None)
    result.constant = value
    return result


def _sized(value: Decimal | None) -> Type:
    _, digits, exponent = Decimal(0 if value is None else value).as_tuple()
    if not isinstance(exponent, int) or exponent > 0 or max(len(digits), -exponent) > EXACT_DIGITS:
        return Type("decimal")
    return decimal_type(max(len(digits) + exponent, 0), -exponent)


TRUE = constant(True, BOOLEAN)
FALSE = constant(False, BOOLEAN)
