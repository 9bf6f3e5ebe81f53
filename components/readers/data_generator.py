from functools import partial
from itertools import count, repeat
from typing import Any

from pydantic import Field

from jobflow import api
from jobflow.api import ROWS_PER_BATCH, STOP, Check, Component, Context, Ctl, Port, Ports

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
        if context.is_graph:
            await _generate_batches(context, router, total)
            return
        for ordinal in count() if total < 0 else range(total):
            token, rows = context.origin.nth(ordinal), router.blank()
            returned = router.program.call("generate", token, (), rows)
            if total < 0 and returned == STOP:
                return
            await router.send(returned, rows, token)


async def _generate_batches(context: Context[Any], router: Router, total: int) -> None:
    generate = partial(router.call_for_each, "generate", may_stop=total < 0)
    for done in count(0, ROWS_PER_BATCH) if total < 0 else range(0, total, ROWS_PER_BATCH):
        size = ROWS_PER_BATCH if total < 0 else min(ROWS_PER_BATCH, total - done)
        batches, is_stopped = await context.compute(generate, repeat((), size))
        router.bad_rows.advance(size)
        await router.send_batches(batches)
        if is_stopped:
            return
