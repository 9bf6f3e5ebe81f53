from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import Field

from jobflow import api
from jobflow.api import UNKNOWN, Check, DataComponent, JobflowError, Port, Ports, Project, Stream

from ..scripts import python_call, python_source

if TYPE_CHECKING:
    import polars as pl


class PythonTransform(DataComponent):
    """Call a Python function with a Polars frame for each input, and send the frame that it returns.

    The result must have the fields of the record on the output edge, or else those of the first input.
    """

    class Settings(api.Settings):
        function: str = Field(description="`module:function`.", pattern=python_source.TARGET)
        arguments: dict[str, Any] = Field({}, description="Keyword arguments, which follow the frames.")
        per_batch: bool = Field(
            False, description="Call it for each batch, in little memory, instead of once with all records."
        )

    inputs = Ports(Port("in", required=True), more=True)
    outputs = Ports(Port("out"))

    def check(self, check: Check[Settings]) -> None:
        self._record = check.declared("out") or check.input or UNKNOWN
        check.provide("out", self._record)
        if "function" not in check.unknown:
            python_source.check_function(check, check.settings.function)

    def referenced(self, project: Project, settings: Settings) -> list[str]:
        return python_source.reachable_code(project, *settings.function.split(":"))

    def process(self, stream: Stream[Settings]) -> None:
        from .tables.conforming import conformed
        from .tables.holding import ROWS_PER_FRAME, frames_of, whole

        context, settings = stream.context, stream.settings
        function = python_call.load(context.project, settings.function)
        arguments = deepcopy(settings.arguments)
        first, *others = context.inputs
        tables = [whole(frames_of(stream, port), context.inputs[port].record) for port in others]
        frames = frames_of(stream, first)
        for frame in frames if settings.per_batch else [whole(frames, context.inputs[first].record)]:
            # Clones share the data, but keep a function that changes a frame in place from other readers.
            given = [each.clone() for each in (frame, *tables)]
            result = python_call.call(context.project, partial(_collected, function, given), arguments)
            try:
                result = conformed(result, self._record, context.zone)
            except JobflowError as error:
                raise JobflowError(
                    f"In the result of {settings.function}: {error.message}", error.hint
                ) from None
            for piece in result.iter_slices(ROWS_PER_FRAME):
                stream.send(piece)


def _collected(function: Any, frames: "list[pl.DataFrame]", /, **arguments: Any) -> Any:
    import polars as pl

    result = function(*frames, **arguments)
    return result.collect() if isinstance(result, pl.LazyFrame) else result
