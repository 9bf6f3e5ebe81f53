"""The types of CTL values, fields and records.

At run time a value is None, int (integer, long), float (number), Decimal, str, bool, an aware
datetime in UTC (date), bytes, list or dict. A record is a dict from field name to value.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from jobflow.errors import JobflowError, did_you_mean

Row = dict[str, Any]

MAX_PRECISION = 38
MAX_TYPE_DEPTH = 16


class Type(NamedTuple):
    """`kind` is a scalar's name, or "list", "map", "record" or "variant".

    A decimal field has a precision and a scale; a decimal variable or expression has neither.
    """

    kind: str
    precision: int | None = None
    scale: int | None = None
    key: "Type | None" = None
    element: "Type | None" = None
    record: "Record | None" = None

    def __str__(self) -> str:
        if self.precision is not None:
            return f"decimal({self.precision},{self.scale})"
        if self.kind == "list":
            return f"list[{self.element}]"
        if self.kind == "map":
            return f"map[{self.key},{self.element}]"
        if self.record is not None:
            return self.record.name or "record"
        return self.kind


class Field(NamedTuple):
    name: str
    type: Type
    format: str | None = None
    nullable: bool = True
    default: Any = None
    # How the field is spelt in files: its heading, other headings to accept, and its text form.
    label: str | None = None
    aliases: tuple[str, ...] = ()
    locale: str | None = None
    time_zone: str | None = None


class Record:
    """An ordered set of named fields. Records with the same fields are equal, whatever their names."""

    __slots__ = ("defaults", "fields", "listed", "mandatory", "name")

    def __init__(self, fields: Iterable[Field] = (), name: str | None = None) -> None:
        self.name = name
        self.fields = {field.name: field for field in fields}
        self.listed = tuple(self.fields.values())
        self.defaults: Row = {field.name: field.default for field in self}
        self.mandatory = [field.name for field in self if not field.nullable]

    @classmethod
    def of(cls, /, **types: str) -> "Record":
        """`Record.of(path="string", size="long")`."""
        return cls(Field(name, parse_type(text)) for name, text in types.items())

    def require_values(self, row: Row) -> None:
        """CTL checks each value that it stores, but not that a field was assigned at all."""
        for name in self.mandatory:
            if row[name] is None:
                raise JobflowError(f'The field "{name}" may not be null, but it was not assigned.')

    def __iter__(self) -> Iterator[Field]:
        return iter(self.listed)

    def __len__(self) -> int:
        return len(self.fields)

    def __bool__(self) -> bool:
        return True

    def __contains__(self, name: object) -> bool:
        return name in self.fields

    def __getitem__(self, name: str) -> Field:
        return self.fields[name]

    def __add__(self, other: "Record") -> "Record":
        """The fields of both; `other` wins a clash."""
        return UNKNOWN if self is UNKNOWN or other is UNKNOWN else Record([*self, *other])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.listed == other.listed

    def __hash__(self) -> int:
        return hash(tuple(self.fields))

    def __repr__(self) -> str:
        return ", ".join(f"{field.name} ({field.type})" for field in self) or "no fields"


# Stands for a record that an earlier problem hides. Any field of it passes the check, so that
# one mistake is reported once. Compare with `is`.
UNKNOWN = Record(name="unknown")

INTEGER = Type("integer")
LONG = Type("long")
NUMBER = Type("number")
DECIMAL = Type("decimal")
STRING = Type("string")
BOOLEAN = Type("boolean")
DATE = Type("date")
BYTE = Type("byte")
VARIANT = Type("variant")

# In widening order.
NUMERIC_KINDS = ("integer", "long", "number", "decimal")

_FIELD_TYPES = {
    **{each.kind: each for each in (INTEGER, LONG, NUMBER, STRING, BOOLEAN, DATE, BYTE, VARIANT)},
    "decimal": Type("decimal", 12, 2),
    "double": NUMBER,
    "cbyte": BYTE,
}
# What databases and other languages call them.
_OTHER_NAMES = {
    **dict.fromkeys(("text", "varchar", "char"), "string"),
    **dict.fromkeys(("timestamp", "datetime"), "date"),
    **dict.fromkeys(("float", "real"), "number"),
    "int": "integer",
    "bigint": "long",
    "numeric": "decimal",
    "json": "variant",
}


def usual_name(type_name: str) -> str:
    return _OTHER_NAMES.get(type_name.lower().partition("(")[0], type_name)


def list_of(element: Type) -> Type:
    return Type("list", element=element)


def map_of(key: Type, element: Type) -> Type:
    return Type("map", key=key, element=element)


def parse_type(text: str) -> Type:
    """Read a field's type as a job file spells it: `long`, `decimal(10,2)`, `map[string,integer]`."""
    text = "".join(text.split())
    if text in _FIELD_TYPES:
        return _FIELD_TYPES[text]
    if text.count("[") > MAX_TYPE_DEPTH:
        raise JobflowError(f"A type may be nested at most {MAX_TYPE_DEPTH} levels deep.")
    if match := re.fullmatch(r"decimal\((\d{1,3})(?:,(\d{1,3}))?\)", text):
        precision, scale = int(match[1]), int(match[2] or 0)
        if not (1 <= precision <= MAX_PRECISION and scale <= precision):
            raise JobflowError(
                f'"{text}" is not a possible decimal.',
                f"The precision is 1 to {MAX_PRECISION}, and the scale is at most the precision.",
            )
        return Type("decimal", precision, scale)
    if match := re.fullmatch(r"list\[(.+)\]", text):
        return list_of(parse_type(match[1]))
    if match := re.fullmatch(r"map\[(\w+),(.+)\]", text):
        return map_of(parse_type(match[1]), parse_type(match[2]))
    raise JobflowError(
        f'There is no type "{text}".',
        did_you_mean(usual_name(text), _FIELD_TYPES)
        or "Use string, integer, long, number, decimal(p,s), boolean, date, byte, list[T], "
        "map[string,T] or variant.",
    )
