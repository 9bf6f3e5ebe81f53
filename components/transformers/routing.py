"""Code that fills a record for each output, and returns which of them to send."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from jobflow.api import (
    ALL,
    OK,
    SKIP,
    STOP,
    Batch,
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

from .bad_rows import BadRows, Fatal
from .batches import height_of, input_rows, merged, rows_in_doubt, run_on_columns

if TYPE_CHECKING:
    import polars as pl

    from jobflow.ctl.columns.program import Outcome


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

    def __init__(self, context: Context[Any], code: Code, bad_rows: BadRows | None = None) -> None:
        self.program: RunningProgram = context.start(code)
        self.bad_rows = bad_rows or BadRows()
        self._records = records = code.program.outputs
        ports = context.node.component.outputs
        self.outputs: dict[int, Output] = {
            n: context.output(ports.resolve(str(n)) or "") for n in sorted(records)
        }
        self._defaults = [records[n].defaults if n in records else {} for n in range(max(records) + 1)]
        self._strict = {number: record for number, record in records.items() if record.mandatory}
        self._all = tuple(self.outputs)

    def blank(self) -> list[Row]:
        defaults = self._defaults
        # This runs for every record, and a comprehension takes twice as long.
        return [defaults[0].copy()] if len(defaults) == 1 else [each.copy() for each in defaults]

    def chosen(self, returned: int | None, rows: Sequence[Row]) -> Sequence[int]:
        """The ports that a return code picks."""
        if returned == ALL:
            numbers: Sequence[int] = self._all
        elif returned == SKIP:
            return ()
        elif returned is None or returned < 0:
            raise Fatal(*self.program.stopped(returned).args)
        elif returned in self.outputs:
            numbers = (returned,)
        else:
            raise Fatal(f"{self.program.code.setting} returned port {returned}, which is not connected.")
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

    def transform_batches(self, inputs: Sequence[Batch | None]) -> dict[int, Batch]:
        """What each output gets for equally long batches, one for each `$in.N`. This blocks.

        None stands for rows of nulls.
        """
        outcome = run_on_columns(self.program, "transform", inputs)
        if outcome is None:
            batches = self.call_for_each("transform", input_rows(self.program, inputs))[0]
        else:
            batches = self._route_columns(outcome, inputs)
        self.bad_rows.advance(height_of(inputs))
        return batches

    def call_for_each(
        self, entry: str, calls: Iterable[Sequence[Row]], *, may_stop: bool = False
    ) -> tuple[dict[int, Batch], bool]:
        """What each output gets, and whether STOP ended it early."""
        function = self.program.instance.function(entry)
        buffers: dict[int, list[Row]] = {number: [] for number in self.outputs}
        # Most code has one output and sends every row to it, which needs no routing.
        is_single = len(self._defaults) == 1
        direct = (ALL, OK) if is_single and not self._strict else ()
        blank, first, is_stopped = self._defaults[0], buffers[0], False
        for position, inputs in enumerate(calls):
            rows = (blank.copy(),) if is_single else self.blank()
            try:
                returned = function(inputs, rows)
                if returned in direct:
                    first.append(rows[0])
                elif is_stopped := may_stop and returned == STOP:
                    break
                else:
                    for number in self.chosen(returned, rows):
                        buffers[number].append(rows[number])
            except JobflowError as error:
                self.bad_rows.add(position, error, self.program)
        return {number: Batch(self._records[number], rows) for number, rows in buffers.items()}, is_stopped

    def _route_columns(self, outcome: "Outcome", inputs: Sequence[Batch | None]) -> dict[int, Batch]:
        from .tables.holding import filtered

        returned, frames, doubtful = outcome
        is_uniform = not returned.has_nulls() and returned.min() == returned.max() == ALL
        masks = {n: None if is_uniform else returned.is_in([ALL, n]).fill_null(False) for n in self.outputs}
        faults = [] if is_uniform else [~returned.is_in([ALL, SKIP, *self.outputs]).fill_null(False)]
        for number, record in self._strict.items():
            nulls = (frames[number][name].is_null() for name in record.mandatory)
            faults += [each if masks[number] is None else each & masks[number] for each in nulls]
        for fault in faults:
            if fault.any():
                doubtful = fault if doubtful is None else doubtful | fault
        if doubtful is not None:
            return self._with_rows(doubtful, inputs, frames, masks)
        return {
            number: Batch(
                self._records[number], frames[number] if mask is None else filtered(frames[number], mask)
            )
            for number, mask in masks.items()
        }

    def _with_rows(
        self,
        doubtful: "pl.Series",
        inputs: Sequence[Batch | None],
        frames: "dict[int, pl.DataFrame]",
        masks: "dict[int, pl.Series | None]",
    ) -> dict[int, Batch]:
        """Run the rows in doubt one by one, and put what they give among the others."""
        function = self.program.instance.function("transform")
        sent: dict[int, dict[int, Row]] = {number: {} for number in self.outputs}
        for position, given in rows_in_doubt(self.program, inputs, doubtful):
            rows = self.blank()
            try:
                for number in self.chosen(function(given, rows), rows):
                    sent[number][position] = rows[number]
            except JobflowError as error:
                self.bad_rows.add(position, error, self.program)
        return {
            n: merged(self._records[n], frames[n], ~doubtful if mask is None else mask & ~doubtful, sent[n])
            for n, mask in masks.items()
        }

    async def send_batches(self, batches: dict[int, Batch]) -> None:
        for number, batch in batches.items():
            await self.outputs[number].send_batch(batch)
