from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from pydantic import Field

from jobflow import api
from jobflow.api import Batch, Check, Code, Component, Context, Ctl, JobflowError, Port, Ports, Token
from jobflow.ctl.types import INTEGER

from .batches import evaluate_batch
from .keys import Items, check_keys, key_names
from .ranges import read_ranges

if TYPE_CHECKING:
    import polars as pl


class Partition(Component):
    """Send each record to one output: by code, by ranges, by a hash of its key, or else to each in turn."""

    class Settings(api.Settings):
        partition_source: Ctl = Field("", description="Statements, or `getOutputPort()`, that return a port.")
        partition_expression: Ctl = Field("", description="An expression on `$in.0` that gives a port.")
        partition_key: Items = Field([], description="The fields to hash, or the one that `ranges` are of.")
        ranges: Items = Field([], description='A range for each port, such as `["[0,5)", "[5,)"]`.')

    inputs = Ports(Port("in", required=True))
    outputs = Ports(Port("out", required=True), more=True)
    column_settings = ("partitionSource", "partitionExpression")
    keeps_record = True

    def check(self, check: Check[Settings]) -> None:
        settings = check.settings
        source, expression = settings.partition_source.strip(), settings.partition_expression.strip()
        if sum(map(bool, (source, expression, settings.partition_key))) > 1:
            check.error('Set only one of "partitionSource", "partitionExpression" and "partitionKey".')
        self._code: Code | None = None
        if source:
            self._code = check.program(
                "partitionSource", check.input_slots(), {}, ("integer getOutputPort()",)
            )
        elif expression:
            self._code = check.expression("partitionExpression", check.input_slots(), INTEGER)
        fields = check_keys(check, "partitionKey", settings.partition_key)
        if settings.ranges and all(fields) and "ranges" not in check.unknown:
            try:
                read_ranges(
                    settings.ranges,
                    list(filter(None, fields)),
                    self._numbers(check.outputs),
                    check.project.zone,
                )
            except JobflowError as error:
                check.error(error.message, error.hint, setting="ranges")

    def _numbers(self, ports: Iterable[str]) -> list[int]:
        return sorted(self.outputs.number(port) or 0 for port in ports)

    async def run(self, context: Context[Settings]) -> None:
        outputs = {self.outputs.number(port): output for port, output in context.outputs.items()}
        source, ports = context.inputs["in"], self._numbers(context.outputs)
        chooser = _ByCode(context, self._code, ports) if self._code else None
        choose = chooser.for_batch if chooser else _by_settings(context, ports)
        while (item := await source.item()) is not None:
            if isinstance(item, Token):
                port = chooser.for_token(item) if chooser else choose(Batch(source.record, [item.row]))[0]
                await outputs[port].send(item.row, item)
            else:
                for port, frame in await context.compute(_split, item, choose):
                    await outputs[port].send_batch(frame)


def _split(batch: Batch, choose: "Callable[[Batch], pl.Series]") -> "list[tuple[int, Any]]":
    from .tables.partitioning import split

    return split(batch, choose(batch))


def _by_settings(context: Context[Partition.Settings], ports: list[int]) -> "Callable[[Batch], pl.Series]":
    from .tables import partitioning

    record = context.inputs["in"].record
    fields = [record[name] for name in key_names(record, context.settings.partition_key)]
    if context.settings.ranges:
        ranges = read_ranges(context.settings.ranges, fields, ports, context.zone)
        return partitioning.by_ranges(fields[0], dict(zip(ports, ranges, strict=True)))
    return partitioning.by_hash(fields, ports) if fields else partitioning.in_turn(ports)


class _ByCode:
    def __init__(self, context: Context[Any], code: Code, ports: list[int]) -> None:
        self._program = context.start(code)
        self._entry = "getOutputPort" if code.setting == "partitionSource" else "evaluate"
        self._ports = ports

    def for_token(self, token: Token) -> int:
        return self._connected(self._program.call(self._entry, token, (token.row,)))

    def for_batch(self, batch: Batch) -> "pl.Series":
        ports = evaluate_batch(self._program, batch, entry=self._entry)
        for port in ports.unique(maintain_order=True):
            self._connected(port)
        return ports

    def _connected(self, port: int | None) -> int:
        if port is None or port == api.STOP:
            raise self._program.stopped(port)
        if port not in self._ports:
            raise JobflowError(f"{self._program.code.setting} returned port {port}, which is not connected.")
        return port
