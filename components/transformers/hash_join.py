from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from jobflow import api
from jobflow.api import (
    UNKNOWN,
    Batch,
    Check,
    Code,
    Ctl,
    DataComponent,
    Port,
    Ports,
    Record,
    Slot,
    Stream,
    Type,
    common_type,
)

from .batches import portions
from .keys import find_field, nullable, require_fixed
from .routing import Router

# For each key field: its name in the master, its name in the slave, and the type they are compared in.
JoinKey = list[tuple[str, str, Type]]


class HashJoin(DataComponent):
    """Join each record of the first input, the master, to the records of the others that have its key.

    The slaves are held in memory. Results keep the master's order, and a null key matches nothing.
    """

    class Settings(api.Settings):
        join_key: dict[str, str] | list[str] | list[dict[str, str]] = Field(
            description="Master fields to slave fields, or names that both have, or an object for each slave."
        )
        join_type: Literal["inner", "left", "full", "leftOuter", "fullOuter"] = Field(
            "inner", description="`left` keeps masters without a match, and `full` such slaves too."
        )
        transform: Ctl = Field(
            "", description="Reads `$in.N` and writes `$out.0`. Without it, all fields are copied by name."
        )
        slave_duplicates: Literal["all", "first", "last"] = Field(
            "all", description="Which of a slave's records with one key are joined."
        )

    inputs = Ports(Port("in", "The master.", required=True), Port("slave", required=True), more=True)
    outputs = Ports(Port("out"), Port("unmatched", "The masters for which a slave has no match."))
    column_settings = ("transform",)

    def check(self, check: Check[Settings]) -> None:
        if check.missing or not require_fixed(check, "joinKey", "joinType"):
            return
        kind = check.settings.join_type.removesuffix("Outer")
        self._ports = self.inputs.in_order(check.inputs)
        master, *slaves = (check.inputs[port] for port in self._ports)
        self._keys = _check_keys(check, master, slaves)
        sides = [nullable(master) if kind == "full" else master]
        sides += [slave if kind == "inner" else nullable(slave) for slave in slaves]
        self._numbers = [self.inputs.number(port) or 0 for port in self._ports]
        self._code: Code | None = None
        check.provide("unmatched", master)
        if check.settings.transform.strip():
            slots = {number: Slot(side) for number, side in zip(self._numbers, sides, strict=True)}
            self._code = check.program("transform", slots, {0: check.output_slot("out")})
            self._record = self._code.program.outputs[0]
            read = [self._code.program.read[number] for number in self._numbers]
        else:
            self._record = self._combine(check, sides, is_full=kind == "full")
            read = [set(self._record.fields)] * len(sides)
        self._carried = [
            Record(field for field in side if field.name in names)
            for side, names in zip(sides, read, strict=True)
        ]
        check.provide("out", self._record)

    def _combine(self, check: Check[Settings], sides: list[Record], *, is_full: bool) -> Record:
        """The fields of all sides. Only a key may be on two of them, since its values agree."""
        if any(side is UNKNOWN for side in sides) or not all(self._keys):
            return UNKNOWN
        wanted = check.declared("out")
        fields = dict(sides[0].fields)
        for side, key in zip(sides[1:], self._keys, strict=True):
            shared = {name: type for name, other, type in key if name == other}
            for field in side:
                if field.name not in fields:
                    fields[field.name] = field
                elif field.name in shared and is_full:
                    known = fields[field.name]
                    fields[field.name] = known._replace(type=_key_type(known.type, field.type) or known.type)
                elif field.name not in shared and (wanted is None or field.name in wanted):
                    check.error(
                        f'More than one input has the field "{field.name}".',
                        'Say which one is meant in "transform".',
                        code="ambiguous-field",
                    )
        return Record(field for field in fields.values() if wanted is None or field.name in wanted)

    def process(self, stream: Stream[Settings]) -> None:
        from .tables.holding import frames_of
        from .tables.joining import Join, Slave, side_by_side

        settings, context = stream.settings, stream.context
        router = Router(context, self._code) if self._code else None
        slaves = [
            Slave(frames_of(stream, port), carried, key, settings.slave_duplicates)
            for port, carried, key in zip(self._ports[1:], self._carried[1:], self._keys, strict=True)
        ]
        join = Join(self._carried[0], slaves, settings.join_type.removesuffix("Outer"))
        reject = (lambda frame: stream.send(frame, "unmatched")) if context.output("unmatched") else None
        for sides in join.pairs(frames_of(stream), reject):
            if router is None:
                stream.send(side_by_side(sides, self._record))
                continue
            parts = (portions(router.program, "transform", each) for each in map(Batch, self._carried, sides))
            for batches in zip(*parts, strict=True):
                stream.send(router.transform_batches(self._as_inputs(batches))[0])

    def _as_inputs(self, batches: Sequence[Batch]) -> list[Batch | None]:
        by_number = dict(zip(self._numbers, batches, strict=True))
        return [by_number.get(number) for number in range(self._numbers[-1] + 1)]


def _check_keys(check: Check[HashJoin.Settings], master: Record, slaves: list[Record]) -> list[JoinKey]:
    """A slave's key is empty if it has a problem."""
    written = check.settings.join_key
    if isinstance(written, dict):
        pairs = [written] * len(slaves)
    else:
        names = {name: name for name in written if isinstance(name, str)}
        pairs = [each for each in written if isinstance(each, dict)] or [names] * len(slaves)
    if len(pairs) != len(slaves) or not all(pairs):
        message = f"This needs a key for each slave, of which there are {len(slaves)}."
        check.error(message, 'Write it as {"customer_id": "id"}.', setting="joinKey")
        return [[] for _ in slaves]
    return [_check_key(check, master, slave, each) for slave, each in zip(slaves, pairs, strict=True)]


def _check_key(
    check: Check[HashJoin.Settings], master: Record, slave: Record, pairs: dict[str, str]
) -> JoinKey:
    key = []
    for name, other in pairs.items():
        left, right = find_field(check, "joinKey", name, master), find_field(check, "joinKey", other, slave)
        if not (left and right):
            continue
        if type := _key_type(left.type, right.type):
            key.append((name, other, type))
        else:
            check.error(
                f'"{name}" is {left.type} in the master, but "{other}" is {right.type} in the slave.',
                "Convert one of them in a Map, or change its record.",
                setting="joinKey",
                code="type-mismatch",
            )
    return key if len(key) == len(pairs) else []


def _key_type(first: Type, second: Type) -> Type | None:
    common = common_type(first, second)
    # A number has no exact decimal form, so the decimal gives way.
    return next((each for each in (first, second) if common and each.kind == "number"), common)
