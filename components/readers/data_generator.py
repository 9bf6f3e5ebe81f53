from collections.abc import Iterable
from itertools import count, islice

from pydantic import Field

from jobflow import api
from jobflow.api import ROWS_PER_BATCH, STOP, Check, Component, Context, Ctl, Port, Ports, Row

from ..transformers.routing import Router, compile_routed


class DataGenerator(Component):
    """Make records with CTL."""

    class Settings(api.Settings):
        generate: Ctl = Field(description="Statements, or a program with `generate()`, that write `$out.N`.")
        records_number: int = Field(
            1, description="How often to call it. If negative, until it returns STOP."
        )

    outputs = Ports(Port("out", required=True), more=True)

    def check(self, check: Check[Settings]) -> None:
        self._code = compile_routed(check, "generate", {}, ("integer generate()",))

    async def run(self, context: Context[Settings]) -> None:
        router, total = Router(context, self._code), context.settings.records_number
        ordinals = iter(count() if total < 0 else range(total))
        if context.is_graph:
            is_stopped = False
            while not is_stopped and (chunk := list(islice(ordinals, ROWS_PER_BATCH))):
                buffers = router.buffers()
                is_stopped = await context.compute(_generate_rows, router, chunk, buffers, total < 0)
                await router.send_buffers(buffers)
            return
        for ordinal in ordinals:
            token, rows = context.origin.nth(ordinal), router.blank()
            returned = router.program.call("generate", token, (), rows)
            if total < 0 and returned == STOP:
                return
            await router.send(returned, rows, token)


def _generate_rows(
    router: Router, chunk: Iterable[int], buffers: dict[int, list[Row]], may_stop: bool
) -> bool:
    generate = router.program.instance.function("generate")
    with router.program.locating_errors():
        for _ in chunk:
            rows = router.blank()
            returned = generate((), rows)
            if may_stop and returned == STOP:
                return True
            router.collect(returned, rows, buffers)
    return False
