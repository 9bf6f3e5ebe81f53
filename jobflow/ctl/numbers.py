"""Decimal arithmetic as CTL defines it, and the ranges of its whole numbers."""

from decimal import ROUND_DOWN, Context, Decimal
from math import isfinite

from jobflow.ctl.environment import CtlError

INTEGER_RANGE = (-(2**31), 2**31 - 1)
LONG_RANGE = (-(2**63), 2**63 - 1)

DECIMAL_CONTEXT = Context(prec=32, rounding=ROUND_DOWN)


def number_to_decimal(value: float) -> Decimal:
    """Through 15 significant digits, so that 4.35 * 100 is 435 and not 434.99999999999994."""
    if not isfinite(value):
        raise CtlError(f"{'NaN' if value != value else 'Infinity'} cannot be converted to a decimal.")
    text = f"{value:.15g}"
    return Decimal(int(Decimal(text))) if "e+" in text else Decimal(text)
