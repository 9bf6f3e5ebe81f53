"""Dates to and from text, by SimpleDateFormat, `joda:` and `iso-8601:` patterns."""

import re
from bisect import bisect_left
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cached_property, lru_cache

from jobflow.ctl.environment import CtlError
from jobflow.ctl.text.date_patterns import Piece, split_pattern
from jobflow.ctl.text.display import quoted
from jobflow.ctl.text.locales import DEFAULT_LOCALE, Calendar, calendar_of, find_locale
from jobflow.ctl.text.zones import to_instant, written_zone

Clock = Callable[[], datetime]

_FIELDS: dict[str, Callable[[datetime, Calendar], int]] = {
    "G": lambda local, _: 1,
    "y": lambda local, _: local.year,
    "Y": lambda local, calendar: calendar.week_anchor(local).year,
    "M": lambda local, _: local.month,
    "L": lambda local, _: local.month,
    "w": lambda local, calendar: calendar.week_of_year(local),
    "W": lambda local, calendar: calendar.week_of_month(local),
    "D": lambda local, _: local.timetuple().tm_yday,
    "d": lambda local, _: local.day,
    "F": lambda local, _: (local.day + 6) // 7,
    "E": lambda local, _: local.isoweekday(),
    "u": lambda local, _: local.isoweekday(),
    "a": lambda local, _: local.hour // 12,
    "H": lambda local, _: local.hour,
    "k": lambda local, _: local.hour or 24,
    "K": lambda local, _: local.hour % 12,
    "h": lambda local, _: local.hour % 12 or 12,
    "m": lambda local, _: local.minute,
    "s": lambda local, _: local.second,
    "S": lambda local, _: local.microsecond // 1000,
}
# The value of a field's first name.
_FIRST = {"M": 1, "L": 1, "E": 1, "a": 0, "G": 0}
_OFFSET = r"[+-]\d\d(?::?\d\d)?"
_ZONE_NAME = rf"(?:GMT|UTC)[+-]\d\d?(?::?\d\d)?|{_OFFSET}|[a-z]+(?:/[\w+-]+)*"


def _system_clock() -> datetime:
    return datetime.now(UTC)


def _end_of_gap(skipped: datetime, zone: tzinfo) -> datetime:
    """The moment at which the clocks jump over a time."""
    before, after = (int(skipped.replace(tzinfo=zone, fold=fold).timestamp()) for fold in (1, 0))
    seconds = range(before, after + 1)
    at = bisect_left(
        seconds, skipped, key=lambda each: datetime.fromtimestamp(each, zone).replace(tzinfo=None)
    )
    return datetime.fromtimestamp(seconds[at], UTC)


class DateFormat:
    """Get one from `date_format`. `dialect` and `pieces` describe the pattern."""

    def __init__(self, pattern: str, locale: str | None = None, zone: tzinfo = UTC) -> None:
        self.pattern = pattern
        self.locale = locale
        self.zone = zone
        self.dialect, self.pieces = split_pattern(pattern)
        self.calendar = calendar_of(locale)
        if self.dialect == "joda":
            self.calendar = self.calendar._replace(first_weekday=0, days_in_first_week=4)
        self._writers = [self._writer(piece) for piece in self.pieces]
        self._fields = [piece for piece in self.pieces if piece.letter]
        letters = {piece.letter for piece in self._fields}
        # Checked against the date once it is read. Without a week, Y is read as the y that was meant.
        self._derived = letters & set("GWDFEuakKh" + ("wY" if "w" in letters else ""))

    def format(self, value: datetime) -> str:
        try:
            local = value.astimezone(self.zone)
            return "".join([write(local) for write in self._writers])
        except OverflowError:
            raise CtlError(f"{value.date()} is too near the end of the calendar to be written.") from None

    def parse(self, text: str, strict: bool = False, clock: Clock = _system_clock) -> datetime:
        """With `strict`, formatting must give `text` back. `clock` decides the century of a short year."""
        try:
            value = self._parse_iso(text.strip()) if self.dialect == "iso-8601" else self._parse(text, clock)
            if strict and self.format(value) != text:
                raise ValueError(f"in strict form it is {quoted(self.format(value))}")
        except (ValueError, OverflowError) as error:
            raise CtlError(
                f"{quoted(text)} is not a date of the form {quoted(self.pattern)}: {error}."
            ) from None
        return value

    def _writer(self, piece: Piece) -> Callable[[datetime], str]:
        letter, width, text = piece
        if not letter:
            return lambda _: text
        if piece.is_zone:
            return lambda local: self._write_zone(local, letter, width)
        if letter == "f":
            return lambda local: f"{local.microsecond:06}"[:width].ljust(width, "0")
        field, calendar = _FIELDS[letter], self.calendar
        if piece.is_name:
            names, first = calendar.names[letter][width > 3], _FIRST[letter]
            return lambda local: names[field(local, calendar) - first]
        if letter in "yY" and width == 2:
            return lambda local: f"{field(local, calendar) % 100:02}"
        return lambda local: str(field(local, calendar)).zfill(width)

    def _write_zone(self, local: datetime, letter: str, width: int) -> str:
        if letter == "V":
            return str(self.zone).removeprefix("GMT") or "GMT"
        if letter == "z" and width > 3:
            from babel.dates import get_timezone_name

            return get_timezone_name(local, locale=find_locale(self.locale or DEFAULT_LOCALE))
        offset = local.strftime("%z")[:5]
        with_colon = f"{offset[:3]}:{offset[3:]}"
        if letter == "z":
            name = local.tzname() or ""
            return name if name[:1].isalpha() else f"GMT{with_colon}"
        if letter == "X":
            return "Z" if offset == "+0000" else (offset[:3], offset, with_colon)[width - 1]
        return offset if letter == "Z" else with_colon

    @cached_property
    def _values_by_name(self) -> dict[str, dict[str, int]]:
        return {
            letter: {name.lower(): at for names in widths for at, name in enumerate(names, _FIRST[letter])}
            for letter, widths in self.calendar.names.items()
        }

    @cached_property
    def _reader(self) -> re.Pattern[str]:
        following = [*self.pieces[1:], Piece("")]
        parts = [self._expression(*pair) for pair in zip(self.pieces, following, strict=False)]
        return re.compile("".join(parts) + r"\s*")

    def _expression(self, piece: Piece, following: Piece) -> str:
        if not piece.letter:
            return re.escape(piece.text)
        if piece.is_name:
            names = sorted(self._values_by_name[piece.letter], key=len, reverse=True)
            body = "|".join(map(re.escape, names))
        elif piece.is_zone:
            body = f"Z|{_OFFSET}" if piece.letter in "Xx" else _ZONE_NAME
        else:
            body = rf"\d{{{piece.width}}}" if following.is_number else r"\d{1,18}+"
        return rf"[ \t]*+((?i:{body}))"

    def _parse(self, text: str, clock: Clock) -> datetime:
        match = self._reader.fullmatch(text)
        if match is None:
            start = self._reader.match(text)
            raise ValueError(f"{quoted(text[start.end() :])} is left over" if start else "it does not fit")
        values: dict[str, int] = {}
        zone_text = None
        for piece, found in zip(self._fields, match.groups(), strict=True):
            if piece.is_zone:
                zone_text = found
            else:
                values[piece.letter] = self._value(piece, found, clock)
        local = self._local_time(values)
        zone = self.zone if zone_text is None else written_zone(zone_text, local, self.zone)
        return self._instant(local, zone, is_day=values.keys().isdisjoint("aHkKhmsSf"))

    def _value(self, piece: Piece, found: str, clock: Clock) -> int:
        letter = piece.letter
        if piece.is_name:
            if found.lower() not in self._values_by_name[letter]:
                raise ValueError(f"{quoted(found)} is no known name")
            return self._values_by_name[letter][found.lower()]
        if letter == "f":
            return int(found[:6].ljust(6, "0"))
        if letter in "yY" and piece.width <= 2 and len(found) == 2:
            earliest = clock().year - 80
            return earliest + (int(found) - earliest) % 100
        if letter == "S" and int(found) > 999:
            raise ValueError('S counts milliseconds; for a longer fraction start the pattern with "joda:"')
        return int(found)

    def _local_time(self, values: dict[str, int]) -> datetime:
        get = values.get
        day = self._day(values)
        hour = get("H", get("k", get("K", get("h", 0) % 12) + 12 * get("a", 0)) % 24)
        microsecond = get("f", get("S", 0) * 1000)
        local = datetime(day.year, day.month, day.day, hour, get("m", 0), get("s", 0), microsecond)
        for letter in self._derived:
            if _FIELDS[letter](local, self.calendar) != values[letter]:
                raise ValueError(f"the part for {letter} is out of range or contradicts the rest")
        return local

    def _day(self, values: dict[str, int]) -> date:
        get, calendar = values.get, self.calendar
        year, month = get("y", get("Y", 1970)), get("M", get("L", 1))
        if "d" in values or not self._derived.intersection("DwWFEu"):
            return date(year, month, get("d", 1))
        if "D" in values:
            return date(year, 1, 1) + timedelta(values["D"] - 1)
        weekday = get("E", get("u", calendar.first_weekday + 1)) - 1
        if "w" in values or "W" in values:
            in_first_week = date(year, 1 if "w" in values else month, calendar.days_in_first_week)
            start = in_first_week - timedelta((in_first_week.weekday() - calendar.first_weekday) % 7)
            weeks = get("w", get("W", 1))
        else:
            start, weeks = date(year, month, 1), get("F", 1)
        return start + timedelta((weekday - start.weekday()) % 7, weeks=weeks - 1)

    def _parse_iso(self, text: str) -> datetime:
        is_time = self.pieces[0].letter == "H"
        try:
            value = datetime.fromisoformat(f"1970-01-01T{text.removeprefix('T')}" if is_time else text)
        except ValueError:
            raise ValueError("it does not fit") from None
        if value.tzinfo:
            return value.astimezone(UTC)
        return self._instant(value, self.zone, is_day=not is_time and len(text) <= len("2024-01-31"))

    def _instant(self, local: datetime, zone: tzinfo, is_day: bool) -> datetime:
        if zone is UTC:
            return local.replace(tzinfo=UTC)
        value = to_instant(local, zone)
        if value.astimezone(zone).replace(tzinfo=None) != local:
            if is_day and value.astimezone(zone).date() == local.date():
                return _end_of_gap(local, zone)
            raise ValueError(f"the clocks of {zone} skip that {'day' if is_day else 'time'}")
        return value if self.dialect == "java" else local.replace(tzinfo=zone).astimezone(UTC)


@lru_cache(maxsize=256)
def date_format(pattern: str, locale: str | None = None, zone: tzinfo = UTC) -> DateFormat:
    return DateFormat(pattern, locale, zone)
