"""The rows for which CTL fails: they go to the error port, or else the first one fails the job."""

from typing import Any

from jobflow.api import Batch, Check, Context, CtlError, JobflowError, Port, Record, RunningProgram, Token

ERROR_PORT = Port(
    "error",
    "Records for which the code fails, with `errorMessage` added. If not connected, the job fails.",
    numbered=False,
)

_MESSAGE = Record.of(errorMessage="string")


class Fatal(JobflowError):
    """A failure of the whole component, such as STOP, which no error port takes."""


def provide_error_port(check: Check[Any]) -> None:
    if check.input and ERROR_PORT.name in check.outputs:
        check.provide(ERROR_PORT.name, check.input + _MESSAGE)


class BadRows:
    """Without a context, there is no error port."""

    def __init__(self, context: Context[Any] | None = None) -> None:
        self._context = context
        self._port = context.output(ERROR_PORT.name) if context else None
        self._rows_before = 0
        # By position in the batch at hand.
        self._messages: dict[int, str] = {}

    def advance(self, count: int) -> None:
        self._rows_before += count

    def add(self, position: int, error: JobflowError, program: RunningProgram) -> None:
        located = program.located(error) if isinstance(error, CtlError) else error
        if self._context and self._port and not (isinstance(error, Fatal) or program.is_hopeless):
            self._messages[position] = self._context.mask(located.message)
        elif self._context and not self._context.is_graph:
            raise located
        else:
            number = self._rows_before + position + 1
            raise JobflowError(f"Record {number}: {located.message}", located.hint) from error

    async def send(self, source: Batch | Token) -> None:
        """Send the rows of `source` that have failed."""
        messages, self._messages = self._messages, {}
        if not (messages and self._port):
            return
        if isinstance(source, Token):
            await self._port.send(source.row | {"errorMessage": messages[0]}, source)
        elif source.is_columnar:
            import polars as pl

            column = pl.Series("errorMessage", list(messages.values()), pl.String)
            await self._port.send_batch(source.frame()[list(messages)].with_columns(column))
        else:
            rows = source.rows()
            await self._port.send_batch([rows[at] | {"errorMessage": text} for at, text in messages.items()])
