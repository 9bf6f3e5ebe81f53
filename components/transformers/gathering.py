"""Concatenate and Merge: several inputs become one, in a fixed order."""

from typing import Any

from pydantic import Field

from jobflow import api
from jobflow.api import Check, Component, Context, DataComponent, Port, Ports, Stream

from .keys import Items, check_sort_keys, sort_keys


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
        from .tables.ordering import Order, merge_frames, sorted_frames

        order = Order(sort_keys(stream.context.inputs["in"].record, stream.settings.merge_key))
        inputs = (sorted_frames(stream, port, order.keys, "mergeKey") for port in stream.context.inputs)
        for frame in merge_frames(inputs, order):
            stream.send(frame)
