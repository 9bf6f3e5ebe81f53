"""The column forms of functions on dates. Polars has its own rules for time zones, so it gets only UTC."""

from datetime import UTC, datetime

import polars as pl

from jobflow.ctl.columns.series import dtype_of
from jobflow.ctl.columns.site import Site, form
from jobflow.ctl.columns.values import Value
from jobflow.ctl.environment import CtlError
from jobflow.ctl.text.date_patterns import split_pattern
from jobflow.ctl.types import DATE

_EARLIEST, _LATEST = datetime(1600, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
_MICROSECONDS = {"millisec": 10**3, "second": 10**6, "minute": 60 * 10**6, "hour": 3600 * 10**6}
_MICROSECONDS_IN_UTC = _MICROSECONDS | {"day": 86_400 * 10**6, "week": 7 * 86_400 * 10**6}
_PARTS = {
    "getYear": "year",
    "getMonth": "month",
    "getDay": "day",
    "getDayOfWeek": "weekday",
    "getHour": "hour",
    "getMinute": "minute",
    "getSecond": "second",
    "getMillisecond": "millisecond",
}
_DIRECTIVES = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}


def _is_utc(site: Site) -> bool:
    return str(site.environment.zone) in ("UTC", "Etc/UTC")


def _microseconds(date: Value) -> pl.Expr:
    return date.expr.cast(pl.Int64)


def _from_microseconds(count: pl.Expr) -> pl.Expr:
    """Null outside the usual years."""
    is_usual = count.is_between(int(_EARLIEST.timestamp()) * 10**6, int(_LATEST.timestamp()) * 10**6)
    return pl.when(is_usual).then(count).cast(pl.Int64).cast(dtype_of(DATE))


def _duration(site: Site, unit: Value) -> int | None:
    return (_MICROSECONDS_IN_UTC if _is_utc(site) else _MICROSECONDS).get(unit.constant)


@form("date2long")
def date2long(site: Site, date: Value) -> Value:
    return site.exact(_microseconds(date) // 1000, nullable=date.nullable)


@form("long2date")
def long2date(site: Site, milliseconds: Value) -> Value:
    return site.checked(
        _from_microseconds(milliseconds.expr.cast(pl.Int128) * 1000), unless_null=milliseconds
    )


@form("dateAdd")
def date_add(site: Site, date: Value, amount: Value, unit: Value) -> Value | None:
    if (duration := _duration(site, unit)) is None:
        return None
    moved = _microseconds(date).cast(pl.Int128) + amount.expr.cast(pl.Int128) * duration
    return site.checked(_from_microseconds(moved))


@form("dateDiff")
def date_diff(site: Site, later: Value, earlier: Value, unit: Value) -> Value | None:
    if (duration := _duration(site, unit)) is None:
        return None
    span = _microseconds(later) - _microseconds(earlier)
    return site.checked(span.abs() // duration * span.sign())


@form(*_PARTS, "date2num")
def part_of(site: Site, date: Value, *options: Value) -> Value | None:
    part = _PARTS.get(site.node.value.name)
    if part is None:
        part, options = options[0].constant, options[1:]
    if options or part not in _PARTS.values() or not _is_utc(site):
        return None
    return site.exact(getattr(date.expr.dt, part)().cast(pl.Int32), nullable=date.nullable)


@form("extractDate", "trunc")
def start_of_day(site: Site, date: Value) -> Value | None:
    if not _is_utc(site):
        return None
    day = _MICROSECONDS_IN_UTC["day"]
    keeps_null = date if site.node.value.name == "extractDate" else None
    return site.checked(_from_microseconds(_microseconds(date) // day * day), unless_null=keeps_null)


def _directives(site: Site, pattern: Value) -> list[str]:
    """A constant pattern as the pieces of a `strftime` format; none unless it has only plain numbers."""
    if not pattern.constant or not _is_utc(site):
        return []
    try:
        _, pieces = split_pattern(pattern.constant)
    except CtlError:
        return []
    if any(each.letter * each.width not in _DIRECTIVES for each in pieces if each.letter):
        return []
    if any(each.text.strip("-/.: T_") for each in pieces):
        return []
    return [each.text or _DIRECTIVES[each.letter * each.width] for each in pieces]


@form("date2str")
def date2str(site: Site, date: Value, pattern: Value, *place: Value) -> Value | None:
    if place or not (directives := _directives(site, pattern)):
        return None
    text = _from_microseconds(_microseconds(date)).dt.replace_time_zone(None).dt.strftime("".join(directives))
    return site.checked(text, unless_null=date)


@form("str2date")
def str2date(site: Site, text: Value, pattern: Value, *options: Value) -> Value | None:
    directives = _directives(site, pattern)
    fields, every = sorted(each for each in directives if each[0] == "%"), list(_DIRECTIVES.values())
    if options or fields not in (sorted(every[:3]), sorted(every[:5]), sorted(every)):
        return None
    # Polars is more lenient than CTL, as with spaces, signs and leap seconds.
    shapes = {"%Y": "[0-9]{4}", "%S": "[0-5][0-9]"}
    shape = "".join(
        shapes.get(each, "[0-9]{2}") if each[0] == "%" else each.replace(".", r"\.") for each in directives
    )
    plain = pl.when(text.expr.str.contains(rf"\A{shape}\z")).then(text.expr)
    parsed = site.exact(plain.str.to_datetime("".join(directives), time_unit="us", strict=False))
    return site.checked(_from_microseconds(_microseconds(parsed)), unless_null=text)
