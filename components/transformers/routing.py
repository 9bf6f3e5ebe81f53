"""Code that fills a record for each output, and returns which of them to send."""

from collections.abc import Sequence
from typing import Any

from jobflow.api import (
    ALL,
    SKIP,
    Check,
    Code,
    Context,
    JobflowError,
    Output,
    Row,
    RunningProgram,
    Slot,
    Token,
)

ERROR_PORT = "error"


def compile_routed(
    check: Check[Any],
    setting: str,
    inputs: dict[int, Slot],
    entries: Sequence[str] = ("integer transform()",),
) -> Code:
    """Compile code whose `$out.N` are the numbered outputs, and give those their records."""
    ports = check.node.component.outputs
    numbers = {port: ports.number(port) for port in [ports.resolve("0") or "", *check.outputs]}
    numbered = {number: port for port, number in numbers.items() if number is not None}
    code = check.program(
        setting, inputs, {n: check.output_slot(port) for n, port in numbered.items()}, entries
    )
    for number, port in numbered.items():
        check.provide(port, code.program.outputs[number])
    return code


class Router:
    """One run of such code."""

    def __init__(self, context: Context[Any], code: Code) -> None:
        self.program: RunningProgram = context.start(code)
        records = code.program.outputs
        ports = context.node.component.outputs
        self.outputs: dict[int, Output] = {
            n: context.output(ports.resolve(str(n)) or "") for n in sorted(records)
        }
        self._defaults = [records[n].defaults if n in records else {} for n in range(max(records) + 1)]
        self._strict = {number: record for number, record in records.items() if record.mandatory}
        self._all = tuple(self.outputs)

    def blank(self) -> list[Row]:
        return [defaults.copy() for defaults in self._defaults]

    def chosen(self, returned: int | None, rows: Sequence[Row]) -> Sequence[int]:
        """The ports that a return code picks."""
        if returned == ALL:
            numbers: Sequence[int] = self._all
        elif returned == SKIP:
            return ()
        elif returned is None or returned < 0:
            raise self.program.stopped(returned)
        elif returned in self.outputs:
            numbers = (returned,)
        else:
            raise JobflowError(
                f"{self.program.code.setting} returned port {returned}, which is not connected."
            )
        for number, record in self._strict.items():
            if number in numbers:
                record.require_values(rows[number])
        return numbers

    async def send(self, returned: int | None, rows: Sequence[Row], token: Token) -> None:
        for number in self.chosen(returned, rows):
            await self.outputs[number].send(rows[number], token)

    async def transform(self, token: Token, inputs: Sequence[Row]) -> None:
        rows = self.blank()
        await self.send(self.program.call("transform", token, inputs, rows), rows, token)

    def buffers(self) -> dict[int, list[Row]]:
        return {number: [] for number in self.outputs}

    def collect(self, returned: int | None, rows: Sequence[Row], buffers: dict[int, list[Row]]) -> None:
        for number in self.chosen(returned, rows):
            buffers[number].append(rows[number])

    async def send_buffers(self, buffers: dict[int, list[Row]]) -> None:
        for number, rows in buffers.items():
            await self.outputs[number].send_batch(rows)
