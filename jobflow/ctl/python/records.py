"""The functions on records. Each `record` argument arrives as two: its Record, then its row."""

from collections.abc import Callable
from typing import Any

from jobflow.ctl.conversion import assignable, deep_copy, fitter, for_field, widener
from jobflow.ctl.environment import CtlError, Environment
from jobflow.ctl.functions.table import Effect, Function, Scalar
from jobflow.ctl.python.operations import type_name
from jobflow.ctl.text.display import display
from jobflow.ctl.types import VARIANT, Field, Record, Row, Type
from jobflow.errors import did_you_mean

RECORD_FUNCTIONS: dict[str, list[Function]] = {}

# A field's name or position.
Key = str | int | None


def _function(
    signature: str, environment: bool = False, effect: Effect | None = None
) -> Callable[[Scalar], Scalar]:
    """FIELD in a signature stands for a name or a position."""

    def enter(scalar: Scalar) -> Scalar:
        name = signature.partition("(")[0].rpartition(" ")[2]
        for each in dict.fromkeys(
            signature.replace("FIELD", key) for key in ("integer index", "string name")
        ):
            RECORD_FUNCTIONS.setdefault(name, []).append(Function(name, each, scalar, environment, effect))
        return scalar

    return enter


def _present(row: Row | None) -> Row:
    if row is None:
        raise CtlError("The record is null.")
    return row


def _field(record: Record, row: Row | None, key: Key) -> Field:
    _present(row)
    if key is None:
        raise CtlError("The field's name or position is null.")
    if isinstance(key, str):
        if key not in record:
            raise CtlError(f'The record has no field "{key}".', did_you_mean(key, record.fields))
        return record[key]
    if not 0 <= key < len(record):
        raise CtlError(f"There is no field {key} in a record of {len(record)} fields.", "The first is 0.")
    return record.listed[key]


def _store(row: Row, field: Field, value: Any, type: Type) -> None:
    convert = for_field(field, widener(type, field.type), fitter(type, field.type, field.name))
    row[field.name] = deep_copy(convert(value) if convert else value)


@_function("integer length(record record)")
def length(record: Record, row: Row | None) -> int:
    return 0 if row is None else len(record)


@_function("void resetRecord(record record)", effect="mutates")
def reset(record: Record, row: Row | None) -> None:
    _present(row).update(deep_copy(record.defaults))


@_function("void copyByPosition(record to, record from)", effect="mutates")
def copy_by_position(target: Record, to: Row | None, source: Record, origin: Row | None) -> None:
    for partner, field in zip(source, target, strict=False):
        if assignable(partner.type, field.type):
            _store(_present(to), field, _present(origin).get(partner.name, partner.default), partner.type)


@_function("string getRecordName(record record)")
def record_name(record: Record, row: Row | None) -> str | None:
    _present(row)
    return record.name


@_function("string getFieldName(record record, integer index)")
def field_name(record: Record, row: Row, key: Key) -> str:
    return _field(record, row, key).name


@_function("string getFieldLabel(record record, FIELD)")
def field_label(record: Record, row: Row, key: Key) -> str:
    field = _field(record, row, key)
    return field.label or field.name


@_function("string getFieldType(record record, FIELD)")
def field_type(record: Record, row: Row, key: Key) -> str:
    """For a container, the type of its items."""
    type = _field(record, row, key).type
    return (type.element or type).kind


@_function("integer getFieldIndex(record record, string name)")
def field_index(record: Record, row: Row | None, name: str | None) -> int:
    _present(row)
    return list(record.fields).index(name) if name in record.fields else -1


@_function("variant getValue(record record, FIELD)")
def get_value(record: Record, row: Row, key: Key) -> Any:
    field = _field(record, row, key)
    return deep_copy(row.get(field.name, field.default))


@_function("void setValue(record record, FIELD, variant value)", effect="mutates")
def set_value(record: Record, row: Row, key: Key, value: Any) -> None:
    field = _field(record, row, key)
    _store(row, field, _checked(value, field.type, field), field.type._replace(precision=None))


def _checked(value: Any, type: Type, field: Field) -> Any:
    """A variant's value, widened to `type`."""
    given = Type(type_name(value))
    if not assignable(given, type):
        raise CtlError(f'The field "{field.name}" is {field.type}, and cannot hold {given.kind}.')
    if value is not None and type.element and type.key:
        return {_checked(k, type.key, field): _checked(v, type.element, field) for k, v in value.items()}
    if value is not None and type.element:
        return [_checked(item, type.element, field) for item in value]
    convert = widener(given, type)
    return convert(value) if convert else value


@_function("boolean isNull(record record, FIELD)")
def is_null(record: Record, row: Row, key: Key) -> bool:
    return get_value(record, row, key) is None


@_function("string getValueAsString(record record, FIELD)", environment=True)
def value_as_string(environment: Environment, record: Record, row: Row, key: Key) -> str | None:
    value = get_value(record, row, key)
    return None if value is None else display(value, environment.zone)


@_function("map[string,variant] record2map(record record)")
def record_to_map(record: Record, row: Row | None) -> Row | None:
    return None if row is None else {field.name: get_value(record, row, field.name) for field in record}


def _add_accessors(word: str, type: Type) -> None:
    @_function(f"{type} get{word}Value(record record, FIELD)")
    def get(record: Record, row: Row, key: Key) -> Any:
        field = _field(record, row, key)
        if not assignable(field.type, type) and field.type != VARIANT:
            raise CtlError(f'The field "{field.name}" is {field.type}, not {type}.')
        return _checked(row.get(field.name, field.default), type, field)

    @_function(f"void set{word}Value(record record, FIELD, {type} value)", effect="mutates")
    def put(record: Record, row: Row, key: Key, value: Any) -> None:
        field = _field(record, row, key)
        if not assignable(type, field.type):
            raise CtlError(f'The field "{field.name}" is {field.type}, and cannot hold {type}.')
        _store(row, field, value, type)


for _word, _kind in {
    "Bool": "boolean",
    "Byte": "byte",
    "Date": "date",
    "Decimal": "decimal",
    "Int": "integer",
    "Long": "long",
    "Num": "number",
    "String": "string",
}.items():
    _add_accessors(_word, Type(_kind))
