"""Dates"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from jobflow.ctl.environment import CtlError, Environment
from jobflow.ctl.functions.guards import guarded
from jobflow.ctl.functions.table import function
from jobflow.ctl.text.dates import DateFormat, date_format
from jobflow.ctl.text.zones import to_instant, zone_or

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_MILLISECOND = timedelta(milliseconds=1)
_MONTHS = {"year": 12, "month": 1}
_DAYS = {"week": timedelta(7), "day": timedelta(1)}
_DURATIONS = {
    "hour": timedelta(hours=1),
    "minute": timedelta(minutes=1),
    "second": timedelta(seconds=1),
    "millisec": _MILLISECOND,
}


def format_for(
    environment: Environment, pattern: str, locale: str | None = None, zone: str | None = None
) -> DateFormat:
    return date_format(pattern, locale, zone_or(zone, environment.zone))


@function("date today()", environment=True, effect="clock")
def today(environment: Environment) -> datetime:
    """The current date and time, to the millisecond."""
    return long2date(current_time_millis(environment))


@function("long currentTimeMillis()", environment=True, effect="clock")
def current_time_millis(environment: Environment) -> int:
    """The current time in milliseconds since 1970."""
    return date2long(environment.now())


@function("date zeroDate()")
def zero_date() -> datetime:
    """1970-01-01 00:00 UTC."""
    return EPOCH


@guarded("long date2long(date value)", null=None)
def date2long(value: datetime) -> int:
    """The milliseconds since 1970."""
    return (value - EPOCH) // _MILLISECOND


@guarded("date long2date(long milliseconds)", null=None)
def long2date(milliseconds: int) -> datetime:
    """The date that many milliseconds after the start of 1970."""
    return EPOCH + _MILLISECOND * milliseconds


@guarded(
    "string date2str(date value, string pattern, string locale?, string zone?)", null=None, environment=True
)
def date2str(environment: Environment, value: datetime, pattern: str, *place: str | None) -> str:
    """A date as text, by a date pattern."""
    return format_for(environment, pattern, *place).format(value)


def _parsing(start: str) -> list[str]:
    return [
        f"{start}(string text, string pattern, boolean strict)",
        f"{start}(string text, string pattern, string locale, boolean strict)",
        f"{start}(string text, string pattern, string locale?, string zone?, boolean strict?)",
    ]


def _parser(environment: Environment, pattern: str, options: tuple[Any, ...]) -> tuple[DateFormat, bool]:
    if options and isinstance(options[-1], bool):
        return format_for(environment, pattern, *options[:-1]), options[-1]
    return format_for(environment, pattern, *options), False


@guarded(*_parsing("date str2date"), null=None, environment=True)
def str2date(environment: Environment, text: str, pattern: str, *options: Any) -> datetime:
    """Read a date by a date pattern; `strict` demands that formatting gives the text back."""
    form, strict = _parser(environment, pattern, options)
    return form.parse(text, strict, environment.now)


@guarded(*_parsing("boolean isDate"), null=False, environment=True)
def is_date(environment: Environment, text: str, pattern: str, *options: Any) -> bool:
    """Whether `str2date` can read the text."""
    form, strict = _parser(environment, pattern, options)
    try:
        form.parse(text, strict, environment.now)
    except CtlError:
        return False
    return True


_DAY = "integer year, integer month, integer day"
_TIME = "integer hour, integer minute, integer second"


@guarded(
    f"date createDate({_DAY}, string zone?)",
    f"date createDate({_DAY}, {_TIME}, string zone?)",
    f"date createDate({_DAY}, {_TIME}, integer millisecond, string zone?)",
    environment=True,
)
def create_date(environment: Environment, year: int, month: int, day: int, *rest: Any) -> datetime:
    """A date from its parts, months from 1; a part that is too large rolls over."""
    time, zone = (rest, None) if not rest or isinstance(rest[-1], int) else (rest[:-1], rest[-1])
    if None in time:
        raise ValueError("a part of the time is null")
    local = _first_of_month(year, month) + timedelta(day - 1)
    for amount, duration in zip(time, _DURATIONS.values(), strict=False):
        local += amount * duration
    return to_instant(local, zone_or(zone, environment.zone))


def _first_of_month(year: int, month: int) -> datetime:
    return datetime(year + (month - 1) // 12, (month - 1) % 12 + 1, 1)


def _add_months(local: datetime, months: int) -> datetime:
    first = _first_of_month(local.year, local.month + months)
    length = 31 if first.month == 12 else (first.replace(month=first.month + 1) - first).days
    return local.replace(first.year, first.month, min(local.day, length))


@guarded("date dateAdd(date value, long amount, unit step)", environment=True)
def date_add(environment: Environment, value: datetime, amount: int, unit: str) -> datetime:
    """A later or earlier date; days and longer units keep the time of day, and months stop at their end."""
    if unit in _DURATIONS or not amount:
        return value + amount * _DURATIONS.get(unit, _MILLISECOND)
    local = value.astimezone(environment.zone)
    moved = local + amount * _DAYS[unit] if unit in _DAYS else _add_months(local, amount * _MONTHS[unit])
    return moved.astimezone(UTC)


@guarded("long dateDiff(date later, date earlier, unit step)", environment=True)
def date_diff(environment: Environment, later: datetime, earlier: datetime, unit: str) -> int:
    """The whole units between two dates; negative if `later` is the earlier one."""
    if later < earlier:
        return -date_diff(environment, earlier, later, unit)
    if unit in _DURATIONS:
        return (later - earlier) // _DURATIONS[unit]
    end, start = later.astimezone(environment.zone), earlier.astimezone(environment.zone)
    if unit in _DAYS:
        return max((end - start) // _DAYS[unit], 0)
    months = (end.year - start.year) * 12 + end.month - start.month
    return max(months - (_add_months(start, months) > end), 0) // _MONTHS[unit]


@guarded("unit str2timeUnit(string name)", null=None)
def str2time_unit(name: str) -> str:
    """The unit of that name, in any letter case."""
    units = [*_MONTHS, *_DAYS, *_DURATIONS]
    if name.lower() not in units:
        raise ValueError(f"the units are {', '.join(units)}")
    return name.lower()


@guarded("integer date2num(date value, unit part, string locale?)", null=None, environment=True)
def date2num(environment: Environment, value: datetime, unit: str, locale: str | None = None) -> int:
    """One part of a date; months count from 1, and weeks as the locale counts them."""
    if unit == "week":
        return int(format_for(environment, "w", locale).format(value))
    local = value.astimezone(environment.zone)
    return local.microsecond // 1000 if unit == "millisec" else int(getattr(local, unit))


def _enter_getter(name: str, summary: str, part: Callable[[datetime], int]) -> None:
    def get(environment: Environment, value: datetime, zone: str | None = None) -> int:
        return part(value.astimezone(zone_or(zone, environment.zone)))

    get.__doc__ = summary
    guarded(f"integer {name}(date value, string zone?)", null=None, environment=True)(get)


_enter_getter("getYear", "The year.", lambda local: local.year)
_enter_getter("getMonth", "The month, from 1.", lambda local: local.month)
_enter_getter("getDay", "The day of the month.", lambda local: local.day)
_enter_getter("getDayOfWeek", "The day of the week; Monday is 1.", datetime.isoweekday)
_enter_getter("getHour", "The hour, from 0 to 23.", lambda local: local.hour)
_enter_getter("getMinute", "The minute.", lambda local: local.minute)
_enter_getter("getSecond", "The second.", lambda local: local.second)
_enter_getter("getMillisecond", "The millisecond.", lambda local: local.microsecond // 1000)


def _with_parts(value: datetime, zone: tzinfo, **parts: Any) -> datetime:
    return value.astimezone(zone).replace(fold=0, **parts).astimezone(UTC)


@guarded("date extractDate(date value)", null=None, environment=True)
def extract_date(environment: Environment, value: datetime) -> datetime:
    """The start of the same day."""
    return _with_parts(value, environment.zone, hour=0, minute=0, second=0, microsecond=0)


@guarded("date extractTime(date value)", null=None, environment=True)
def extract_time(environment: Environment, value: datetime) -> datetime:
    """The same time of day on 1970-01-01."""
    return _with_parts(value, environment.zone, year=1970, month=1, day=1)


@guarded("date trunc(date value)", environment=True)
def trunc(environment: Environment, value: datetime) -> datetime:
    """As `extractDate`, but fails for null."""
    return extract_date(environment, value)


@guarded("date truncDate(date value)", environment=True)
def trunc_date(environment: Environment, value: datetime) -> datetime:
    """As `extractTime`, but fails for null."""
    return extract_time(environment, value)
