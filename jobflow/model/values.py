"""Typed values as JSON and as text typed on a command line, and durations."""

import json
import math
import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from typing import Any

from jobflow import ctl
from jobflow.ctl.types import DECIMAL, Field, Type
from jobflow.errors import JobflowError

_BITS = {"integer": 32, "long": 64}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_EXAMPLES = {
    "integer": "a whole number below 2^31, such as 42",
    "long": "a whole number, such as 42",
    "number": "a number with a decimal point, such as 1.5",
    "decimal": 'digits that fit it, with a decimal point, such as "12.50"',
    "boolean": "true or false",
    "date": 'ISO 8601, such as "2024-06-01" or "2024-06-01T05:30:00Z"',
    "byte": 'hexadecimal digits, such as "0aff"',
    "string": "text in double quotes",
    "list": "a JSON array",
    "map": "a JSON object",
}
_MILLISECONDS = {"w": 604_800_000, "d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}


def to_json(value: Any) -> Any:
    if isinstance(value, datetime) and value.tzinfo:
        precision = "microseconds" if value.microsecond % 1000 else "milliseconds"
        return value.astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z")
    # As TOML gives them, with no zone.
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, dict):
        return {to_text(key): to_json(item) for key, item in value.items()}
    return value


def to_text(value: Any) -> str:
    """The form that `coerce` reads back. Null is empty."""
    plain = value if isinstance(value, str) else to_json(value)
    return plain if isinstance(plain, str) else "" if plain is None else json.dumps(plain, ensure_ascii=False)


def coerce(value: Any, target: Type, zone: tzinfo) -> Any:
    """Read a JSON value, typed-in text or a Python value as `target`, or fail rather than lose anything."""
    if value is None:
        return None
    try:
        return _convert(value, target, zone)
    except (ValueError, TypeError, ArithmeticError, KeyError, AttributeError, RecursionError):
        shown = json.dumps(to_json(value), ensure_ascii=False, default=repr)
        hint = _EXAMPLES.get(target.kind, "text, a number, a date, bytes, a list or a map")
        raise JobflowError(f"{shown[:200]} is not a valid {target}.", f"Use {hint}.") from None


def _convert(value: Any, target: Type, zone: tzinfo) -> Any:
    kind = target.kind
    if kind == "string" and isinstance(value, str):
        return value
    if kind == "boolean":
        return _BOOLEANS[str(value).strip().lower()]
    if kind == "variant":
        return _variant(value, zone)
    if isinstance(value, bool):
        raise TypeError
    if kind in _BITS:
        number = int(value)
        if not (isinstance(value, str) or number == value) or max(number, ~number) >> (_BITS[kind] - 1):
            raise ValueError
        return number
    if kind == "number":
        return float(value)
    if kind == "decimal":
        return _decimal(value, target)
    if kind == "date":
        moment = datetime.fromisoformat(value.isoformat() if isinstance(value, date) else value.strip())
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    if kind == "byte":
        return value if isinstance(value, bytes) else bytes.fromhex(value)
    items = json.loads(value) if isinstance(value, str) else value
    if target.element and target.key:
        return {coerce(k, target.key, zone): coerce(item, target.element, zone) for k, item in items.items()}
    if target.element and isinstance(items, list | tuple):
        return [coerce(item, target.element, zone) for item in items]
    raise TypeError


def _decimal(value: Any, target: Type) -> Decimal:
    exact = Decimal(str(value))
    if not exact.is_finite():
        raise ValueError
    fit = ctl.converter(DECIMAL, Field("value", target))
    try:
        fitted: Decimal = fit(exact) if fit else exact
    except JobflowError:
        raise ValueError from None
    if fitted != exact:
        raise ValueError
    return fitted


def _variant(value: Any, zone: tzinfo) -> Any:
    if value is None or isinstance(value, str | int | float | Decimal | bytes):
        return value
    if isinstance(value, date):
        return _convert(value, Type("date"), zone)
    if isinstance(value, list | tuple):
        return [_variant(item, zone) for item in value]
    return {_variant(key, zone): _variant(item, zone) for key, item in value.items()}


def parse_duration(value: Any) -> timedelta:
    """Read "2m 15s", or a bare number of milliseconds."""
    if isinstance(value, timedelta):
        return value
    text = str(value).strip().lower()
    part = r"(\d{1,15}(?:\.\d+)?)\s*(ms|[wdhms])\s*"
    if re.fullmatch(r"\d{1,15}", text):
        text += "ms"
    if not re.fullmatch(f"(?:{part})+", text):
        raise ValueError(f'"{value}" is not a duration. Use the units w, d, h, m, s and ms, as in "2m 15s"')
    total = sum(float(amount) * _MILLISECONDS[unit] for amount, unit in re.findall(part, text))
    if total > 100 * 365 * _MILLISECONDS["d"]:
        raise ValueError(f'"{value}" is longer than the limit of 100 years')
    return timedelta(milliseconds=total)


def milliseconds(duration: timedelta) -> int:
    return round(duration.total_seconds() * 1000)


def format_duration(duration: timedelta) -> str:
    """A duration for people: "12ms", "3.4s", "2m 15s"."""
    total = milliseconds(duration)
    if total < 1000:
        return f"{total}ms"
    if total < 60_000:
        return f"{round(total / 1000, 1):g}s"
    minutes, seconds = divmod(round(total / 1000), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes}m" if hours else f"{minutes}m {seconds}s"


def parse_size(value: Any) -> int:
    """Read "600MB" as bytes. A bare number is refused, since it would be taken for megabytes."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?)\s*([kmgt])(i?)b?", str(value).strip().lower())
    if not match or not float(match[1]):
        raise ValueError(f'"{value}" is not a size. Use the units kB, MB, GB and TB, as in "600MB"')
    unit: int = (1024 if match[3] else 1000) ** ("kmgt".index(match[2]) + 1)
    return math.ceil(float(match[1]) * unit)
