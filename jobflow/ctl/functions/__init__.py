"""The functions that CTL programs can call. Importing a family enters its functions in the table."""

from jobflow.ctl.functions import (
    binary,
    bits,
    cleaning,
    containers,
    conversions,
    dates,
    documents,
    matching,
    maths,
    messages,
    phones,
    randomness,
    runtime,
    strings,
    urls,
    variants,
)
from jobflow.ctl.functions.table import FUNCTIONS

FAMILIES = (
    strings,
    cleaning,
    matching,
    messages,
    conversions,
    dates,
    maths,
    bits,
    containers,
    variants,
    binary,
    urls,
    phones,
    documents,
    randomness,
    runtime,
)

__all__ = ["FAMILIES", "FUNCTIONS"]
