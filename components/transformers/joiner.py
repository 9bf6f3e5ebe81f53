"""What all joins share: their settings, their check, and making a record of each pair."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from jobflow import api
from jobflow.api import (
    UNKNOWN,
    Batch,
    Check,
    Code,
    Ctl,
    DataComponent,
    Record,
    Slot,
    Stream,
    Type,
    common_type,
)

from .batches import portions
from .keys import find_field, nullable, require_fixed
from .routing import Router

if TYPE_CHECKING:
    import polars as pl

    from .tables.spilling import Room

# For each key field: its name in the master, its name in the slave, and the type they are compared in.
JoinKey = list[tuple[str, str, Type]]


class TransformSettings(api.Settings):
    transform: Ctl = Field(
        "", description="Reads `$in.N` and writes `$out.0`. Without it, all fields are copied by name."
    )


class KeySettings(TransformSettings):
    join_key: dict[str, str] | list[str] | list[dict[str, str]] = Field(
        description="Master fields to slave fields, or names that both have, or an object for each slave."
    )
    slave_duplicates: Literal["all", "first", "last"] = Field(
        "all", description="Which of a slave's records with one key are joined."
    )


class JoinSettings(KeySettings):
    join_type: Literal["inner", "left", "full", "leftOuter", "fullOuter"] = Field(
        "inner", description="`left` keeps masters without a match, and `full` such slaves too."
    )


class Joiner(DataComponent):
    """Pairs the records of the first input with those of the others, and makes one record of each pair."""

    column_settings = ("transform",)
    result_port, unmatched_port = "out", "unmatched"

    def find_keys(self, check: Check[Any], master: Record, slaves: list[Record]) -> list[JoinKey]:
        return check_join_keys(check, master, slaves)

    def check(self, check: Check[Any]) -> None:
        if check.missing or not require_fixed(check, "joinKey", "joinType"):
            return
        self._kind = kind = getattr(check.settings, "join_type", "inner").removesuffix("Outer")
        self._ports = self.inputs.in_order(check.inputs)
        master, *slaves = (check.inputs[port] for port in self._ports)
        self._keys = self.find_keys(check, master, slaves)
        sides = [nullable(master) if kind == "full" else master]
        sides += [slave if kind == "inner" else nullable(slave) for slave in slaves]
        self._numbers = [self.inputs.number(port) or 0 for port in self._ports]
        self._code: Code | None = None
        check.provide(self.unmatched_port, master)
        if check.settings.transform.strip():
            slots = {number: Slot(side) for number, side in zip(self._numbers, sides, strict=True)}
            self._code = check.program("transform", slots, {0: check.output_slot(self.result_port)})
            self._record = self._code.program.outputs[0]
            read = [self._code.program.read[number] for number in self._numbers]
        else:
            self._record = self._combine(check, sides, is_full=kind == "full")
            read = [set(self._record.fields)] * len(sides)
        self._carried = [
            Record(field for field in side if field.name in names)
            for side, names in zip(sides, read, strict=True)
        ]
        check.provide(self.result_port, self._record)

    def _combine(self, check: Check[Any], sides: list[Record], *, is_full: bool) -> Record:
        """The fields of all sides. Only a key may be on two of them, since its values agree."""
        if any(side is UNKNOWN for side in sides) or not all(self._keys):
            return UNKNOWN
        wanted = check.declared(self.result_port)
        fields = dict(sides[0].fields)
        for side, key in zip(sides[1:], self._keys, strict=True):
            shared = {name: type for name, other, type in key if name == other}
            for field in side:
                if field.name not in fields:
                    fields[field.name] = field
                elif field.name in shared and is_full:
                    known = fields[field.name]
                    fields[field.name] = known._replace(type=key_type(known.type, field.type) or known.type)
                elif field.name not in shared and (wanted is None or field.name in wanted):
                    check.error(
                        f'More than one input has the field "{field.name}".',
                        'Say which one is meant in "transform".',
                        code="ambiguous-field",
                    )
        return Record(field for field in fields.values() if wanted is None or field.name in wanted)

    def sender(self, stream: Stream[Any], port: str) -> "Callable[[pl.DataFrame], None] | None":
        return (lambda frame: stream.send(frame, port)) if stream.context.output(port) else None

    def pairs(self, stream: Stream[Any], room: "Room") -> "Iterator[list[pl.DataFrame]]":
        """Equally long frames, one for each input, with the fields that are carried."""
        raise NotImplementedError

    def process(self, stream: Stream[Any]) -> None:
        from .tables.joining import side_by_side
        from .tables.spilling import Room

        router = Router(stream.context, self._code) if self._code else None
        with Room(stream) as room:
            for sides in self.pairs(stream, room):
                if router:
                    self._transform(stream, router, sides)
                else:
                    stream.send(side_by_side(sides, self._record), self.result_port)

    def _transform(self, stream: Stream[Any], router: Router, sides: "list[pl.DataFrame]") -> None:
        parts = (portions(router.program, "transform", each) for each in map(Batch, self._carried, sides))
        for batches in zip(*parts, strict=True):
            stream.send(router.transform_batches(self._as_inputs(batches))[0], self.result_port)

    def _as_inputs(self, batches: Sequence[Batch]) -> list[Batch | None]:
        by_number = dict(zip(self._numbers, batches, strict=True))
        return [by_number.get(number) for number in range(self._numbers[-1] + 1)]


def check_join_keys(
    check: Check[Any],
    master: Record,
    slaves: list[Record],
    name_in: Callable[[Record, str], str] = lambda record, written: written,
) -> list[JoinKey]:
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
    return [
        _check_key(
            check,
            master,
            slave,
            {name_in(master, name): name_in(slave, other) for name, other in each.items()},
        )
        for slave, each in zip(slaves, pairs, strict=True)
    ]


def _check_key(check: Check[Any], master: Record, slave: Record, pairs: dict[str, str]) -> JoinKey:
    key = []
    for name, other in pairs.items():
        left, right = find_field(check, "joinKey", name, master), find_field(check, "joinKey", other, slave)
        if not (left and right):
            continue
        if type := key_type(left.type, right.type):
            key.append((name, other, type))
        else:
            check.error(
                f'"{name}" is {left.type} in the master, but "{other}" is {right.type} in the slave.',
                "Convert one of them in a Map, or change its record.",
                setting="joinKey",
                code="type-mismatch",
            )
    return key if len(key) == len(pairs) else []


def key_type(first: Type, second: Type) -> Type | None:
    common = common_type(first, second)
    # A number has no exact decimal form, so the decimal gives way.
    return next((each for each in (first, second) if common and each.kind == "number"), common)
