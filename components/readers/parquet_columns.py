"""Arrow's types as field types, and its columns as values that convert exactly."""

from collections.abc import Iterator
from datetime import time, timedelta
from typing import Any
from uuid import UUID

import polars as pl
import pyarrow as pa
from pyarrow import types

from jobflow.api import Fault, JobflowError, RecordField, Type, each_value, to_text
from jobflow.frames import dtype_of, is_opaque

from .json_text import Unreadable, as_variant, parse

MAX_PRECISION = 38
# The years 1 to 9999, in days from 1970.
_FIRST_DAY, _END_DAY = -719_162, 2_932_897
_PER_DAY = {"day": 1, "s": 86_400, "ms": 86_400_000, "us": 86_400_000_000}
_OUTSIDE_CALENDAR = "It is not within the years 1 to 9999."


def _is_list(given: Any) -> bool:
    return bool(types.is_list(given) or types.is_large_list(given) or types.is_fixed_size_list(given))


def type_of(given: Any) -> Type:
    if types.is_dictionary(given):
        return type_of(given.value_type)
    if types.is_integer(given):
        bits = given.bit_width + types.is_unsigned_integer(given)
        return Type("integer") if bits <= 32 else Type("long") if bits <= 64 else Type("decimal", 20, 0)
    if types.is_decimal(given) and 0 <= given.scale <= given.precision <= MAX_PRECISION:
        return Type("decimal", given.precision, given.scale)
    if _is_list(given) and not types.is_nested(given.value_type):
        return Type("list", element=type_of(given.value_type))
    if types.is_map(given) and not (types.is_nested(given.key_type) or types.is_nested(given.item_type)):
        return Type("map", key=type_of(given.key_type), element=type_of(given.item_type))
    kinds = {
        "variant": types.is_nested(given),
        "number": types.is_floating(given),
        "boolean": types.is_boolean(given),
        "date": types.is_timestamp(given) or types.is_date(given),
        "byte": "binary" in str(given),
    }
    return Type(next((kind for kind, fits in kinds.items() if fits), "string"))


def column_of(field: RecordField, column: Any, faults: dict[int, Fault]) -> Any:
    if types.is_dictionary(column.type):
        column = column.dictionary_decode()
    given, kind = column.type, field.type.kind
    if kind != "string" and (types.is_timestamp(given) or types.is_date(given)):
        column = _within_calendar(column, field.name, faults)
    if types.is_time(given) or (kind == "string" and (types.is_timestamp(given) or types.is_date(given))):
        return pl.Series(column.cast(pa.string()))
    if types.is_timestamp(given):
        return _moments(column, field.name, faults)
    if types.is_float32(given) and kind in ("decimal", "string") and not (field.format or field.locale):
        # The shortest digits that give this float, and not those of the nearest double.
        return pl.Series(column.cast(pa.string()))
    if "binary" in str(given) and kind == "string" and not types.is_nested(given):
        return each_value(_decoded, column.to_pylist(), field.name, faults)
    if _stays_columnar(given, field.type) and _is_valid(column):
        return pl.Series(column)
    return each_value(lambda cell: _value(cell, field.type), column, field.name, faults, lambda _: None)


def _stays_columnar(given: Any, target: Type) -> bool:
    if is_opaque(target) or isinstance(given, pa.BaseExtensionType):
        return False
    if types.is_nested(given):
        is_plain_list = _is_list(given) and "timestamp" not in str(given)
        return is_plain_list and pl.Series(pa.array([], given)).dtype == dtype_of(target)
    return not (types.is_duration(given) or types.is_decimal256(given))


def _is_valid(column: Any) -> bool:
    """Neither pyarrow's reader nor Polars checks that text is UTF-8."""
    try:
        column.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _within_calendar(column: Any, name: str, faults: dict[int, Fault]) -> Any:
    """Null and a fault for each date that Python does not have, such as one that stands for infinity."""
    unit = getattr(column.type, "unit", "day" if types.is_date32(column.type) else "ms")
    if unit == "ns":
        return column
    counts = pl.Series(column.view(pa.int32() if unit == "day" else pa.int64()))
    is_outside = (counts < _FIRST_DAY * _PER_DAY[unit]) | (counts >= _END_DAY * _PER_DAY[unit])
    if not is_outside.any():
        return column
    for index in is_outside.arg_true():
        faults.setdefault(index, Fault(_OUTSIDE_CALENDAR, field=name, value=str(counts[index])))
    return counts.set(is_outside, None).to_arrow().view(column.type)


def _moments(column: Any, name: str, faults: dict[int, Fault]) -> pl.Series:
    zone = "UTC" if column.type.tz else None
    is_nanos = column.type.unit == "ns"
    if is_nanos:
        for index in (pl.Series(column.cast(pa.int64())) % 1000 != 0).arg_true():
            faults.setdefault(index, _too_fine(name, column[index].cast(pa.string()).as_py()))
    return pl.Series(column.cast(pa.timestamp("us", zone), safe=not is_nanos))


def _too_fine(name: str, text: str) -> Fault:
    hint = "Read it as a string, and cut it in a mapping."
    return Fault(f"{text} has nanoseconds, which no date holds.", hint, name, text)


def with_nanoseconds(
    field: RecordField, values: Any, coarse: Any, fine: Any, faults: dict[int, Fault]
) -> Any:
    """The `values` of an INT96 column, which was read in microseconds as `coarse` and in nanoseconds as `fine`."""
    rows = pa.array(range(len(coarse)))
    for (owners, micros), (_, nanos) in zip(_timestamps(coarse, rows), _timestamps(fine, rows), strict=True):
        # The product wraps around just as the nanoseconds did.
        rest = pl.Series(nanos.cast(pa.int64())) - pl.Series(micros.cast(pa.int64())) * 1000
        if not len(cut := (rest != 0).arg_true()):
            continue
        texts = pl.Series(micros.cast(pa.string())).gather(cut) + rest.gather(cut).cast(pl.String).str.zfill(
            3
        )
        if field.type.kind == "string" and types.is_timestamp(coarse.type):
            return values.scatter(cut, texts)
        for index, text in zip(pl.Series(owners).gather(cut), texts, strict=True):
            faults.setdefault(index, _too_fine(field.name, text))
    return values


def _timestamps(column: Any, rows: Any) -> Iterator[tuple[Any, Any]]:
    """Each array of timestamps within a column, after the row that each of them is in."""
    given = column.type
    if types.is_timestamp(given):
        yield rows, column
    elif types.is_struct(given):
        for member in column.flatten():
            yield from _timestamps(member, rows)
    elif types.is_map(given):
        yield from _timestamps(column.cast(pa.list_(given.field(0))), rows)
    elif _is_list(given):
        yield from _timestamps(column.flatten(), rows.take(column.value_parent_indices()))


def _decoded(data: bytes | None) -> str | None:
    try:
        return None if data is None else data.decode()
    except UnicodeDecodeError:
        raise JobflowError("These bytes are not UTF-8 text.", "Use the type byte.") from None


def _value(cell: Any, target: Type) -> Any:
    try:
        value = _plain(cell.as_py(maps_as_pydicts="strict"))
    except UnicodeDecodeError:
        raise JobflowError("It is not UTF-8 text.") from None
    except OverflowError:
        raise JobflowError(_OUTSIDE_CALENDAR) from None
    except (ValueError, KeyError) as error:
        reason = "It holds nanoseconds, which no date does" if "anosecond" in str(error) else error
        raise JobflowError(f"{reason}.") from None
    return _with_variants(value, target, cell.type)


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    return str(value) if isinstance(value, UUID | time | timedelta) else value


def _with_variants(value: Any, target: Type, given: Any) -> Any:
    """Text that stands where a variant is wanted is JSON."""
    if target.element and isinstance(value, list):
        return [_with_variants(item, target.element, given.value_type) for item in value]
    if target.element and isinstance(value, dict) and types.is_map(given):
        return {key: _with_variants(item, target.element, given.item_type) for key, item in value.items()}
    if target.kind != "variant" or not isinstance(value, str):
        return value
    if isinstance(parsed := parse(value), Unreadable):
        raise JobflowError(parsed.fault.reason, "Use the type string for plain text.")
    return as_variant(parsed)


def row_text(batch: Any, index: int) -> str:
    def shown(cell: Any) -> Any:
        try:
            return _plain((cell.cast(pa.string()) if types.is_temporal(cell.type) else cell).as_py())
        except (ValueError, OverflowError, pa.ArrowException):
            return "?"

    return to_text({name: shown(batch[name][index]) for name in batch.schema.names})
