"""The operators that are too long to write inline."""

from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from math import copysign, fmod, inf, isinf, nan
from typing import Any

from jobflow.ctl.conversion import deep_copy
from jobflow.ctl.environment import CtlError
from jobflow.ctl.numbers import INTEGER_RANGE
from jobflow.ctl.text.regexes import compile_regex
from jobflow.ctl.types import VARIANT, Field, Row, Type

MAX_PADDING = 10_000_000

_KINDS = {
    bool: "boolean",
    int: "long",
    float: "number",
    Decimal: "decimal",
    str: "string",
    datetime: "date",
    bytes: "byte",
    list: "list",
    dict: "map",
}


def overflow() -> None:
    raise OverflowError


def divide_whole(left: int, right: int) -> int:
    return left // right if (left < 0) == (right < 0) else -(-left // right)


def remainder_whole(left: int, right: int) -> int:
    return left % abs(right) if left >= 0 else -(-left % abs(right))


def divide_numbers(left: float, right: float) -> float:
    return left * copysign(inf, right) if right == 0 else left / right


def remainder_numbers(left: float, right: float) -> float:
    return nan if isinf(left) or right == 0 else fmod(left, right)


def join(*containers: Any) -> Any:
    if None in containers:
        raise CtlError("A null list or map cannot be joined to another.")
    if isinstance(containers[0], list):
        return [deep_copy(item) for each in containers for item in each]
    return {key: deep_copy(item) for each in containers for key, item in each.items()}


def matches(text: str | None, pattern: str | None) -> bool:
    if pattern is None:
        raise CtlError("The pattern is null.")
    return text is not None and compile_regex(pattern).fullmatch(text) is not None


def contains_match(text: str | None, pattern: str | None) -> bool:
    if text is None or pattern is None:
        raise CtlError(f"The {'pattern' if pattern is None else 'text to search'} is null.")
    return compile_regex(pattern).search(text) is not None


def local_date(moment: datetime, zone: tzinfo) -> datetime:
    try:
        return moment.replace(tzinfo=zone).astimezone(UTC)
    except OverflowError:
        raise CtlError(f"In {zone}, {moment} lies outside the years 1 to 9999 of UTC.") from None


def _outside(items: list[Any], position: Any) -> CtlError:
    return CtlError(f"There is no position {position} in a list of length {len(items)}.", "The first is 0.")


def list_item(items: list[Any], position: int) -> Any:
    if 0 <= position < len(items):
        return items[position]
    raise _outside(items, position)


def set_list_item(items: list[Any], position: int, value: Any) -> Any:
    gap = position - len(items)
    if position < 0:
        raise _outside(items, position)
    if gap > MAX_PADDING:
        raise CtlError(f"Position {position} is more than {MAX_PADDING:,} past the end of the list.")
    if gap >= 0:
        items.extend([None] * (gap + 1))
    items[position] = value
    return value


def set_item(container: Any, key: Any, value: Any) -> Any:
    container[key] = value
    return value


def variant_item(container: Any, key: Any) -> Any:
    if isinstance(container, dict):
        if isinstance(key, list | dict):
            raise CtlError(f"A map's key cannot be a {type_name(key)}.")
        return container.get(key)
    if not isinstance(container, list):
        raise CtlError(f"The variant is {type_name(container)}, not a list or a map.")
    if type(key) is not int:
        raise CtlError(f"A position in a list must be integer, not {type_name(key)}.")
    return list_item(container, key)


def set_variant_item(container: Any, key: Any, value: Any) -> Any:
    variant_item(container, key)
    return set_item(container, key, value)


def is_in(item: Any, container: Any) -> bool:
    return item is not None and item in _container(container, "search")


def items_of(container: Any) -> list[Any]:
    """A snapshot, so that a loop may change what it visits."""
    return list(container.values() if isinstance(container, dict) else _container(container, "loop over"))


def _container(value: Any, verb: str) -> Any:
    if isinstance(value, list | dict):
        return value
    raise CtlError(f"Cannot {verb} {type_name(value)}: a list or a map is needed.")


def own_container(row: Row, field: Field) -> Any:
    """A field's container, which may be changed. The default is shared between rows, so it is copied."""
    if row.get(field.name, field.default) is field.default:
        row[field.name] = deep_copy(field.default)
    return row[field.name]


def filled_container(row: Row, field: Field) -> Any:
    if own_container(row, field) is None:
        row[field.name] = [] if field.type.kind == "list" else {}
    return row[field.name]


def type_name(value: Any, declared: Type = VARIANT) -> str:
    if value is None:
        return "null"
    if declared != VARIANT:
        return declared.kind
    is_small = type(value) is int and INTEGER_RANGE[0] <= value <= INTEGER_RANGE[1]
    return "integer" if is_small else _KINDS.get(type(value), "variant")


def is_of_type(value: Any, declared: Type, wanted: Type) -> bool:
    if value is None:
        return False
    if wanted.record and declared == VARIANT:
        return isinstance(value, dict) and value.keys() == wanted.record.fields.keys()
    if wanted.record:
        return declared.record == wanted.record
    # A variant does not remember that a small whole number was a long.
    is_long = declared == VARIANT and wanted.kind == "long" and type(value) is int
    return is_long or wanted.kind in ("variant", type_name(value, declared))


def cast(value: Any, wanted: Type) -> Any:
    if value is None or is_of_type(value, VARIANT, wanted):
        return value
    raise CtlError(f"Cannot cast {type_name(value)} to {wanted}.", "cast checks a type; it does not convert.")
