from pydantic import Field

from jobflow import api
from jobflow.api import (
    Batch,
    Check,
    Component,
    Context,
    Ctl,
    JobflowError,
    Port,
    Ports,
    Row,
    RunningProgram,
    Token,
)


class Filter(Component):
    """Pass on the records for which an expression is true."""

    class Settings(api.Settings):
        filter_expression: Ctl = Field(description="A boolean expression on `$in.0`.")

    inputs = Ports(Port("in", required=True))
    outputs = Ports(Port("out", "The expression is true."), Port("rejected", "It is false."))
    keeps_record = True

    def check(self, check: Check[Settings]) -> None:
        if not check.missing:
            self._code = check.expression("filterExpression", check.input_slots())

    async def run(self, context: Context[Settings]) -> None:
        program = context.start(self._code)
        outputs = {True: context.output("out"), False: context.output("rejected")}
        while (item := await context.inputs["in"].item()) is not None:
            if isinstance(item, Token):
                await outputs[program.test(item, (item.row,))].send(item.row, item)
            else:
                for verdict, rows in (await context.compute(_split_rows, program, item)).items():
                    await outputs[verdict].send_batch(rows)


class Condition(Filter):
    """Route each token by an expression: the name that Filter goes by in jobflows."""


def _split_rows(program: RunningProgram, batch: Batch) -> dict[bool, list[Row]]:
    evaluate = program.instance.function("evaluate")
    split: dict[bool, list[Row]] = {True: [], False: []}
    with program.locating_errors():
        for row in batch.rows():
            verdict = evaluate((row,), ())
            if verdict is None:
                raise JobflowError("filterExpression is null, which is neither true nor false.")
            split[verdict].append(row)
    return split
