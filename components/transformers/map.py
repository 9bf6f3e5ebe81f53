from pydantic import Field

from jobflow import api
from jobflow.api import Check, Component, Context, Ctl, JobflowError, Port, Ports, Token

from .bad_rows import ERROR_PORT, BadRows, provide_error_port
from .batches import portions
from .routing import Router, compile_routed


class Map(Component):
    """Compute output records from each input record."""

    class Settings(api.Settings):
        transform: Ctl = Field(
            description="Reads `$in.0`, writes `$out.N`, and may return a port, SKIP or STOP."
        )

    inputs = Ports(Port("in", required=True))
    outputs = Ports(Port("out"), ERROR_PORT, more=True)
    sure_output = "out"
    column_settings = ("transform",)

    def check(self, check: Check[Settings]) -> None:
        self._code = compile_routed(check, "transform", check.input_slots())
        provide_error_port(check)

    async def run(self, context: Context[Settings]) -> None:
        router = Router(context, self._code, BadRows(context))
        while (item := await context.inputs["in"].item()) is not None:
            if isinstance(item, Token):
                await _transform_token(router, item)
                continue
            for batch in portions(router.program, "transform", item):
                await router.send_batches(await context.compute(router.transform_batches, [batch]))
                await router.bad_rows.send(batch)


async def _transform_token(router: Router, token: Token) -> None:
    rows = router.blank()
    try:
        numbers = router.chosen(router.program.call("transform", token, (token.row,), rows), rows)
    except JobflowError as error:
        router.bad_rows.add(0, error, router.program)
        await router.bad_rows.send(token)
    else:
        for number in numbers:
            await router.outputs[number].send(rows[number], token)
    router.bad_rows.advance(1)
