"""A job's lookup tables, checked against its records."""

from collections.abc import Callable
from datetime import tzinfo
from typing import TYPE_CHECKING, Any, NamedTuple

from jobflow.ctl.types import UNKNOWN, Record, Row
from jobflow.errors import JobflowError, did_you_mean
from jobflow.model.document import Pointer
from jobflow.model.jobfile import LookupSpec
from jobflow.model.values import coerce

if TYPE_CHECKING:
    from jobflow.model.job import Job, Node

_UNUSABLE_KEYS = ("list", "map", "variant")


class Lookup(NamedTuple):
    spec: LookupSpec
    record: Record
    # The fields whose types `get` takes: the key, then the start of each range.
    arguments: tuple[str, ...]
    rows: list[Row]
    # The reader that fills it. It is no part of the job's graph.
    source: "Node | None"


def source_id(name: str) -> str:
    return f"lookup:{name}"


def check_lookup(
    job: "Job",
    pointer: Pointer,
    spec: LookupSpec,
    zone: tzinfo,
    read_source: "Callable[[Record], Node | None]",
) -> Lookup:
    records = job.interface.records
    record = records.get(spec.record, UNKNOWN)
    arguments = (*spec.key, *(each.start for each in spec.ranges))
    if record is UNKNOWN:
        hint = did_you_mean(spec.record, records) or 'Declare it under "records".'
        job.report((*pointer, "record"), "unknown-record", f'There is no record "{spec.record}".', hint)
        return Lookup(spec, record, arguments, [], None)
    if not arguments:
        job.report(pointer, "missing", 'A lookup table needs a "key" or "ranges".', key=True)
    for name in (*arguments, *(each.end for each in spec.ranges)):
        place = (*pointer, "key" if name in spec.key else "ranges")
        if name not in record:
            job.report(
                place,
                "unknown-field",
                f'{spec.record} has no field "{name}".',
                did_you_mean(name, record.fields),
            )
        elif record[name].type.kind in _UNUSABLE_KEYS:
            job.report(place, "type-mismatch", f'"{name}" is a {record[name].type}, which cannot be a key.')
    rows = []
    for index, written in enumerate(spec.data):
        try:
            rows.append(_row(written, record, zone))
        except JobflowError as error:
            job.report((*pointer, "data", index), "bad-value", error.message, error.hint)
    return Lookup(spec, record, arguments, rows, read_source(record))


def _row(written: dict[str, Any], record: Record, zone: tzinfo) -> Row:
    for name in (name for name in written if name not in record):
        raise JobflowError(f'{record.name} has no field "{name}".', did_you_mean(name, record.fields))
    row = record.defaults | {name: coerce(value, record[name].type, zone) for name, value in written.items()}
    record.require_values(row)
    return row
