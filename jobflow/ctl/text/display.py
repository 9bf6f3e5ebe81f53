"""The text that Java gives for a value: what `+`, `toString` and `join` produce."""

from datetime import datetime, tzinfo
from decimal import Decimal

_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def display(value: object, zone: tzinfo) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        return display_number(value)
    if isinstance(value, Decimal):
        return str(value if value else value.copy_abs())
    if isinstance(value, datetime):
        local = value.astimezone(zone)
        weekday, month, _, clock, year = local.ctime().split()
        return f"{weekday} {month} {local.day:02} {clock} {local.tzname()} {int(year)}"
    if isinstance(value, list):
        return "[" + ", ".join([display(item, zone) for item in value]) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(display_entries(value, zone)) + "}"
    return value.hex() if isinstance(value, bytes) else str(value)


def display_entries(entries: dict[object, object], zone: tzinfo) -> list[str]:
    return [f"{display(key, zone)}={display(item, zone)}" for key, item in entries.items()]


def display_number(value: float) -> str:
    text = repr(value)
    if 1e-3 <= abs(value) < 1e7 or value == 0:
        return text
    if text in _NOT_FINITE:
        return _NOT_FINITE[text]
    shortest = Decimal(text)
    digits = "".join(map(str, shortest.as_tuple().digits)).rstrip("0")
    return f"{'-' if value < 0 else ''}{digits[0]}.{digits[1:] or '0'}E{shortest.adjusted()}"


def quoted(text: str | None) -> str:
    """A value as an error message shows it: in quotes, and cut short if it is long."""
    if text is None:
        return "null"
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}..."'
