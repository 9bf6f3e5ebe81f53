"""Denormalizer and Rollup: CTL that sees the records of each group one after another."""

from collections.abc import Callable, Collection, Iterable, Iterator
from copy import deepcopy
from itertools import chain, count, groupby
from operator import itemgetter
from typing import Any

from pydantic import Field

from jobflow.api import (
    ROWS_PER_BATCH,
    SKIP,
    Batch,
    Check,
    Ctl,
    DataComponent,
    JobflowError,
    Port,
    Ports,
    Record,
    Row,
    Stream,
    did_you_mean,
)

from .collecting import Collector, rows_with
from .keys import Items, check_keys, key_names, require_fixed
from .routing import compile_routed
from .sort import HoldingSettings

_KEY = "The fields to group by. With none, all is one group."
_NO_ACCUMULATOR = "VoidMetadata"


class _GroupSettings(HoldingSettings):
    sorted: bool = Field(
        False, description="A group is a run of neighbours with equal keys. Nothing is held."
    )


def _rows(stream: Stream[Any], names: Collection[str]) -> Iterator[Row]:
    return chain.from_iterable(rows_with(batch, names) for batch in stream.batches())


def _regrouped(stream: Stream[Any], key: list[str], names: Collection[str]) -> Iterator[list[Row]]:
    from .tables.holding import frames_of, pick
    from .tables.regrouping import regrouped
    from .tables.spilling import Room

    record = Record(field for field in stream.context.inputs["in"].record if field.name in names)
    with Room(stream) as room:
        for frame in regrouped((pick(each, record.fields) for each in frames_of(stream)), key, room):
            for piece in frame.iter_slices(ROWS_PER_BATCH):
                stream.check_cancelled()
                yield Batch(record, piece).rows()


def _groups(stream: Stream[Any], key: list[str], read: set[str]) -> Iterator[Iterable[Row]]:
    """In the order in which they were first seen. Null keys are equal."""
    names = key_names(stream.context.inputs["in"].record, key)
    rows: Iterator[Row]
    if names and not stream.settings.sorted:
        rows = chain.from_iterable(_regrouped(stream, names, read.union(names)))
    else:
        rows = _rows(stream, read.union(names))
    return (group for _, group in groupby(rows, itemgetter(*names) if names else lambda row: None))


def _send(stream: Stream[Any], collector: Collector) -> None:
    for number, batch in collector.take().items():
        stream.send(batch, str(number) if number else "out")


class Denormalizer(DataComponent):
    """Make one record from each group of records. The input need not be sorted."""

    class Settings(_GroupSettings):
        denormalize: Ctl = Field(description="Defines `append()`, `transform()` and, if needed, `clean()`.")
        key: Items = Field([], description=_KEY)
        group_size: int | None = Field(None, ge=1, description="Group this many records, instead of by key.")
        incomplete_group_allowed: bool = Field(False, description="The last group may be below `groupSize`.")

    inputs = Ports(Port("in", required=True))
    outputs = Ports(Port("out"), more=True)

    def check(self, check: Check[Settings]) -> None:
        check_keys(check, "key", check.settings.key)
        if check.settings.key and check.settings.group_size:
            check.warning('This is ignored, because "groupSize" is set.', setting="key")
        entries = ("integer append()", "integer transform()", "void clean()?")
        self._code = compile_routed(check, "denormalize", check.input_slots(), entries)

    def process(self, stream: Stream[Settings]) -> None:
        collector, settings, read = (
            Collector(stream.context, self._code),
            stream.settings,
            self._code.program.read[0],
        )
        append, transform = map(collector.program.instance.function, ("append", "transform"))
        clean, unused = collector.function("clean"), collector.blank()
        with collector.program.locating_errors():
            for group in (
                _by_size(stream, read) if settings.group_size else _groups(stream, settings.key, read)
            ):
                rows = collector.blank()
                for inputs in zip(group):
                    returned = append(inputs, rows)
                    if returned is None or returned < SKIP:
                        raise collector.program.stopped(returned)
                if collector.add(transform(inputs, rows), rows):
                    _send(stream, collector)
                if clean:
                    clean(inputs, unused)
        _send(stream, collector)


def _by_size(stream: Stream[Denormalizer.Settings], read: set[str]) -> Iterator[list[Row]]:
    size, group = stream.settings.group_size, []
    for row in _rows(stream, read):
        group.append(row)
        if len(group) == size:
            yield group
            group = []
    if group and not stream.settings.incomplete_group_allowed:
        raise JobflowError(
            f"The last group has {len(group)} of {size} records.",
            'Set "incompleteGroupAllowed" if that is expected.',
        )
    if group:
        yield group


class Rollup(DataComponent):
    """Make any number of records from each group, during it and at its end. The input need not be sorted."""

    class Settings(_GroupSettings):
        transform: Ctl = Field(
            description="Defines `initGroup`, `updateGroup`, `finishGroup`, `updateTransform` and `transform`."
        )
        group_key: Items = Field([], description=_KEY)
        group_accumulator: str = Field(
            _NO_ACCUMULATOR, description="The record that each group gets one of, to keep its state in."
        )

    inputs = Ports(Port("in", required=True))
    outputs = Ports(Port("out"), more=True)

    def check(self, check: Check[Settings]) -> None:
        check_keys(check, "groupKey", check.settings.group_key)
        if not require_fixed(check, "groupAccumulator"):
            return
        name, records = (
            check.settings.group_accumulator,
            {_NO_ACCUMULATOR: Record(), **check.interface.records},
        )
        if name not in records:
            raise JobflowError(
                f'There is no record "{name}" for groupAccumulator.', did_you_mean(name, records)
            )
        self._accumulator = records[name]
        entries = (
            f"void initGroup({name} group)",
            f"boolean updateGroup({name} group)",
            f"boolean finishGroup({name} group)",
            f"integer updateTransform(integer counter, {name} group)",
            f"integer transform(integer counter, {name} group)",
        )
        self._code = compile_routed(check, "transform", check.input_slots(), entries)

    def process(self, stream: Stream[Settings]) -> None:
        collector = Collector(stream.context, self._code)
        start, update, finish = map(
            collector.program.instance.function, ("initGroup", "updateGroup", "finishGroup")
        )
        during, after = map(collector.program.instance.function, ("updateTransform", "transform"))
        defaults, unused = self._accumulator.defaults, collector.blank()
        copy = deepcopy if any(isinstance(each, list | dict) for each in defaults.values()) else dict

        def send_all(transform: Callable[..., Any]) -> None:
            for counter in count():
                rows = collector.blank()
                if (returned := transform(inputs, rows, counter, accumulator)) == SKIP:
                    return
                if collector.add(returned, rows):
                    _send(stream, collector)

        with collector.program.locating_errors():
            for group in _groups(stream, stream.settings.group_key, self._code.program.read[0]):
                accumulator, is_first = copy(defaults), True
                for inputs in zip(group):
                    if is_first:
                        start(inputs, unused, accumulator)
                        is_first = False
                    if update(inputs, unused, accumulator):
                        send_all(during)
                if finish(inputs, unused, accumulator):
                    send_all(after)
        _send(stream, collector)
