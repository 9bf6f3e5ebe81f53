"""Conversions"""

import re
from collections.abc import Callable
from datetime import UTC
from decimal import Decimal

from jobflow.ctl.environment import CtlError, Environment
from jobflow.ctl.functions.guards import guarded, overloads, within
from jobflow.ctl.functions.table import function
from jobflow.ctl.numbers import INTEGER_RANGE, LONG_RANGE
from jobflow.ctl.text.display import display
from jobflow.ctl.text.numbers import check_exponent, number_format

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_PLAIN_NUMBER = r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d{1,9})?"
_BOOLEANS = {
    **dict.fromkeys(("true", "TRUE", "T", "t", "YES", "yes", "Y", "y", "1"), True),
    **dict.fromkeys(("false", "FALSE", "F", "f", "NO", "no", "N", "n", "0"), False),
}
_PATTERN = "string text, string pattern?, string locale?"


@function("string toString(variant value)", environment=True)
def to_string(environment: Environment, value: object) -> str:
    """Any value as text; null gives `null`."""
    return display(value, environment.zone)


@guarded(
    *overloads("string num2str(@ value, string pattern?, string locale?)"),
    *overloads("string num2str(@ value, integer radix)", "integer long number"),
    null=None,
)
def num2str(value: int | float | Decimal, form: int | str = 10, locale: str | None = None) -> str:
    """A number as text: plain, by a number pattern, or, if its type is whole, in a radix from 2 to 36."""
    if isinstance(form, str):
        return number_format(form, locale).format(value)
    if form == 10:
        return display(value, UTC)
    if not isinstance(value, int):
        raise ValueError("only an integer or a long can be written in another radix than 10")
    _check_radix(form)
    rest, digits = abs(value), ""
    while rest or not digits:
        rest, digit = divmod(rest, form)
        digits = _DIGITS[digit] + digits
    return f"-{digits}" if value < 0 else digits


def _check_radix(radix: int) -> None:
    if not 2 <= radix <= 36:
        raise ValueError("the radix must be from 2 to 36")


def _parse_whole(text: str, form: int | str, locale: str | None) -> int:
    if isinstance(form, str):
        value = number_format(form, locale).parse(text)
        if value != int(value):
            raise ValueError("the number has a fraction")
        return int(value)
    _check_radix(form)
    digits = text[1:] if text.startswith(("+", "-")) else text
    if not (digits.isdecimal() if form == 10 else digits and not digits.lower().strip(_DIGITS[:form])):
        raise ValueError("the text is not a whole number")
    if len(digits) > 1000:
        raise ValueError("the text has too many digits")
    return int(text, form)


@guarded(f"integer str2integer({_PATTERN})", "integer str2integer(string text, integer radix)", null=None)
def str2integer(text: str, form: int | str = 10, locale: str | None = None) -> int:
    """Read an integer: plain digits, by a number pattern, or in a radix."""
    return within(_parse_whole(text, form, locale), INTEGER_RANGE)


@guarded(f"long str2long({_PATTERN})", "long str2long(string text, integer radix)", null=None)
def str2long(text: str, form: int | str = 10, locale: str | None = None) -> int:
    """Read a long: plain digits, by a number pattern, or in a radix."""
    return within(_parse_whole(text, form, locale), LONG_RANGE)


def _plain_number(text: str) -> str:
    if not re.fullmatch(_PLAIN_NUMBER, text):
        raise ValueError("the text is not a plain number such as -1234.5; other forms need a pattern")
    return text


@guarded(f"number str2double({_PATTERN})", null=None)
def str2double(text: str, pattern: str | None = None, locale: str | None = None) -> float:
    """Read a number: plain, or by a number pattern."""
    if pattern is not None:
        return float(number_format(pattern, locale).parse(text))
    return float(text if text in ("NaN", "Infinity", "-Infinity") else _plain_number(text.strip()))


@guarded(f"decimal str2decimal({_PATTERN})", null=None)
def str2decimal(text: str, pattern: str | None = None, locale: str | None = None) -> Decimal:
    """Read a decimal, keeping the written scale: plain, or by a number pattern."""
    if pattern is not None:
        return number_format(pattern, locale).parse(text)
    return check_exponent(Decimal(_plain_number(text)))


def _reads(read: Callable[..., object], text: str, pattern: str | None, locale: str | None) -> bool:
    if pattern is not None:
        number_format(pattern, locale)  # A bad pattern is an error, not a "false".
    try:
        read(text) if pattern is None else read(text, pattern, locale)
    except (ValueError, CtlError):
        return False
    return True


@guarded(f"boolean isInteger({_PATTERN})", null=False)
def is_integer(text: str, pattern: str | None = None, locale: str | None = None) -> bool:
    """Whether `str2integer` can read the text."""
    return _reads(str2integer, text, pattern, locale)


@guarded(f"boolean isLong({_PATTERN})", null=False)
def is_long(text: str, pattern: str | None = None, locale: str | None = None) -> bool:
    """Whether `str2long` can read the text."""
    return _reads(str2long, text, pattern, locale)


@guarded(f"boolean isNumber({_PATTERN})", f"boolean isDecimal({_PATTERN})", null=False)
def is_number(text: str, pattern: str | None = None, locale: str | None = None) -> bool:
    """Whether `str2decimal` can read the text."""
    return _reads(str2decimal, text, pattern, locale)


@guarded("boolean str2bool(string text)", null=None)
def str2bool(text: str) -> bool:
    """Read `true TRUE T t YES yes Y y 1` or their opposites."""
    if text not in _BOOLEANS:
        raise ValueError(f"the text is none of {', '.join(_BOOLEANS)}")
    return _BOOLEANS[text]


def _truncate(value: float | Decimal, bounds: tuple[int, int]) -> int:
    if value != value:
        raise ValueError("NaN is not a whole number")
    return within(int(max(min(value, 1 << 64), -1 << 64)), bounds)


@guarded("integer long2integer(long value)", null=None)
def long2integer(value: int) -> int:
    """The same value as an integer; fails out of range."""
    return within(value, INTEGER_RANGE)


@guarded("integer double2integer(number value)", null=None)
def double2integer(value: float) -> int:
    """The whole part; fails out of range."""
    return _truncate(value, INTEGER_RANGE)


@guarded("long double2long(number value)", null=None)
def double2long(value: float) -> int:
    """The whole part; fails out of range."""
    return _truncate(value, LONG_RANGE)


@guarded("integer decimal2integer(decimal value)", null=None)
def decimal2integer(value: Decimal) -> int:
    """The whole part; fails out of range."""
    return _truncate(value, INTEGER_RANGE)


@guarded("long decimal2long(decimal value)", null=None)
def decimal2long(value: Decimal) -> int:
    """The whole part; fails out of range."""
    return _truncate(value, LONG_RANGE)


@guarded("number decimal2double(decimal value)", null=None)
def decimal2double(value: Decimal) -> float:
    """The nearest number."""
    return float(value) if value else 0.0


@guarded("integer bool2num(boolean value)", null=None)
def bool2num(value: bool) -> int:
    """1 for true, 0 for false."""
    return int(value)


@guarded(*overloads("boolean num2bool(@ value)"), null=None)
def num2bool(value: float | Decimal) -> bool:
    """False for 0, true for anything else."""
    return bool(value)
