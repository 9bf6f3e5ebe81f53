from pydantic import Field

from jobflow import api
from jobflow.api import Batch, Check, Component, Context, Ctl, Port, Ports, Row, Token

from .routing import Router, compile_routed


class Map(Component):
    """Compute output records from each input record."""

    class Settings(api.Settings):
        transform: Ctl = Field(
            description="Reads `$in.0`, writes `$out.N`, and may return a port, SKIP or STOP."
        )

    inputs = Ports(Port("in", required=True))
    outputs = Ports(Port("out"), more=True)
    sure_output = "out"

    def check(self, check: Check[Settings]) -> None:
        self._code = compile_routed(check, "transform", check.input_slots())

    async def run(self, context: Context[Settings]) -> None:
        router = Router(context, self._code)
        while (item := await context.inputs["in"].item()) is not None:
            if isinstance(item, Token):
                await router.transform(item, (item.row,))
            else:
                await router.send_buffers(await context.compute(_transform_rows, router, item))


def _transform_rows(router: Router, batch: Batch) -> dict[int, list[Row]]:
    transform, buffers = router.program.instance.function("transform"), router.buffers()
    with router.program.locating_errors():
        for row in batch.rows():
            rows = router.blank()
            router.collect(transform((row,), rows), rows, buffers)
    return buffers
