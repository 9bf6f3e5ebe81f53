"""A date field's text: in its own format, or in another spelling that can mean only one thing."""

import re
from datetime import datetime, tzinfo

from jobflow.ctl import CtlError
from jobflow.ctl.text.dates import date_format
from jobflow.ctl.text.display import quoted
from jobflow.ctl.text.locales import calendar_of
from jobflow.ctl.text.zones import zone_or
from jobflow.ctl.types import Field
from jobflow.errors import JobflowError
from jobflow.reading.day_order import (
    DAY_AND_MONTH,
    FORMAT_HINT,
    DayOrder,
    OrderInDoubt,
    ambiguity,
    only_order,
)

_NAME = r"[^\W\d_]{3,}"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,6})(?P<finer>\d*))?)?"
    r" ?(?P<half>[AP]M)? ?(?P<zone>Z|UTC|[+-]\d\d(?::\d\d:\d\d|:?\d\d)?)?)?"
)
_SPELLINGS = [
    re.compile(spelling + _TIME, re.IGNORECASE)
    for spelling in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        DAY_AND_MONTH,
        rf"(?:{_NAME},? )?(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<name>{_NAME})\.?,?[-/ ]?(?P<year>\d{{4}})",
        rf"(?:{_NAME},? )?(?P<name>{_NAME})\.?[-/ ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[-/ ](?P<year>\d{{4}})",
        rf"(?P<year>\d{{4}})[-/ ](?P<name>{_NAME})[-/ ](?P<day>\d\d?)",
    )
]


class DateReader:
    """Only a caller that gives an `order` gets dates such as 25/03/2024, and must handle `OrderInDoubt`."""

    def __init__(self, field: Field, zone: tzinfo, order: DayOrder | None = None) -> None:
        self.order = order
        self.zone = zone_or(field.time_zone, zone)
        self.format = date_format(field.format, field.locale, self.zone) if field.format else None
        self._locale = field.locale
        self._iso = date_format("iso-8601:dateTime", None, self.zone)
        pieces = self.format.pieces if self.format else []
        self._letters = "".join(piece.letter for piece in pieces if not piece.is_name)
        self._has_long_year = any(piece.letter == "y" and piece.width > 2 for piece in pieces)

    def __call__(self, text: str) -> datetime:
        refusal = None
        if self.format:
            try:
                return self.in_format(text)
            except JobflowError as error:
                refusal = error
        parts = next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)
        if parts and self._has_time_as_declared(parts.groupdict()):
            if (parts["finer"] or "").strip("0"):
                message = f"{quoted(text)} is finer than the microseconds that a date holds."
                raise JobflowError(message, "Read it as a string, and cut it in a mapping.")
            try:
                return self._iso.parse(self._as_iso(text, parts.groupdict()))
            except CtlError as error:
                if not self.format:
                    refusal = _impossible(text, parts["year"], error)
            except KeyError:
                pass
        raise refusal or JobflowError(f"{quoted(text)} is not a date.", FORMAT_HINT)

    def in_format(self, text: str) -> datetime:
        assert self.format
        value = self.format.parse(text)
        if self._has_long_year and value.year < 1000 and not re.search(r"0\d{3}", text):
            hint = 'Use "yy" in the field\'s "format" if the century is left out.'
            raise JobflowError(
                f"{quoted(text)} has no four-digit year, as {quoted(self.format.pattern)} has.", hint
            )
        return value

    def _has_time_as_declared(self, parts: dict[str, str]) -> bool:
        """Another spelling may neither leave out the time of day nor bring one that would be lost."""
        if not self.format:
            return True
        if set(self._letters) & set("HkKh"):
            return bool(parts["hour"])
        hour = int(parts["hour"] or 0) - (12 if (parts["half"] or "").upper() == "AM" else 0)
        return not (hour or any(int(parts[name] or 0) for name in ("minute", "second", "fraction")))

    def _as_iso(self, text: str, parts: dict[str, str]) -> str:
        month, day = self._month_and_day(text, parts)
        plain_day = f"{parts['year']}-{month:02}-{day:02}"
        if not parts["hour"]:
            return plain_day
        hour, half = int(parts["hour"]), (parts["half"] or "").upper()
        if half:
            hour = hour % 12 + 12 * (half == "PM") if 1 <= hour <= 12 else 99
        time = f"{hour:02}:{parts['minute'] or '00'}:{parts['second'] or '00'}.{parts['fraction'] or 0}"
        return f"{plain_day}T{time}{(parts['zone'] or '').upper().replace('UTC', 'Z')}"

    def _month_and_day(self, text: str, parts: dict[str, str]) -> tuple[int, int]:
        if "name" in parts:
            months = {
                name.lower().rstrip("."): number
                for locale in (None, self._locale)
                for names in calendar_of(locale).names["M"]
                for number, name in enumerate(names, 1)
            }
            return (months | {"sept": 9})[parts["name"].lower()], int(parts["day"])
        if "month" in parts:
            if parts["month"] != parts["day"] and self._letters.startswith("ydM"):
                raise KeyError(text)
            return int(parts["month"]), int(parts["day"])
        first, second = int(parts["first"]), int(parts["next"])
        # Where the format gives the order, a date that fits only the other one shows that the file differs.
        if self._letters.startswith(("dM", "Md")):
            return (second, first) if self._letters[0] == "d" else (first, second)
        shown = only_order(first, second)
        if shown or (first != second and 1 <= min(first, second) <= max(first, second) <= 12):
            if self.order is None:
                unsettled = f"{quoted(text)} needs a format that gives the order of day and month."
                raise JobflowError(unsettled if shown else ambiguity(text), FORMAT_HINT)
            if self.order == "open" or shown not in (None, self.order):
                raise OrderInDoubt
        return (second, first) if self.order == "dM" else (first, second)


def _impossible(text: str, year: str, error: CtlError) -> JobflowError:
    """For a date that is spelt well, where no format would help."""
    if year in ("0001", "9999"):
        return JobflowError(
            f"{quoted(text)} is not a date within the years 1 to 9999 in UTC.",
            'Give the field the "timeZone" UTC, or list it in "nullValues" if it means null.',
        )
    reason = error.message.rpartition(": ")[2].replace("it does not fit", "there is no such day or time")
    return JobflowError(f"{quoted(text)} is not a date: {reason}")
