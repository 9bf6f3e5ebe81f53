import re
from typing import Any, NamedTuple

from pydantic import Field

from jobflow import api
from jobflow.api import (
    UNKNOWN,
    Check,
    DataComponent,
    Port,
    Ports,
    Record,
    RecordField,
    Stream,
    Type,
    did_you_mean,
)
from jobflow.ctl.types import BOOLEAN, INTEGER, LONG, MAX_PRECISION, NUMBER, NUMERIC_KINDS, STRING

from .keys import Items, check_keys, find_field, nullable, require_fixed
from .sort import HoldingSettings

COUNTS = ("count", "countnotnull", "countunique")
CHECKSUMS = ("crc32", "md5", "md5sum", "sha1sum", "sha256sum")
_ARITHMETIC = ("sum", "avg", "median", "stddev")
_POSITIONAL = ("first", "last", "firstnotnull", "lastnotnull")
_FUNCTIONS = (*COUNTS, *_ARITHMETIC, "min", "max", "modus", *_POSITIONAL, *CHECKSUMS)
_CALL = re.compile(r"\s*(\w+)\s*\(\s*\$?(.*?)\s*\)\s*")
_QUOTED = re.compile(r"""(?s)\s*(["'])(.*)\1\s*""")
_NUMBER = re.compile(r"\s*-?\d+(\.\d+)?([eE][-+]?\d+)?\s*")
# The fraction digits of a decimal average, as of any division in CTL, and the most that it can gain.
_AVERAGE_SCALE = 10
_MAX_EXTRA_SCALE = 18


class Call(NamedTuple):
    """`source` is None for count()."""

    function: str
    source: RecordField | None
    result: RecordField


class Constant(NamedTuple):
    value: Any
    result: RecordField


class Aggregate(DataComponent):
    """Send one record for each group: its key, then its aggregates.

    The input need not be sorted. Groups leave in the order in which they were first seen.
    """

    class Settings(HoldingSettings):
        aggregate_key: Items = Field([], description="The fields to group by. With none, all is one group.")
        aggregates: dict[str, str | bool | int | float] = Field(
            {},
            description=f'Output fields, such as `{{"total": "sum(price)"}}`: {", ".join(_FUNCTIONS)}. '
            "A number, a boolean or text in quotes is a constant.",
        )
        equal_null: bool = Field(
            True,
            alias="equalNULL",
            description="If false, each record with a null in its key is a group of its own.",
        )
        zero_count_record: bool = Field(
            False, description="For empty input, send one record with counts of 0 and nulls."
        )

    inputs = Ports(Port("in", required=True))
    outputs = Ports(Port("out"))

    def check(self, check: Check[Settings]) -> None:
        if not require_fixed(check, "aggregateKey", "aggregates"):
            return
        settings = check.settings
        if not (settings.aggregate_key or settings.aggregates):
            check.error('This needs "aggregates", "aggregateKey" or both.', code="missing")
        self._names = list(dict.fromkeys(settings.aggregate_key))
        keys = check_keys(check, "aggregateKey", self._names)
        parts = [_check_part(check, name, written) for name, written in settings.aggregates.items()]
        self._calls = [part for part in parts if isinstance(part, Call)]
        self._constants = {part.result.name: part.value for part in parts if isinstance(part, Constant)}
        self._record = nullable(Record([*filter(None, keys), *(part.result for part in parts if part)]))
        check.provide("out", self._record if all(keys) and all(parts) else UNKNOWN)

    def process(self, stream: Stream[Settings]) -> None:
        from .tables.grouping import APART, Aggregation, nulls_apart, with_constants
        from .tables.holding import frames_of
        from .tables.spilling import Room

        frames, names = frames_of(stream), self._names
        if names and not stream.settings.equal_null:
            frames, names = nulls_apart(frames, names), [*names, APART]
        is_empty = True
        with Room(stream) as room:
            for frame in Aggregation(names, self._calls, room).results(frames):
                stream.send(with_constants(frame, self._constants, self._record))
                is_empty = False
        if is_empty and stream.settings.zero_count_record:
            zeros = {call.result.name: 0 for call in self._calls if call.function in COUNTS}
            stream.send([self._record.defaults | zeros | self._constants])


def _check_part(check: Check[Aggregate.Settings], name: str, written: Any) -> Call | Constant | None:
    value = text = api.to_text(written)
    if name in check.settings.aggregate_key:
        return _check_call(check, name, text)
    if quoted := _QUOTED.fullmatch(text):
        type, value = STRING, quoted[2]
    elif number := _NUMBER.fullmatch(text):
        type = NUMBER if number[1] or number[2] else INTEGER if abs(float(text)) < 2**31 else LONG
    elif text in ("true", "false"):
        type = BOOLEAN
    else:
        return _check_call(check, name, text)
    declared = (check.declared("out") or Record()).fields.get(name)
    type = declared.type if declared else type
    try:
        return Constant(api.coerce(value, type, check.project.zone), RecordField(name, type))
    except api.JobflowError as error:
        check.error(f'In "{name}": {error.message}', error.hint, setting="aggregates")
        return None


def _check_call(check: Check[Aggregate.Settings], name: str, text: str) -> Call | None:
    def refuse(message: str, hint: str | None = None) -> None:
        check.error(f'In "{name}": {message}', hint, setting="aggregates")

    match = _CALL.fullmatch(text)
    function, argument = (match[1].lower(), match[2]) if match else ("", "")
    declared = (check.declared("out") or Record()).fields.get(name)
    if name in check.settings.aggregate_key:
        refuse("the key already gives a field of this name.", "Give the aggregate another name.")
    elif not match:
        refuse(
            f'"{text}" is not a function of one field.',
            "Write it like sum(price), or put a constant in quotes.",
        )
    elif function not in _FUNCTIONS:
        hint = did_you_mean(function, _FUNCTIONS) or f"The functions are: {', '.join(_FUNCTIONS)}."
        refuse(f'there is no function "{match[1]}".', hint)
    elif function == "count" and argument in ("", "*"):
        return Call(function, None, RecordField(name, _narrowed(LONG, declared)))
    elif function == "count":
        refuse("count() takes no field.", f"To count values, use countnotnull({argument}).")
    elif not argument:
        refuse(f"{function}() needs a field.")
    elif source := find_field(
        check, "aggregates", argument, compared=function not in (*_POSITIONAL, "countnotnull")
    ):
        if function not in _ARITHMETIC or source.type.kind in NUMERIC_KINDS:
            return Call(function, source, _result(function, source, declared)._replace(name=name))
        refuse(f'{function}() needs a numeric field, but "{argument}" is {source.type}.')
    return None


def _result(function: str, source: RecordField, declared: RecordField | None) -> RecordField:
    given = source.type
    if function in COUNTS:
        type = _narrowed(LONG, declared)
    elif function in CHECKSUMS:
        type = LONG if function == "crc32" else STRING
    elif function not in _ARITHMETIC:
        return source._replace(label=None, aliases=())
    elif function == "stddev" or given == NUMBER:
        type = NUMBER
    elif function == "sum" and given.kind == "decimal":
        is_declared = declared and declared.type.scale == given.scale
        type = declared.type if declared and is_declared else given._replace(precision=MAX_PRECISION)
    elif declared and declared.type.kind == "decimal":
        scale = min(declared.type.scale or 0, (given.scale or 0) + _MAX_EXTRA_SCALE)
        type = declared.type._replace(scale=0 if function == "sum" else scale)
    elif function == "sum":
        type = _narrowed(LONG, declared)
    elif given.kind != "decimal" or (declared and declared.type == NUMBER):
        type = NUMBER
    else:
        type = _average_type(given)
    return RecordField(source.name, type)


def _narrowed(type: Type, declared: RecordField | None) -> Type:
    """A count or a sum may go to an integer field, which is checked for overflow."""
    return declared.type if declared and declared.type.kind == "integer" else type


def _average_type(given: Type) -> Type:
    whole = (given.precision or 0) - (given.scale or 0)
    scale = max(given.scale or 0, min(_AVERAGE_SCALE, MAX_PRECISION - min(whole, 28)))
    return Type("decimal", min(whole + scale, MAX_PRECISION), scale)
