"""Prepares values for a table's columns, and refuses those that the database would change silently."""

import math
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, time
from decimal import Decimal, InvalidOperation
from typing import Any

from jobflow.api import JobflowError, RecordField

from .drivers.base import Column, Driver
from .reading import is_exact_as_float, zone_of

_FULL_SCALE = 6


class Target:
    """A field and the column that it goes to."""

    def __init__(self, field: RecordField, column: Column, driver: Driver, is_required: bool) -> None:
        self.field, self.column, self.driver, self.is_required = field, column, driver, is_required
        self.zone = zone_of(field, column, driver.zone)
        self._by_type: dict[type, Callable[[Any], Any]] = {
            bool: int if column.kind == "exact" else driver.adapt,
            bytes: bytes,
            int: int,
            float: self._float,
            Decimal: self._decimal,
            datetime: self._moment,
            str: self._text,
            type(None): self._null,
        }

    @property
    def is_plain(self) -> bool:
        """Whether any value of the field, other than null, suits the column as it is."""
        field_type, column = self.field.type, self.column
        match field_type.kind:
            case "string":
                return column.kind not in ("exact", "date", "timestamp", "instant") or self._keeps_text
            case "boolean":
                return column.kind != "exact" and self.driver.adapt(True) is True
            case "decimal" if column.kind == "exact" and field_type.scale is not None:
                is_whole = column.scale == field_type.scale == 0
                return (
                    is_whole
                    or column.scale is None
                    or (column.scale > 0 and column.scale >= field_type.scale)
                )
            case "date":
                return column.kind == "instant" and column.scale in (None, _FULL_SCALE)
        return field_type.kind in ("integer", "long", "byte")

    @property
    def _keeps_text(self) -> bool:
        return self.driver.dialect == "sqlite"

    def prepare(self, value: Any) -> Any:
        if isinstance(value, list) and self.column.kind == "array":
            return value
        return self._by_type.get(type(value), self.driver.adapt)(value)

    def _null(self, value: None) -> None:
        if self.is_required:
            raise JobflowError("A key must not be null.")

    def _float(self, value: float) -> Any:
        if not math.isfinite(value):
            if not self.driver.holds(value):
                raise JobflowError(f"This database cannot hold the number {value}.")
        elif self.column.kind == "exact" and self.column.scale is not None:
            exact = Decimal(repr(value))
            return self._decimal(exact if self._has_room(exact) else Decimal(f"{value:.15g}"))
        return value

    def _has_room(self, value: Decimal) -> bool:
        scale = self.column.scale
        return scale is None or not 10 ** max(scale, 0) % value.as_integer_ratio()[1]

    def _decimal(self, value: Decimal) -> Any:
        column = self.column
        if column.kind == "exact":
            if not self._has_room(value):
                hint = "Round it first, or change the column."
                raise JobflowError(f"{value} has more than the column's {column.scale} decimal places.", hint)
            return int(value) if column.scale == 0 else value
        if column.kind == "text":
            return format(value, "f")
        adapted = self.driver.adapt(value)
        if column.kind == "affinity" and isinstance(adapted, str) and not is_exact_as_float(value):
            message = f"{value} has more digits than a numeric column of SQLite holds."
            raise JobflowError(message, "Declare the column as TEXT.")
        return adapted

    def _moment(self, value: datetime) -> Any:
        column, local = self.column, value.astimezone(self.zone)
        if column.kind == "date":
            if value != datetime.combine(local, time(), self.zone).astimezone(UTC):
                hint = "Cut it off with trunc(), or change the column."
                raise JobflowError(f"{local} has a time of day, but the column holds only dates.", hint)
            return local.date().isoformat() if self._keeps_text else local.date()
        self._require_room_for_fraction(local)
        if column.kind == "instant":
            return value
        if column.kind != "timestamp":
            return (local if local.fold else local.replace(tzinfo=None)).isoformat(" ")
        if local.fold:
            raise JobflowError(
                f"{local} is in the hour that {self.zone} repeats, and would be read back an hour early.",
                'Use a column with a time zone, or give the field "timeZone": "UTC".',
            )
        return local.replace(tzinfo=None)

    def _require_room_for_fraction(self, value: datetime) -> None:
        kind, scale = self.column.kind, self.column.scale
        if (
            kind in ("timestamp", "instant")
            and scale is not None
            and value.microsecond % 10 ** max(6 - scale, 0)
        ):
            message = f"{value} has more than the column's {scale} decimal places of a second."
            raise JobflowError(message, "Cut them off first, or change the column.")

    def _text(self, value: str) -> Any:
        """Text that the database will parse. What is not recognised here is for it to judge."""
        kind = "other" if self._keeps_text else self.column.kind
        if kind == "exact":
            with suppress(InvalidOperation):
                if (number := Decimal(value)).is_finite() and abs(number.adjusted()) < 1000:
                    self._decimal(number)
        elif kind in ("date", "timestamp", "instant"):
            with suppress(ValueError):
                moment = datetime.fromisoformat(value.strip())
                if moment.tzinfo or kind != "timestamp" or self.column.zone:
                    zone = zone_of(self.field, Column(""), self.driver.zone)
                    return self._moment(moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC))
                self._require_room_for_fraction(moment)
                return moment
        return value
