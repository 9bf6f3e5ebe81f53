"""Turns the values of a result into fields, exactly or not at all."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from jobflow.api import JobflowError, Record, RecordField, Row, coerce, did_you_mean, to_text

from .drivers.base import Column, Rows

if TYPE_CHECKING:
    import polars as pl

_NULL = type(None)
NATIVE = {"string": str, "integer": int, "long": int, "number": float, "boolean": bool, "byte": bytes}
_BOUNDS = {"integer": 2**31, "long": 2**63}


def _loosely(name: str) -> str:
    return name.casefold().replace("_", "").replace(" ", "")


class Names:
    """Finds a column's place by its name: as it is, else in any case, else also without underscores and spaces."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._places: dict[Callable[[str], str], dict[str, list[int]]] = {}

    def find(self, name: str) -> int | None:
        forms: tuple[Callable[[str], str], ...] = (str, str.casefold, _loosely)
        for form in forms:
            if form not in self._places:
                self._places[form] = {}
                for place, each in enumerate(self._names):
                    self._places[form].setdefault(form(each), []).append(place)
            found = self._places[form].get(form(name), ())
            if len(found) > 1:
                hint = "Give each its own name with AS."
                raise JobflowError(f'More than one column is called "{name}".', hint)
            if found:
                return found[0]
        return None


def zone_of(field: RecordField, column: Column, project_zone: tzinfo) -> tzinfo:
    return column.zone or (ZoneInfo(field.time_zone) if field.time_zone else project_zone)


def _place_of(field: RecordField, names: Names) -> int | None:
    places = (names.find(name) for name in (field.name, field.label, *field.aliases) if name)
    return next((place for place in places if place is not None), None)


def _match(record: Record, names: list[str]) -> list[int | None]:
    index = Names(names)
    places = [_place_of(field, index) for field in record]
    if len(names) == len(record) and all(place is None for place in places):
        return list(range(len(names)))
    for field, place in zip(record, places, strict=True):
        if place is None and field.default is None:
            raise JobflowError(
                f'The result has no column for the field "{field.name}". Its columns are: {", ".join(names)}.',
                did_you_mean(field.name, names) or "Name one with AS, or give the field a default.",
            )
    return places


class Reading:
    """Converts the rows of one result to a record."""

    def __init__(
        self, record: Record, columns: list[Column], zone: tzinfo, by_position: bool = False
    ) -> None:
        self._record, self._columns, self._zone = record, columns, zone
        if by_position and len(columns) < len(record):
            raise JobflowError(f"The result has {len(columns)} columns, for {len(record)} fields.")
        names = [column.name for column in columns]
        self._places = list[int | None](range(len(record))) if by_position else _match(record, names)
        self._count = 0

    def rows(self, rows: Rows) -> list[Row]:
        names = list(self._record.fields)
        columns = self._convert(rows, self._values)
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    def frame(self, rows: Rows) -> "pl.DataFrame":
        import polars as pl

        from . import columnar

        def convert(field: RecordField, column: Column, values: Sequence[Any]) -> pl.Series:
            series = columnar.read(field, column, zone_of(field, column, self._zone), values)
            return (
                columnar.series_of(field, self._values(field, column, values)) if series is None else series
            )

        return pl.DataFrame(self._convert(rows, convert))

    def _convert(self, rows: Rows, convert: Callable[[RecordField, Column, Sequence[Any]], Any]) -> list[Any]:
        converted = [
            convert(field, Column(field.name), [field.default] * len(rows))
            if place is None
            else convert(field, self._columns[place], list(map(itemgetter(place), rows)))
            for field, place in zip(self._record, self._places, strict=True)
        ]
        self._count += len(rows)
        return converted

    def _values(self, field: RecordField, column: Column, values: Sequence[Any]) -> Sequence[Any]:
        if column.kind == "bits" and field.type.kind != "byte":
            values = [None if value is None else int.from_bytes(value) for value in values]
        if not column.parse and _fits_as_it_is(field, values):
            return values
        convert = partial(_convert, field, column.parse, zone_of(field, column, self._zone))
        converted: list[Any] = []
        try:
            converted.extend(map(convert, values))
        except JobflowError as error:
            place = f'Row {self._count + len(converted) + 1}, column "{column.name}"'
            raise JobflowError(f"{place}: {error.message}", error.hint) from None
        return converted


def _fits_as_it_is(field: RecordField, values: Sequence[Any]) -> bool:
    types = set(map(type, values))
    if not types - ({_NULL} if field.nullable else set()) <= {NATIVE.get(field.type.kind)}:
        return False
    if bound := _BOUNDS.get(field.type.kind):
        numbers = list(filter(None, values))
        return not numbers or (-bound <= min(numbers) and max(numbers) < bound)
    return True


def _convert(field: RecordField, parse: Callable[[str], Any] | None, zone: tzinfo, value: Any) -> Any:
    if value is None:
        if not field.nullable and field.default is None:
            raise JobflowError(f'It is null, but the field "{field.name}" is not nullable.')
        return None if field.nullable else field.default
    if parse:
        # Such as "infinity", which stays text.
        with suppress(ValueError):
            value = parse(value)
    kind = field.type.kind
    if kind == "string":
        return _text(value)
    if kind == "variant":
        value = _plain(value)
    elif kind == "date":
        _refuse_skipped_time(value, zone)
    elif kind == "byte" and isinstance(value, str):
        return value.encode()
    elif kind != "byte" and isinstance(value, bytes):
        raise JobflowError(
            f"Bytes are not a valid {field.type}.", "Use a byte field, or convert them in the query."
        )
    elif kind == "number" and isinstance(value, int | Decimal) and not is_exact_as_float(value):
        raise JobflowError(
            f"{value} has more digits than a number holds.", "Use a decimal field, or round it."
        )
    elif kind == "decimal" and isinstance(value, float):
        try:
            return coerce(value, field.type, zone)
        except JobflowError:
            # As in CTL. It drops the binary noise from sums.
            value = Decimal(f"{value:.15g}")
    elif isinstance(value, bool) and kind in _BOUNDS:
        return int(value)
    return coerce(value, field.type, zone)


def is_exact_as_float(value: int | Decimal) -> bool:
    return Decimal(repr(float(value))) == value or value != value


def _refuse_skipped_time(value: Any, zone: tzinfo) -> None:
    if isinstance(value, str) and len(value) > len("2024-06-01"):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            return
    is_naive = isinstance(value, datetime) and not value.tzinfo
    if is_naive and zone.utcoffset(value) < zone.utcoffset(value.replace(fold=1)):  # type: ignore[operator]
        hint = 'If the column holds UTC, give the field "timeZone": "UTC".'
        raise JobflowError(f"The clocks skipped {value} in the time zone {zone}.", hint)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    is_known = value is None or isinstance(value, str | int | float | Decimal | bytes | date | dict)
    return value if is_known else _text(value)


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise JobflowError(
                f"The bytes {value[:40].hex()} are not UTF-8 text.", "Use a byte field."
            ) from None
    if isinstance(value, timedelta):
        hours, rest = divmod(abs(value), timedelta(hours=1))
        clock = (datetime.combine(date.min, time(), UTC) + rest).time().isoformat()
        return f"{'-' if value.days < 0 else ''}{hours:02}{clock[2:]}"
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_text)
    return to_text(value) if isinstance(value, bool | Decimal) else str(value)
