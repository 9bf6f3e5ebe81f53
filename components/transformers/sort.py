from pydantic import Field

from jobflow import api
from jobflow.api import Check, DataComponent, Port, Ports, Size, Stream

from .keys import Items, check_sort_keys, sort_keys


class HoldingSettings(api.Settings):
    """For a component that may have to hold a whole input."""

    memory_limit: Size | None = Field(
        None, description='The memory to use before records go to disk, such as "600MB".'
    )


class Sort(DataComponent):
    """Sort records. Equal keys keep their order, and null is lower than any value."""

    class Settings(HoldingSettings):
        sort_key: Items = Field(
            min_length=1, description="Fields, each written like `region` or `total desc`."
        )

    inputs = Ports(Port("in", required=True))
    outputs = Ports(Port("out"), more=True)
    keeps_record = True
    sure_output = "out"

    def check(self, check: Check[Settings]) -> None:
        check_sort_keys(check, "sortKey", check.settings.sort_key)

    def process(self, stream: Stream[Settings]) -> None:
        from .tables.holding import frames_of
        from .tables.ordering import Order
        from .tables.sorting import sort_frames
        from .tables.spilling import Room

        order = Order(sort_keys(stream.context.inputs["in"].record, stream.settings.sort_key))
        with Room(stream) as room:
            for frame in sort_frames(frames_of(stream), order, room, room.budget):
                for port in stream.context.outputs:
                    stream.send(frame, port)
