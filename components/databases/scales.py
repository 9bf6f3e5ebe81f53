"""Where to cut a range of numbers or dates. All arithmetic is on exact fractions."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from fractions import Fraction
from itertools import count, takewhile
from typing import Any

from jobflow.api import JobflowError, Type, coerce, parse_duration, to_text

MAX_SLICES = 100_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_CALENDAR = re.compile(r"\s*([1-9][0-9]{0,5})?\s*(d|w|(?:day|week|month|year)s?)\s*", re.IGNORECASE)


class Scale:
    """The values of a type, as positions on a line. This one is for whole numbers and decimals."""

    def __init__(self, value_type: Type, zone: tzinfo) -> None:
        self.type, self.zone = value_type, zone
        self._digits = (10 if value_type.scale is None else value_type.scale) if self._is_decimal else 0

    @property
    def _is_decimal(self) -> bool:
        return self.type.kind == "decimal"

    def position(self, value: Any) -> Fraction:
        if value != value or value in (math.inf, -math.inf):
            raise JobflowError(f"A range cannot hold {value}.", 'Give "start" and "end".')
        return Fraction(value) * Fraction(10) ** self._digits

    def value(self, position: Fraction) -> Any:
        """The last value that is not beyond the position."""
        whole = math.floor(position)
        return coerce(
            Decimal(f"{whole}e-{self._digits}") if self._is_decimal else whole, self.type, self.zone
        )

    def after(self, value: Any) -> Any:
        try:
            return self.value(self.position(value) + 1)
        except (JobflowError, OverflowError):
            raise JobflowError(
                f"The last slice must end after {to_text(value)}, and no {self.type} is larger.",
                'Set a wider "valueType", such as "decimal(20,0)" for a long, or give "start" and "end".',
            ) from None

    def around(self, low: Any, high: Any) -> tuple[Any, Any]:
        """Bounds with room to spare."""
        return tuple(
            coerce(each, self.type, self.zone) for each in (math.floor(low) - 1, math.ceil(high) + 1)
        )

    def by_count(self, start: Any, end: Any, slices: int) -> list[Any]:
        first = self.position(start)
        width = (self.position(end) - first) / slices
        return self._edges(start, (self.value(first + width * each) for each in range(1, slices)), end)

    def by_size(self, start: Any, end: Any, size: Any) -> list[Any]:
        first, last, width = self.position(start), self.position(end), self.width(size)
        positions = (first + width * each for each in range(1, math.ceil((last - first) / width)))
        return self._edges(start, map(self.value, positions), end)

    def width(self, size: Any) -> Fraction:
        if (width := self._width(size)) <= 0:
            raise JobflowError('"size" must be more than 0.')
        return width

    def _width(self, size: Any) -> Fraction:
        return self.position(coerce(size, self.type, self.zone))

    def _edges(self, start: Any, cuts: Iterable[Any], end: Any) -> list[Any]:
        edges = [start]
        for slices, cut in enumerate(cuts, 2):
            if slices > MAX_SLICES:
                raise JobflowError(
                    f"From {to_text(start)} to {to_text(end)} there would be more than {MAX_SLICES:,} slices.",
                    'Raise "size", or use "count".',
                )
            if edges[-1] < cut < end and self._can_cut_at(cut):
                edges.append(cut)
        return [*edges, end] if start < end else []

    def _can_cut_at(self, value: Any) -> bool:
        return True


class Floats(Scale):
    def value(self, position: Fraction) -> float:
        return float(position)

    def after(self, value: float) -> float:
        return math.nextafter(value, math.inf)

    def around(self, low: float, high: float) -> tuple[float, float]:
        # More than single precision can be out by.
        return low - abs(low) / 1e5, high + abs(high) / 1e5


class Moments(Scale):
    def position(self, value: datetime) -> Fraction:
        return Fraction((value - _EPOCH) // _MICROSECOND)

    def value(self, position: Fraction) -> datetime:
        return _EPOCH + math.floor(position) * _MICROSECOND

    def around(self, low: datetime, high: datetime) -> tuple[datetime, datetime]:
        return self._midnight(self._day(low) - timedelta(1)), self._midnight(self._day(high) + timedelta(2))

    def _day(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def _midnight(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.zone).astimezone(UTC)

    def by_size(self, start: datetime, end: datetime, size: Any) -> list[Any]:
        if not (match := _CALENDAR.fullmatch(str(size))):
            return super().by_size(start, end, size)
        midnights = self._calendar(self._day(start), int(match[1] or 1), match[2][0].lower())
        return self._edges(start, takewhile(lambda each: each < end, midnights), end)

    def _calendar(self, first: date, amount: int, unit: str) -> Iterator[datetime]:
        with suppress(OverflowError, ValueError):  # The calendar ends with the year 9999.
            for steps in count(amount, amount):
                if unit in "dw":
                    yield self._midnight(first + timedelta(steps * 7 if unit == "w" else steps))
                else:
                    years, month = divmod(first.month - 1 + steps, 12) if unit == "m" else (steps, 0)
                    yield self._midnight(date(first.year + years, month + 1, 1))

    def _width(self, size: Any) -> Fraction:
        with suppress(ValueError):
            # A bare number would be milliseconds, where days are more likely meant.
            if is_span(size):
                return Fraction(parse_duration(size) // _MICROSECOND)
        raise JobflowError(f'"{size}" is not a span of time.', 'Write it as "6h", "1 day" or "3 months".')

    def _can_cut_at(self, value: datetime) -> bool:
        # A column without a zone would take the second pass of a repeated hour for the first.
        return not value.astimezone(self.zone).fold


class Days(Moments):
    """For a column without times, which a count cuts at midnights."""

    def after(self, value: datetime) -> Any:
        return next(self._calendar(self._day(value), 1, "d"), None) or super().after(value)

    def by_count(self, start: datetime, end: datetime, slices: int) -> list[Any]:
        first, days = self._day(start), (self._day(end) - self._day(start)).days
        cuts = (self._midnight(first + timedelta(days * each // slices)) for each in range(1, slices))
        return self._edges(start, cuts, end)


def is_span(size: Any) -> bool:
    return isinstance(size, str) and size.strip()[-1:].isalpha()


def scale_of(value_type: Type, zone: tzinfo, *, has_times: bool = True) -> Scale:
    kinds = {"date": Moments if has_times else Days, "number": Floats}
    return kinds.get(value_type.kind, Scale)(value_type, zone)
