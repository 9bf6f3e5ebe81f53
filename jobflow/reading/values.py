"""One value of a file as a field's type. This decides what is valid, and words every refusal."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import tzinfo
from decimal import ROUND_DOWN, Decimal
from functools import lru_cache
from typing import Any

from jobflow.ctl.conversion import deep_copy
from jobflow.ctl.text.display import quoted
from jobflow.ctl.text.numbers import EXACT, number_format
from jobflow.ctl.text.zones import zone_or
from jobflow.ctl.types import NUMERIC_KINDS, Field, Record
from jobflow.errors import JobflowError
from jobflow.model.values import coerce, to_text
from jobflow.reading.dates import DateReader
from jobflow.reading.day_order import DayOrder, OrderInDoubt
from jobflow.reading.settings import ReaderSettings
from jobflow.reading.table import Fault
from jobflow.text import storable

SPACE = " \t\r\n\xa0"
BITS = {"integer": 32, "long": 64}
BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), False
)
_NUMERAL = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)([eE][+-]?[0-9]{1,4})?")
_TYPOGRAPHIC = str.maketrans("−－．０１２３４５６７８９", "--.0123456789")
REMEMBERED_DATES = 1 << 14


def shown(value: Any) -> str | None:
    try:
        return None if value is None else storable(to_text(value))
    except (TypeError, ValueError, OverflowError, RecursionError):
        return f"a {type(value).__name__}"


class ValueReader:
    def __init__(
        self,
        field: Field,
        zone: tzinfo,
        trim: bool = False,
        nulls: Sequence[str] = (),
        order: DayOrder | None = None,
        cuts: bool = False,
    ) -> None:
        self.cuts = cuts
        self.field, self.kind, self.trim, self.nulls = field, field.type.kind, trim, frozenset(nulls)
        self.zone = zone_or(field.time_zone, zone)
        self.keeps_text = self.kind in ("string", "variant")
        self.dates = DateReader(field, zone, order) if self.kind == "date" else None
        has_pattern = self.kind in NUMERIC_KINDS and (field.format or field.locale)
        self.numbers = number_format(field.format or "", field.locale) if has_pattern else None
        self._parse = self._parser()
        item = field.type.element and field._replace(type=field.type.element, nullable=True)
        self._adapted: dict[tuple[DayOrder, str | None], ValueReader] = {}
        self._items = ValueReader(item, zone, trim, nulls, cuts=cuts) if item else None

    def adapted(self, order: DayOrder, locale: str | None = None) -> "ValueReader":
        """For what a file has shown. Each such reader is kept, with its dates, for the next file."""
        if not (self.dates or locale):
            return self
        if (order, locale) not in self._adapted:
            field = self.field._replace(locale=locale or self.field.locale)
            other = ValueReader(field, self.zone, self.trim, list(self.nulls), order, self.cuts)
            self._adapted[order, locale] = other
        return self._adapted[order, locale]

    def _parser(self) -> Callable[[str], Any]:
        if self.dates:
            return lru_cache(REMEMBERED_DATES)(self.dates)
        if self.kind in BITS:
            return self._whole
        if self.keeps_text:
            return str
        parsers = {"number": self._double, "decimal": self._decimal, "boolean": self._boolean}
        return parsers.get(self.kind, self._from_value)

    def read(self, value: Any) -> Any:
        if isinstance(value, str):
            if self.trim or not self.keeps_text:
                value = value.strip(SPACE) or None
            value = None if value is None or value in self.nulls else self._parse(value)
        elif value is not None:
            value = self._from_value(value)
        if value is not None or self.field.nullable:
            return value
        if self.field.default is None:
            raise JobflowError("It is empty, but the field may not be null.")
        return deep_copy(self.field.default)

    def may_read(self, value: Any, locale: str | None) -> bool:
        """Whether the value is valid with day and month in either order."""
        for order in ("dM", "Md"):
            with suppress(JobflowError, OrderInDoubt):
                self.adapted(order, locale).read(value)
                return True
        return False

    def read_all(self, values: Sequence[Any]) -> tuple[list[Any], dict[int, Fault]]:
        """The values, with None and a fault at the index of each bad one."""
        if (plain := self._read_plain(values)) is not None:
            return plain, {}
        results, faults, read = [], {}, self.read
        for index, value in enumerate(values):
            try:
                results.append(read(value))
            except JobflowError as error:
                results.append(None)
                faults[index] = Fault(error.message, error.hint, self.field.name, shown(value))
        return results, faults

    def _read_plain(self, values: Sequence[Any]) -> list[Any] | None:
        """The usual column, of valid texts and no nulls, in few calls. None leaves it to `read`."""
        if self.nulls or self._items or set(map(type, values)) != {str}:
            return None
        if self.keeps_text and not self.trim:
            return list(values)
        texts = [value.strip(SPACE) for value in values]
        try:
            return list(map(self._parse, texts)) if all(texts) else None
        except JobflowError:
            return None

    def _from_value(self, value: Any) -> Any:
        if isinstance(value, float) and math.isnan(value):
            return None
        if self._items and self.kind == "list" and isinstance(value, list):
            return list(map(self._items.read, value))
        if self._items and (key := self.field.type.key) and isinstance(value, dict):
            return {coerce(name, key, self.zone): self._items.read(item) for name, item in value.items()}
        if self.kind == "string" and not isinstance(value, dict | list | tuple | bytes):
            return to_text(coerce(value, self.field.type._replace(kind="variant"), self.zone))
        if self.kind == "decimal" and type(value) in (int, float, Decimal) and math.isfinite(value):
            return self._fit(Decimal(str(value)), str(value))
        if self.cuts and self.kind in BITS and isinstance(value, Decimal):
            value = int(value)
        result = coerce(value, self.field.type, self.zone)
        if self.kind == "number" and isinstance(value, int) and result != value:
            raise JobflowError(f"{value} has more digits than a number holds.", "Use long or decimal.")
        return result

    def _exact(self, text: str) -> Decimal:
        if self.numbers:
            return self.numbers.parse(text)
        if _NUMERAL.fullmatch(plain := text if text.isascii() else text.translate(_TYPOGRAPHIC)):
            return Decimal(plain)
        if re.fullmatch(r"[+-]?[\d. \xa0]*,[\d,.]+", text):
            is_ambiguous = re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text)
            raise JobflowError(
                f"{quoted(text)} is ambiguous: its comma may be a decimal comma or separate thousands."
                if is_ambiguous
                else f"{quoted(text)} has a comma, which the field's numbers are not known to have.",
                'Give the field a "locale", such as "de.DE" for a decimal comma or "en.US" for thousands.',
            )
        hint = 'Give the field a "format" if it is one, or list it in "nullValues" if it means null.'
        raise JobflowError(f"{quoted(text)} is not a valid {self.field.type}.", hint)

    def _whole(self, text: str) -> int:
        if len(text) < 10 and text.isascii() and text.isdigit() and not self.numbers:
            return int(text)
        exact, limit = self._exact(text), 1 << BITS[self.kind] - 1
        if not self.numbers and "e" in text.lower():
            hint = "A spreadsheet may have cut its digits off. Export the column as text."
            raise JobflowError(f"{quoted(text)} has an exponent, so it is not a valid {self.kind}.", hint)
        if not -limit <= exact < limit:
            hint = "Use long." if self.kind == "integer" else "Use decimal or string."
            raise JobflowError(f"{quoted(text)} is out of range for the type {self.kind}.", hint)
        if exact != int(exact):
            raise JobflowError(f"{quoted(text)} is not a whole number.", "Use decimal or number.")
        return int(exact)

    def _double(self, text: str) -> float:
        if text.lower() in ("inf", "-inf", "infinity", "-infinity"):
            return float(text)
        exact = self._exact(text)
        value = float(exact)
        if math.isinf(value) or (exact and not value):
            raise JobflowError(f"{quoted(text)} is out of range for the type number.")
        return value

    def _decimal(self, text: str) -> Decimal:
        return self._fit(self._exact(text), text)

    def _fit(self, exact: Decimal, text: str) -> Decimal:
        target = self.field.type
        if target.precision is None or target.scale is None:
            return exact
        if exact and exact.adjusted() >= target.precision - target.scale:
            raise JobflowError(f"{quoted(text)} is too large for {target}.", "Raise the field's precision.")
        fitted = exact.quantize(Decimal((0, (1,), -target.scale)), ROUND_DOWN, EXACT)
        if fitted != exact and not self.cuts:
            message = f"{quoted(text)} has more decimal places than {target} holds."
            raise JobflowError(message, "Raise the field's scale, and round in a mapping.")
        return fitted or fitted.copy_abs()

    def _boolean(self, text: str) -> bool:
        pattern, words = self.field.format, BOOLEANS
        if pattern and re.fullmatch(r"(\W).+\1.+\1", pattern):
            sides = zip(pattern[1:-1].lower().split(pattern[0])[-2:], (True, False), strict=True)
            words = {word: value for side, value in sides for word in side.split("|")}
        if text.lower() not in words:
            hint = f'Use one of {", ".join(words)}, or give the field a "format" such as "/on/off/".'
            raise JobflowError(f"{quoted(text)} is not a valid boolean.", hint)
        return words[text.lower()]


def readers_of(record: Record, settings: ReaderSettings, zone: tzinfo) -> list[ValueReader]:
    readers, cuts = [], settings.excess_digits == "cut"
    for field in record:
        try:
            readers.append(ValueReader(field, zone, settings.trim, settings.null_values, cuts=cuts))
        except JobflowError as error:
            raise JobflowError(f'Field "{field.name}": {error.message}', error.hint) from None
    return readers
