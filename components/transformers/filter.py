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
    RunningProgram,
    Token,
)

from .bad_rows import ERROR_PORT, BadRows, provide_error_port
from .batches import evaluate_batch, evaluate_rows, input_rows, portions

_NULL = "filterExpression is null, which is neither true nor false."


class Filter(Component):
    """Pass on the records for which an expression is true."""

    class Settings(api.Settings):
        filter_expression: Ctl = Field(description="A boolean expression on `$in.0`.")

    inputs = Ports(Port("in", required=True))
    outputs = Ports(Port("out", "The expression is true."), Port("rejected", "It is false."), ERROR_PORT)
    keeps_record = True
    column_settings = ("filterExpression",)

    def check(self, check: Check[Settings]) -> None:
        if not check.missing:
            self._code = check.expression("filterExpression", check.input_slots())
        provide_error_port(check)

    async def run(self, context: Context[Settings]) -> None:
        program, bad_rows = context.start(self._code), BadRows(context)
        outputs = {True: context.output("out"), False: context.output("rejected")}
        wanted = [verdict for verdict, output in outputs.items() if output]
        while (item := await context.inputs["in"].item()) is not None:
            if isinstance(item, Token):
                if (verdict := _test(program, item, bad_rows)) is None:
                    await bad_rows.send(item)
                else:
                    await outputs[verdict].send(item.row, item)
                continue
            for batch in portions(program, "evaluate", item):
                for verdict, part in (
                    await context.compute(_split, program, batch, bad_rows, wanted)
                ).items():
                    await outputs[verdict].send_batch(part)
                await bad_rows.send(batch)


class Condition(Filter):
    """Route each token by an expression: the name that Filter goes by in jobflows."""


def _test(program: RunningProgram, token: Token, bad_rows: BadRows) -> bool | None:
    try:
        return program.test(token, (token.row,))
    except JobflowError as error:
        bad_rows.add(0, error, program)
        return None
    finally:
        bad_rows.advance(1)


def _split(program: RunningProgram, batch: Batch, bad_rows: BadRows, wanted: list[bool]) -> dict[bool, Batch]:
    """The rows with each of the wanted verdicts. A row that failed has neither."""
    if batch.is_columnar:
        from .tables.holding import filtered

        mask = evaluate_batch(program, batch, bad_rows, null_problem=_NULL)
        parts = {
            each: Batch(batch.record, filtered(batch.frame(), mask if each else ~mask)) for each in wanted
        }
    else:
        verdicts = evaluate_rows(
            program, enumerate(input_rows(program, [batch])), bad_rows, null_problem=_NULL
        )
        parts = {
            each: Batch(
                batch.record, [row for row, it in zip(batch.rows(), verdicts, strict=True) if it is each]
            )
            for each in wanted
        }
    bad_rows.advance(len(batch))
    return parts
