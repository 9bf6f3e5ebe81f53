from collections.abc import Iterator
from typing import Any

from pydantic import Field

from jobflow import api
from jobflow.api import Batch, Check, Component, Context, Ctl, Port, Ports, Token

from .collecting import Collector, rows_with
from .routing import Router, compile_routed


class Normalizer(Component):
    """Make any number of records from each input record."""

    class Settings(api.Settings):
        normalize: Ctl = Field(
            description="Defines `count()`, `transform(integer idx)` and, if needed, `clean()`."
        )

    inputs = Ports(Port("in", required=True))
    outputs = Ports(Port("out"), more=True)

    def check(self, check: Check[Settings]) -> None:
        entries = ("integer count()", "integer transform(integer idx)", "void clean()?")
        self._code = compile_routed(check, "normalize", check.input_slots(), entries)

    async def run(self, context: Context[Settings]) -> None:
        router = Collector(context, self._code)
        while (item := await context.inputs["in"].item()) is not None:
            if isinstance(item, Token):
                await _expand_token(router, item)
                continue
            pieces = _expand_rows(router, item)
            while batches := await context.compute(next, pieces, None):
                await router.send_batches(batches)


def _indexes(router: Router, count: Any) -> range:
    if count is None or count < api.SKIP:
        raise router.program.stopped(count)
    return range(count)


async def _expand_token(router: Router, token: Token) -> None:
    program, inputs = router.program, (token.row,)
    for index in _indexes(router, program.call("count", token, inputs, router.blank())):
        part, rows = token.nth(index), router.blank()
        await router.send(program.call("transform", part, inputs, rows, index), rows, part)
    if program.program.defines("clean"):
        program.call("clean", token.nth("clean"), inputs, router.blank())


def _expand_rows(collector: Collector, batch: Batch) -> Iterator[dict[int, Batch]]:
    """In pieces, since one record may become millions."""
    program, unused, clean = collector.program, collector.blank(), collector.function("clean")
    count, transform = program.instance.function("count"), program.instance.function("transform")
    with program.locating_errors():
        for inputs in zip(rows_with(batch, program.program.read[0])):
            for index in _indexes(collector, count(inputs, unused)):
                rows = collector.blank()
                if collector.add(transform(inputs, rows, index), rows):
                    yield collector.take()
            if clean:
                clean(inputs, unused)
    yield collector.take()
