"""Concatenate and Merge: several inputs become one, in a fixed order."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pydantic import Field

from jobflow import api
from jobflow.api import Check, Component, Context, DataComponent, JobflowError, Port, Ports, Stream, to_text

from .keys import Items, check_sort_keys, sort_keys

if TYPE_CHECKING:
    import polars as pl

    from .tables.ordering import Order


class _Gathering(Component):
    inputs = Ports(Port("in", required=True), more=True)
    outputs = Ports(Port("out"))
    keeps_record = True
    merges_inputs = True
    sure_output = "out"


class Concatenate(_Gathering):
    """Send all records of the first input, then all of the second, and so on. Fields are copied by name."""

    async def run(self, context: Context[Any]) -> None:
        output = context.output("out")
        for source in context.inputs.values():
            while (item := await source.item()) is not None:
                await output.forward(item)


class Merge(_Gathering, DataComponent):
    """Merge sorted inputs into one sorted output. A record that is out of order fails the job."""

    class Settings(api.Settings):
        merge_key: Items = Field(min_length=1, description="The order of every input, written as for Sort.")

    def check(self, check: Check[Settings]) -> None:
        check_sort_keys(check, "mergeKey", check.settings.merge_key)

    def process(self, stream: Stream[Settings]) -> None:
        from .tables.ordering import Order, merge_frames

        record = stream.context.inputs["in"].record
        order = Order(sort_keys(record, stream.settings.merge_key), list(record.fields))
        for frame in merge_frames((_in_order(stream, port, order) for port in stream.context.inputs), order):
            stream.send(frame)


def _in_order(stream: Stream[Any], port: str, order: "Order") -> "Iterator[pl.DataFrame]":
    from .tables.holding import ROWS_PER_FRAME, frames_of, gathered

    last, count = None, 0
    for frame in gathered(frames_of(stream, port), ROWS_PER_FRAME):
        joined = frame if last is None else last.vstack(frame)
        if (row := order.first_misplaced(joined)) is not None:
            before, after = (to_text(order.values_at(joined, each)) for each in (row - 1, row))
            raise JobflowError(
                f"Input {Merge.inputs.number(port)} is not sorted: its record {max(count, 1) + row} "
                f"has the key {after}, which follows {before}.",
                'Put a Sort before it, or correct "mergeKey".',
            )
        last, count = frame.tail(1), count + frame.height
        yield frame
