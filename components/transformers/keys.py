"""Settings that name key fields, and their check."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from jobflow.api import REFERENCE, UNKNOWN, Check, JobflowError, Record, RecordField, did_you_mean, to_text

_KEY_KINDS = ("integer", "long", "number", "decimal", "string", "boolean", "date", "byte")
_ORDERED = re.compile(r"(?i)(.+?)(?:\s+(asc|ascending|desc|descending)|\s*\(([ad])\))")


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(";") if part.strip()] if isinstance(value, str) else value


# A list, or one text with semicolons between the items, as in CloverDX.
Items = Annotated[list[str], BeforeValidator(_split, json_schema_input_type=list[str] | str)]


class SortKey(NamedTuple):
    name: str
    descending: bool = False


def field_of(record: Record, name: str, *, compared: bool = True) -> RecordField:
    if name not in record:
        hint = did_you_mean(name, record.fields) or f"The fields are: {', '.join(record.fields) or 'none'}."
        raise JobflowError(f'The input has no field "{name}".', hint)
    if compared and record[name].type.kind not in _KEY_KINDS:
        raise JobflowError(
            f'The field "{name}" is {record[name].type}, which cannot be compared.',
            "Compute a plain field from it in a Map first.",
        )
    return record[name]


def key_names(record: Record, names: Iterable[str]) -> list[str]:
    """At run time, when a parameter may have changed a key that passed the check."""
    return [field_of(record, name).name for name in dict.fromkeys(names)]


def sort_keys(record: Record, items: Iterable[str]) -> list[SortKey]:
    keys = [sort_key(record, item) for item in items]
    key_names(record, (key.name for key in keys))
    return keys


def sort_key(record: Record, item: str) -> SortKey:
    """Read "total", "total desc" or "total(d)". A field's own name is never taken apart."""
    match = None if item in record else _ORDERED.fullmatch(item.strip())
    return SortKey(match[1], (match[2] or match[3])[0] in "dD") if match else SortKey(item)


def find_field(
    check: Check[Any], setting: str, name: str, record: Record | None = None, *, compared: bool = True
) -> RecordField | None:
    """A field of `record`, or of the first input. None if it will not do, which is then reported."""
    record = record or check.input or UNKNOWN
    if record is UNKNOWN or setting in check.unknown:
        return None
    try:
        return field_of(record, name, compared=compared)
    except JobflowError as error:
        code = "type-mismatch" if name in record else "unknown-field"
        check.error(error.message, error.hint, setting=setting, code=code)
        return None


def check_keys(check: Check[Any], setting: str, names: Iterable[str]) -> list[RecordField | None]:
    return [find_field(check, setting, name) for name in dict.fromkeys(names)]


def check_sort_keys(check: Check[Any], setting: str, items: Iterable[str] | None) -> None:
    check_keys(check, setting, (sort_key(check.input or UNKNOWN, item).name for item in items or ()))


def require_fixed(check: Check[Any], *settings: str) -> bool:
    """For settings that decide a record, which all runs share. False if one is wrong or can vary."""
    varying = [name for name in settings if REFERENCE.search(to_text(check.node.written.get(name)))]
    for name in varying:
        check.error("This decides the fields of a record, so it cannot hold a parameter.", setting=name)
    if varying or check.unknown.intersection(settings):
        for port in check.outputs:
            check.provide(port, UNKNOWN)
        return False
    return True


def nullable(record: Record) -> Record:
    if record is UNKNOWN:
        return record
    return Record((field._replace(nullable=True, default=None) for field in record), record.name)
