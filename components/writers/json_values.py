"""Records as JSON objects. Numbers keep every digit, and rows and frames give the same bytes."""

import math
import re
from collections.abc import Callable, Mapping
from datetime import tzinfo
from decimal import Decimal
from json.encoder import encode_basestring as string
from typing import TYPE_CHECKING, Any

from jobflow.api import Batch, Record, RecordField, to_text

from .lines import joined, side_by_side
from .nesting import Inner
from .texts import FieldText, double_text, heading, leaf_of, values_of

if TYPE_CHECKING:
    import polars as pl

_BARE_KINDS = ("integer", "long", "decimal", "boolean")
_ESCAPED = r'["\\\x00-\x1f]'


def encoder(field: RecordField, zone: tzinfo) -> Callable[[Any], str]:
    text = FieldText(leaf_of(field), zone).of

    def encode(value: Any) -> str:
        if isinstance(value, str):
            return string(value)
        if value is None:
            return "null"
        if isinstance(value, int):
            return str(value).lower()
        if isinstance(value, float):
            name = "NaN" if math.isnan(value) else to_text(value) if math.isinf(value) else None
            return string(name) if name else double_text(value)
        if isinstance(value, Decimal):
            return f"{value:zf}"
        if isinstance(value, list):
            return f"[{','.join(map(encode, value))}]"
        if isinstance(value, dict):
            return (
                "{"
                + ",".join([f"{string(to_text(key))}:{encode(each)}" for key, each in value.items()])
                + "}"
            )
        return string(text(value))

    return encode


class Member:
    def __init__(self, field: RecordField, zone: tzinfo) -> None:
        self.key = f"{string(heading(field))}:"
        # A format would turn a number or a boolean into text.
        self.text = FieldText(
            field if field.type.kind == "date" else field._replace(format=None, locale=None), zone
        )
        self._encode = encoder(field, zone)

    def values(self, batch: Batch) -> list[str | None]:
        kind = self.text.kind
        if kind in _BARE_KINDS:
            return self.text.texts(batch)
        if kind in ("string", "date", "byte"):
            return [None if text is None else string(text) for text in self.text.texts(batch)]
        return [None if value is None else self._encode(value) for value in values_of(batch, self.text.field)]

    def render(self, batch: Batch, inner: Inner) -> list[str]:
        return [value or "null" for value in self.values(batch)]

    def column(self, batch: Batch) -> "tuple[str, pl.Series]":
        """The values, and the quote to put around each."""
        import polars as pl

        kind, frame = self.text.kind, batch.frame()
        if kind in _BARE_KINDS or (kind == "number" and frame[self.text.name].is_finite().all()):
            return "", self.text.column(frame)
        if kind not in ("string", "date", "byte"):
            return "", pl.Series(self.values(batch), dtype=pl.String)
        column = self.text.column(frame)
        may_escape = kind == "string" or re.search(_ESCAPED, self.text.field.format or "")
        if may_escape and column.dtype == pl.String and column.str.contains(_ESCAPED).any():
            objects = column.to_frame("k").to_struct().struct.json_encode()
            return "", objects.str.strip_prefix('{"k":').str.strip_suffix("}").replace("null", None)
        return '"', column


class Objects:
    """`nested` has the member name of each nested port."""

    def __init__(self, record: Record, nested: Mapping[str, str], zone: tzinfo, omit_nulls: bool) -> None:
        self._members = [Member(field, zone) for field in record]
        self._nested, self._omit_nulls = nested, omit_nulls

    def render(self, batch: Batch, inner: Inner) -> list[str]:
        columns = []
        for member in self._members:
            key = f",{member.key}"
            null = "" if self._omit_nulls else f"{key}null"
            columns.append([null if value is None else key + value for value in member.values(batch)])
        for port, name in self._nested.items():
            key = string(name)
            columns.append([f",{key}:[{','.join(items)}]" for items in inner[port]])
        return [f"{{{members[1:]}}}" for members in side_by_side(columns, len(batch))]

    def lines(self, batch: Batch, inner: Inner, ending: str) -> str | bytes:
        """The objects, each followed by `ending`."""
        if not batch.is_columnar or inner:
            return ending.join(self.render(batch, inner)) + ending
        if self._omit_nulls:
            return joined(["{", self._present_members(batch)], "}" + ending)
        parts: list[str | pl.Series] = []
        for member in self._members:
            quote, column = member.column(batch)
            if column.has_nulls():
                quote, column = "", (quote + column.cast(str) + quote).fill_null("null")
            parts += [("," if parts else "{") + member.key + quote, column, quote]
        return joined(parts, "}" + ending)

    def _present_members(self, batch: Batch) -> "pl.Series":
        import polars as pl

        members = []
        for member in self._members:
            quote, column = member.column(batch)
            members.append(pl.concat_str(pl.lit(member.key + quote), pl.lit(column), pl.lit(quote)))
        return pl.select(pl.concat_str(members, separator=",", ignore_nulls=True)).to_series()


class Indenter:
    """Spreads compact JSON over lines, piece by piece. Objects are indented, and arrays stay inline."""

    def __init__(self) -> None:
        self._open: list[str] = []
        self._margin = "\n"

    def of(self, text: str) -> str:
        return re.sub(r'"(?:[^"\\]++|\\.)*+"|\{\}|[{}\[\],:\n]', self._spread, text)

    def _spread(self, token: re.Match[str]) -> str:
        mark = token[0]
        if mark in "{[":
            self._open.append(mark)
            self._margin += "  " * (mark == "{")
            return (
                "{" + self._margin
                if mark == "{"
                else "["
                if token.string.startswith("]", token.end())
                else "[ "
            )
        if mark in "}]":
            self._open.pop()
            self._margin = self._margin[:-2] if mark == "}" else self._margin
            return self._margin + "}" if mark == "}" else " ]"
        if mark == ",":
            return "," + (self._margin if self._open[-1] == "{" else " ")
        return {":": " : ", "{}": "{ }", "\n": ""}.get(mark, mark)
