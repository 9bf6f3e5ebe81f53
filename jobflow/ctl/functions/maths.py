"""Mathematics"""

import math
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal, DecimalException
from typing import Any

from jobflow.ctl.functions.guards import guarded, overloads, within
from jobflow.ctl.functions.table import function
from jobflow.ctl.numbers import DECIMAL_CONTEXT, INTEGER_RANGE, LONG_RANGE
from jobflow.ctl.text.numbers import EXACT, check_exponent

MAX_PLACES = 300

_ORDERED = "integer long number decimal string date"
_ONE = Decimal(1)


@guarded(*overloads("@ abs(@ value)", "number decimal"))
def absolute(value: float | Decimal) -> float | Decimal:
    """The value without its sign."""
    return value.copy_abs() if isinstance(value, Decimal) else abs(value)


@guarded(*overloads("@ signum(@ value)", "integer long number"), "integer signum(decimal value)")
def signum(value: float | Decimal) -> float:
    """-1, 0 or 1, by the sign."""
    if isinstance(value, float):
        return math.copysign(1.0, value) if value and value == value else value
    return (value > 0) - (value < 0)


def _extreme(pick: Callable[[list[Any]], Any], values: list[Any] | tuple[Any, ...]) -> Any:
    if not values:
        raise ValueError("the list is empty")
    present = [value for value in values if value is not None]
    return pick(present) if present else None


@guarded(*overloads("@ min(@ item, @ other)", _ORDERED), *overloads("@ min(list[@] values)", _ORDERED))
def minimum(*values: Any) -> Any:
    """The least of two values or of a list; nulls are skipped."""
    return _extreme(min, values if len(values) == 2 else _list(values[0]))


@guarded(*overloads("@ max(@ item, @ other)", _ORDERED), *overloads("@ max(list[@] values)", _ORDERED))
def maximum(*values: Any) -> Any:
    """The greatest of two values or of a list; nulls are skipped."""
    return _extreme(max, values if len(values) == 2 else _list(values[0]))


def _list(values: list[Any] | None) -> list[Any]:
    if values is None:
        raise ValueError("the list is null")
    return values


def _whole(value: float | Decimal, rounding: str, round_float: Callable[[float], int]) -> float | Decimal:
    if isinstance(value, Decimal):
        return _round_decimal(value, 0, rounding)
    return math.copysign(round_float(value), value) if math.isfinite(value) else value


@guarded(*overloads("@ floor(@ value)", "number decimal"))
def floor(value: float | Decimal) -> float | Decimal:
    """The nearest whole value that is not greater."""
    return _whole(value, ROUND_FLOOR, math.floor)


@guarded(*overloads("@ ceil(@ value)", "number decimal"))
def ceil(value: float | Decimal) -> float | Decimal:
    """The nearest whole value that is not less."""
    return _whole(value, ROUND_CEILING, math.ceil)


def _check_places(places: int) -> int:
    if abs(places) > MAX_PLACES:
        raise ValueError(f"the places must be from -{MAX_PLACES} to {MAX_PLACES}")
    return places


def _round_decimal(value: Decimal, places: int, rounding: str) -> Decimal:
    step = _ONE.scaleb(-_check_places(places))
    rounded = check_exponent(value).quantize(step, rounding, EXACT)
    return rounded if rounded else rounded.copy_abs()


def _round_number(value: float, places: int, rounding: str) -> float:
    scale = 10.0 ** abs(_check_places(places))
    scaled = value * scale if places >= 0 else value / scale
    if not abs(scaled) < 2**52:
        return value
    whole = int(Decimal(scaled).to_integral_value(rounding))
    return whole / scale if places >= 0 else whole * scale


def _enter_rounding(name: str, rounding: str, summary: str) -> None:
    def round_fraction(value: float | Decimal, places: int | None = None) -> float | Decimal:
        if isinstance(value, Decimal):
            return _round_decimal(value, places or 0, rounding)
        if places is None:
            return within(int(_round_number(value, 0, rounding)), LONG_RANGE)
        return _round_number(value, places, rounding)

    def round_whole(bounds: tuple[int, int]) -> Callable[[int, int], int]:
        return lambda value, places=0: within(int(_round_decimal(Decimal(value), places, rounding)), bounds)  # type: ignore[misc]

    scalars: dict[str, Callable[..., Any]] = {
        f"integer {name}(integer value, integer places?)": round_whole(INTEGER_RANGE),
        f"long {name}(long value, integer places?)": round_whole(LONG_RANGE),
        f"long {name}(number value)": round_fraction,
        f"number {name}(number value, integer places)": round_fraction,
        f"decimal {name}(decimal value, integer places?)": round_fraction,
    }
    for signature, scalar in scalars.items():
        scalar.__doc__ = summary
        guarded(signature)(scalar)


_enter_rounding("round", ROUND_HALF_UP, "The nearest value, ties away from zero; `places` may be negative.")
_enter_rounding("roundHalfToEven", ROUND_HALF_EVEN, "The nearest value, ties to the even digit.")


@guarded("integer abs(integer value)")
def absolute_integer(value: int) -> int:
    """The value without its sign."""
    return within(abs(value), INTEGER_RANGE)


@guarded("long abs(long value)")
def absolute_long(value: int) -> int:
    """The value without its sign."""
    return within(abs(value), LONG_RANGE)


@guarded("number pow(number base, number exponent)")
def power(base: float, exponent: float) -> float:
    """The base raised to the exponent."""
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        if base < 0 and not exponent.is_integer():
            return math.nan
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf


@guarded("decimal pow(decimal base, decimal exponent)")
def decimal_power(base: Decimal, exponent: Decimal) -> Decimal:
    """The base raised to the exponent."""
    try:
        result = DECIMAL_CONTEXT.power(base, exponent) if exponent else _ONE
    except DecimalException:
        result = Decimal("NaN")
    if not result.is_finite():
        raise ValueError("the result is not a decimal, or is out of range")
    return check_exponent(result)


def _enter_real(name: str, summary: str, compute: Callable[[float], float]) -> None:
    def real(value: float | Decimal) -> float:
        try:
            return compute(float(value))
        except OverflowError:
            return math.inf
        except ValueError:
            return math.nan if value else -math.inf

    real.__doc__ = summary
    guarded(*overloads(f"number {name}(@ value)", "number decimal"))(real)


_enter_real("sqrt", "The square root; NaN for a negative value.", math.sqrt)
_enter_real("exp", "e raised to the value.", math.exp)
_enter_real("log", "The natural logarithm.", math.log)
_enter_real("log10", "The logarithm to base 10.", math.log10)
_enter_real("sin", "The sine of an angle in radians.", math.sin)
_enter_real("cos", "The cosine of an angle in radians.", math.cos)
_enter_real("tan", "The tangent of an angle in radians.", math.tan)
_enter_real("asin", "The arc sine, in radians.", math.asin)
_enter_real("acos", "The arc cosine, in radians.", math.acos)
_enter_real("atan", "The arc tangent, in radians.", math.atan)
_enter_real("toDegrees", "Radians as degrees.", math.degrees)
_enter_real("toRadians", "Degrees as radians.", math.radians)


@function("number pi()")
def pi() -> float:
    """The ratio of a circle's circumference to its diameter."""
    return math.pi


@function("number e()")
def e() -> float:
    """The base of the natural logarithm."""
    return math.e
