"""SimpleCopy and TokenGather: forks and merges."""

from typing import Any

from jobflow.api import Check, Component, Context, Input, Port, Ports, Record, Row, Token


class SimpleCopy(Component):
    """Send each token to every output.

    If an output's record has the same types in the same order but other names, fields are copied by
    position; otherwise by name.
    """

    inputs = Ports(Port("in", required=True))
    outputs = Ports(Port("out"), more=True)
    keeps_record = True
    sure_output = "out"

    def check(self, check: Check[Any]) -> None:
        given = check.input or Record()
        self._renamed: dict[str, Record] = {}
        for port in check.outputs:
            wanted = check.declared(port)
            has_same_types = wanted and [each.type for each in wanted] == [each.type for each in given]
            if wanted and has_same_types and wanted.fields.keys() != given.fields.keys():
                self._renamed[port] = wanted
                check.provide(port, wanted)

    async def run(self, context: Context[Any]) -> None:
        source = context.inputs["in"]
        while (item := await source.item()) is not None:
            for port, output in context.outputs.items():
                if port not in self._renamed:
                    await output.forward(item)
                    continue
                names = dict(zip(source.record.fields, output.record.fields, strict=True))
                if isinstance(item, Token):
                    await output.send(_rename(item.row, names), item)
                elif item.is_columnar:
                    await output.send_batch(item.frame().rename(names))
                else:
                    await output.send_batch([_rename(row, names) for row in item.rows()])


def _rename(row: Row, names: dict[str, str]) -> Row:
    return {new: row[old] for old, new in names.items()}


class TokenGather(Component):
    """Send every token of every input to every output, as they come. Fields are copied by name."""

    inputs = Ports(Port("in"), more=True)
    outputs = Ports(Port("out"), more=True)
    keeps_record = True
    merges_inputs = True
    sure_output = "out"

    def check(self, check: Check[Any]) -> None:
        if not check.inputs:
            check.error("Nothing is connected to its inputs.", code="open-port")

    async def run(self, context: Context[Any]) -> None:
        async def pass_on(source: Input) -> None:
            while (item := await source.item()) is not None:
                for output in context.outputs.values():
                    await output.forward(item)

        await context.for_each_input(pass_on)
