from typing import Any

from pydantic import Field

from jobflow import api
from jobflow.api import Check, Component, Context, Ctl, Group, Port, Ports, Row, Token

from ..transformers.routing import Router, compile_routed


async def next_tuple(context: Context[Any], *, may_be_incomplete: bool, hint: str) -> dict[str, Token]:
    """One token from each input that has not ended, by port."""
    taken = {name: await port.token() for name, port in context.inputs.items()}
    found = {name: token for name, token in taken.items() if token}
    if found and len(found) < len(taken) and not may_be_incomplete:
        silent = (
            edge.source.id for name in taken if name not in found for edge in context.node.incoming[name]
        )
        sources = " and ".join(f'"{id}"' for id in silent)
        await context.halt_when_drained(f"A tuple is incomplete: no token came from {sources}.", hint)
    return found


class Combine(Component):
    """Take one token from each input, and compute output records from them."""

    class Settings(api.Settings):
        transform: Ctl = Field(description="Reads `$in.0` to `$in.N`; writes and routes like Map.")
        incomplete_tuples: bool = Field(
            False, description="Carry on after an input ends, with its fields null."
        )

    inputs = Ports(Port("in"), more=True)
    outputs = Ports(Port("out"), more=True)

    def check(self, check: Check[Settings]) -> None:
        self._slots = check.input_slots()
        if not self._slots:
            check.error("Nothing is connected to its inputs.", code="open-port")
        self._code = compile_routed(check, "transform", self._slots)

    async def run(self, context: Context[Settings]) -> None:
        router = Router(context, self._code)
        numbers = dict(zip(context.inputs, self._slots, strict=True))
        nulls: list[Row] = [{}] * (max(self._slots) + 1)
        for number, slot in self._slots.items():
            nulls[number] = dict.fromkeys(slot.record.fields)
        hint = 'To carry on with nulls, set "incompleteTuples".'
        while tokens := await next_tuple(
            context, may_be_incomplete=context.settings.incomplete_tuples, hint=hint
        ):
            rows = nulls.copy()
            for name, token in tokens.items():
                rows[numbers[name]] = token.row
            await router.transform(Group(tokens.values()).token(), rows)
