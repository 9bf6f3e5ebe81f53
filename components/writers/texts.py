"""The text of a field's values in files. `columns` gives the same text for frames."""

import re
from collections.abc import Callable
from datetime import datetime, tzinfo
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from jobflow.api import Batch, CtlError, RecordField, to_text
from jobflow.ctl.text.dates import date_format
from jobflow.ctl.text.display import display_number
from jobflow.ctl.text.locales import symbols_of
from jobflow.ctl.text.numbers import number_format
from jobflow.ctl.text.zones import zone_or
from jobflow.ctl.types import NUMERIC_KINDS

from .errors import BadSetting

if TYPE_CHECKING:
    import polars as pl


# Stands where a number's format would.
JAVA_STYLE = "\0java"


def in_java_style(field: RecordField) -> RecordField:
    is_plain = field.type.kind == "number" and not (field.format or field.locale)
    return field._replace(format=JAVA_STYLE) if is_plain else field


def heading(field: RecordField) -> str:
    return field.label or field.name


def leaf_of(field: RecordField) -> RecordField:
    """The field as if it were one of the items in its lists and maps."""
    leaf = field.type
    while leaf.element:
        leaf = leaf.element
    return field._replace(type=leaf)


def values_of(batch: Batch, field: RecordField) -> list[Any]:
    name = field.name
    if not batch.is_columnar:
        return [row[name] for row in batch.rows()]
    from jobflow.frames import to_values

    return to_values(batch.frame()[name], field.type)


class FieldText:
    def __init__(self, field: RecordField, zone: tzinfo) -> None:
        self.field = field
        self.name, self.kind = field.name, field.type.kind
        self.zone = zone_or(field.time_zone, zone)
        # Whether it is a number or a boolean in the form that needs no quotes anywhere.
        self.is_plain = self.kind in (*NUMERIC_KINDS, "boolean") and not (field.format or field.locale)
        try:
            self.of = self._writer()
        except CtlError as error:
            raise BadSetting(None, f'Field "{field.name}": {error.message}', error.hint) from None

    def _writer(self) -> Callable[[Any], str]:
        field, kind = self.field, self.kind
        if kind == "date":
            return date_format(field.format, field.locale, self.zone).format if field.format else self._iso
        if kind == "boolean":
            return dict(zip((True, False), _boolean_words(field.format), strict=True)).__getitem__
        if kind not in NUMERIC_KINDS:
            return str if kind == "string" else to_text
        if field.format == JAVA_STYLE:
            return lambda value: display_number(float(value))
        if field.format:
            return number_format(field.format, field.locale).format
        scale = "" if field.type.scale is None else f".{field.type.scale}"
        writers: dict[str, Callable[[Any], str]] = {
            "number": double_text,
            "decimal": f"{{:z{scale}f}}".format,
        }
        plain = writers.get(kind, str)
        point = symbols_of(field.locale).decimal if field.locale else "."
        return plain if point == "." else lambda value: plain(value).replace(".", point)

    def _iso(self, value: datetime) -> str:
        precision = "microseconds" if value.microsecond % 1000 else "milliseconds"
        try:
            local = value.astimezone(self.zone)
        except OverflowError:
            local = value
        return local.isoformat(timespec=precision).replace("+00:00", "Z")

    def all_of(self, values: list[Any]) -> list[str | None]:
        if self.kind == "string":
            return values
        write = self.of
        if self.kind == "date":
            known = {value: write(value) for value in set(values) if value is not None}
            return list(map(known.get, values))
        return [None if value is None else write(value) for value in values]

    def texts(self, batch: Batch) -> list[str | None]:
        """The field's text in each row, or None for null."""
        if batch.is_columnar:
            return self.column(batch.frame()).cast(str).to_list()
        return self.all_of(values_of(batch, self.field))

    def column(self, frame: "pl.DataFrame") -> "pl.Series":
        """A column that Polars prints, or casts to a string, as the field's text."""
        from .columns import printable

        return printable(frame[self.name], self)


def double_text(value: float) -> str:
    """The shortest text that reads back as the same number, spelt as Polars spells it."""
    text = repr(float(value))
    if "e-0" in text:
        return f"{Decimal(text):f}" if text.endswith("e-05") else text.replace("e-0", "e-")
    return "NaN" if text == "nan" else text


def _boolean_words(pattern: str | None) -> list[str]:
    """Read "/Y/N/". Of alternatives such as "Y|yes", the first is written."""
    if not pattern or not re.fullmatch(r"(\W).+\1.+\1", pattern):
        return ["true", "false"]
    return [words.partition("|")[0] for words in pattern[1:-1].split(pattern[0])[-2:]]
