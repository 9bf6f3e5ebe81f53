"""Whether the day or the month comes first in a column's dates, which is decided once for each file."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from jobflow.ctl.text.display import quoted
from jobflow.errors import JobflowError

# "open" until a file's first such date.
DayOrder = Literal["open", "dM", "Md"]
DAY_AND_MONTH = r"(?P<first>\d\d?)([-/.]) ?(?P<next>\d\d?)\2 ?(?P<year>\d{4})"
FORMAT_HINT = 'Give the field a "format", such as "dd/MM/yyyy" or "MM/dd/yyyy HH:mm".'
_START = re.compile(rf"\s*{DAY_AND_MONTH}")


class OrderInDoubt(Exception):
    """A date needs an order that its file has not shown yet, or contradicts the one that it has."""


class Undecided(JobflowError):
    def __init__(self, index: int, message: str) -> None:
        super().__init__(message, FORMAT_HINT)
        self.index = index


def ambiguity(text: str) -> str:
    return f"{quoted(text)} is ambiguous: the day or the month may come first."


def only_order(first: int, second: int) -> DayOrder | None:
    """The order in which these can be a day and a month, if there is just one."""
    if not 1 <= min(first, second) <= 12 < max(first, second) <= 31:
        return None
    return "dM" if first > second else "Md"


def decide(values: Iterable[Any], order: DayOrder) -> DayOrder:
    """The order of a column that raised `OrderInDoubt`. It must agree with the `order` so far."""
    doubt = Undecided(0, "The order of day and month is not clear.")
    is_first = True
    for index, value in enumerate(values):
        if not (isinstance(value, str) and (parts := _START.match(value))):
            continue
        first, second = int(parts["first"]), int(parts["next"])
        shown = only_order(first, second)
        if shown and order == "open":
            return shown
        if shown and shown != order:
            here, there = ("day", "month") if shown == "dM" else ("month", "day")
            raise Undecided(index, f"{quoted(value)} has the {here} first, but earlier dates the {there}.")
        if is_first and first != second:
            doubt, is_first = Undecided(index, ambiguity(value)), False
    raise doubt
