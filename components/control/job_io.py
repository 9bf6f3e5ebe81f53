"""GetJobInput and SetJobOutput: between the dictionary and tokens."""

from pydantic import Field

from jobflow import api
from jobflow.api import UNKNOWN, Check, Component, Context, Ctl, Port, Ports, Record, Row, Slot, Token


def _copied(row: Row) -> Row:
    """A token must not see later changes to the dictionary's lists and maps, nor the other way round."""
    from copy import deepcopy

    return {name: deepcopy(value) if isinstance(value, list | dict) else value for name, value in row.items()}


class GetJobInput(Component):
    """Send one token: the job's input entries, or whatever the mapping makes."""

    class Settings(api.Settings):
        mapping: Ctl = Field("", description="Reads the input entries as `$in.0`; writes `$out.0`.")

    outputs = Ports(Port("out", required=True))
    sure_output = "out"

    def check(self, check: Check[Settings]) -> None:
        self._entries = record = check.interface.inputs
        self._mapping = None
        if check.settings.mapping:
            self._mapping = check.program(
                "mapping", {0: Slot(record, "dictionary")}, {0: check.output_slot("out")}
            )
            record = self._mapping.program.outputs[0]
        check.provide("out", record)

    async def run(self, context: Context[Settings]) -> None:
        output = context.output("out")
        row = _copied({name: context.dictionary[name] for name in self._entries.fields})
        if self._mapping:
            entries, row = row, output.record.defaults.copy()
            if not context.start(self._mapping).transform(context.origin, (entries,), (row,)):
                return
        await output.send(row, context.origin)


class SetJobOutput(Component):
    """Set the job's output entries from each token, so the last one wins."""

    class Settings(api.Settings):
        mapping: Ctl = Field(
            "",
            description="Reads `$in.0`; writes the entries as `$out.0`. Without it, fields are copied by name.",
        )

    inputs = Ports(Port("in", "With no edge, the mapping runs once."))

    def check(self, check: Check[Settings]) -> None:
        entries, given = check.interface.outputs, check.input or Record()
        self._mapping = None
        if check.settings.mapping:
            self._mapping = check.program("mapping", check.input_slots(), {0: Slot(entries, "dictionary")})
            return
        self._shared = Record(field for field in entries if field.name in given)
        self._fit = api.adapter(given, self._shared)
        if not len(self._shared) and given is not UNKNOWN:
            hint = f"The input has: {given!r}. The output entries are: {entries!r}."
            check.warning("No input field has the name of an output entry, so nothing is set.", hint)

    async def run(self, context: Context[Settings]) -> None:
        mapping = self._mapping and context.start(self._mapping)

        async def handle(token: Token) -> None:
            if mapping and context.is_graph and "sleep" in mapping.program.effects:
                await context.compute(mapping.transform, token, (token.row,), (context.dictionary,))
            elif mapping:
                mapping.transform(token, (token.row,), (context.dictionary,))
            else:
                context.dictionary.update(_copied(self._fit(token.row) if self._fit else token.row))

        await context.for_each_token(handle)
