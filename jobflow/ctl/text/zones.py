"""Time zones by the names that Java programs use."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from jobflow.ctl.environment import CtlError
from jobflow.ctl.text.display import quoted

_JAVA_ALIASES = {
    "PST": "America/Los_Angeles",
    "CST": "America/Chicago",
    "JST": "Asia/Tokyo",
    "IST": "Asia/Kolkata",
    "ECT": "Europe/Paris",
    "AET": "Australia/Sydney",
}
_ABBREVIATIONS_BY_HOURS = {
    -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "CST MDT", -5: "EST CDT", -4: "EDT",
    0: "Z UTC GMT WET", 1: "CET BST WEST", 2: "EET CEST", 3: "EEST MSK", 9: "JST KST", 10: "AEST",
    11: "AEDT", 12: "NZST", 13: "NZDT",
}  # fmt: skip


@lru_cache(maxsize=256)
def find_zone(name: str) -> tzinfo:
    """Read "Europe/Prague", "UTC", "GMT+2" or "+05:30". Java takes an unknown name for GMT; this fails."""
    if name in ("UTC", "Z"):
        return UTC
    if match := re.fullmatch(r"(?:GMT|UTC)?([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?", name):
        sign, hours, minutes = match[1], int(match[2]), int(match[3] or 0)
        offset = timedelta(hours=hours, minutes=minutes)
        return timezone(-offset if sign == "-" else offset, f"GMT{sign}{hours:02}:{minutes:02}")
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(_JAVA_ALIASES.get(name, name))
    except (KeyError, ValueError, OSError):
        raise CtlError(
            f"There is no time zone {quoted(name)}.", 'Use a name such as "Europe/Prague", "UTC" or "GMT+2".'
        ) from None


def zone_or(name: str | None, default: tzinfo) -> tzinfo:
    return find_zone(name) if name else default


def written_zone(text: str, local: datetime, expected: tzinfo) -> tzinfo:
    """The zone written beside a time. Abbreviations clash, so those of the expected zone come first."""
    for fold in (0, 1):
        candidate = local.replace(tzinfo=expected, fold=fold)
        if candidate.tzname() == text.upper():
            return timezone(candidate.utcoffset() or timedelta())
    for hours, names in _ABBREVIATIONS_BY_HOURS.items():
        if text.upper() in names.split():
            return timezone(timedelta(hours=hours))
    return find_zone(text)


def to_instant(local: datetime, zone: tzinfo) -> datetime:
    """As Java's calendar: a repeated time is the later one, and a skipped time moves forward."""
    first = local.replace(tzinfo=zone, fold=0).astimezone(UTC)
    return first if zone is UTC else max(first, local.replace(tzinfo=zone, fold=1).astimezone(UTC))
