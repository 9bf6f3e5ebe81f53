"""Components that fill, list and join a job's lookup tables."""

from typing import Any, Literal

from pydantic import Field

from jobflow import api
from jobflow.api import UNKNOWN, Batch, Check, Component, Context, Ctl, Port, Ports, Record, Row, Slot, Token

from .routing import Router


class _TableSettings(api.Settings):
    lookup: str = Field(description='The name of a table under "lookups".')


class LookupTableWriter(Component):
    """Put records into a lookup table, by field name. Components of later phases see them all."""

    Settings = _TableSettings
    inputs = Ports(Port("in", required=True))

    def check(self, check: Check[_TableSettings]) -> None:
        table = check.lookup("lookup", check.settings.lookup)
        self._fit = api.adapter(check.inputs["in"], table.record) if table else None

    async def run(self, context: Context[_TableSettings]) -> None:
        table = context.flow.tables[context.settings.lookup]
        while batch := await context.inputs["in"].batch():
            for row in batch.rows():
                table.put(self._fit(row) if self._fit else row)


class LookupTableReader(Component):
    """Send the records that a lookup table holds when this phase starts."""

    Settings = _TableSettings
    outputs = Ports(Port("out", required=True))

    def check(self, check: Check[_TableSettings]) -> None:
        table = check.lookup("lookup", check.settings.lookup)
        check.provide("out", table.record if table else UNKNOWN)

    async def run(self, context: Context[_TableSettings]) -> None:
        await context.output("out").send_batch(context.flow.tables[context.settings.lookup].rows())


class LookupJoin(Component):
    """Join each record to its matches in a lookup table, which may match by ranges."""

    class Settings(_TableSettings):
        join_key: list[str] = Field(
            description="The input's fields for the table's key, then for its ranges."
        )
        join_type: Literal["inner", "left"] = Field(
            "inner", description="With left, no match reads as nulls."
        )
        transform: Ctl = Field(description="Reads the record as `$in.0` and its match as `$in.1`.")

    inputs = Ports(Port("in", required=True))
    outputs = Ports(Port("out"), Port("unmatched", "Records without a match, in an inner join."))

    def check(self, check: Check[Settings]) -> None:
        table, given = check.lookup("lookup", check.settings.lookup), check.inputs["in"]
        self._code = check.program(
            "transform",
            {0: Slot(given), 1: Slot(table.record if table else UNKNOWN)},
            {0: check.output_slot("out")},
        )
        check.provide("out", self._code.program.outputs[0])
        if table and given is not UNKNOWN:
            self._check_key(
                check, given, Record(table.record[name] for name in table.arguments), len(table.arguments)
            )

    def _check_key(self, check: Check[Settings], given: Record, wanted: Record, width: int) -> None:
        names = check.settings.join_key
        if len(names) != width:
            check.error(
                f"The table is searched by {wanted!r}.", "Name one input field for each.", setting="joinKey"
            )
        for name, field in zip(names, wanted, strict=False):
            if name not in given:
                hint = api.did_you_mean(name, given.fields)
                check.error(
                    f'The input has no field "{name}".', hint, setting="joinKey", code="unknown-field"
                )
            elif api.common_type(given[name].type, field.type) is None:
                message = f'"{name}" is {given[name].type}, but the table\'s "{field.name}" is {field.type}.'
                check.error(message, setting="joinKey", code="type-mismatch")

    async def run(self, context: Context[Settings]) -> None:
        settings, router, unmatched = (
            context.settings,
            Router(context, self._code),
            context.output("unmatched"),
        )
        table, source = context.flow.tables[settings.lookup], context.inputs["in"]
        nothing = [dict.fromkeys(table.lookup.record.fields)] if settings.join_type == "left" else []

        def matches(row: Row) -> list[Row]:
            return table.find(tuple(row[name] for name in settings.join_key)) or nothing

        def join(batch: Batch) -> tuple[dict[int, Any], list[Row]]:
            found = [(row, matches(row)) for row in batch.rows()]
            left = Batch(source.record, [row for row, others in found for _ in others])
            right = Batch(table.lookup.record, [other for _, others in found for other in others])
            return router.transform_batches([left, right]), [row for row, others in found if not others]

        while (item := await source.item()) is not None:
            if isinstance(item, Token):
                for ordinal, other in enumerate(others := matches(item.row)):
                    await router.transform(item.nth(ordinal), (item.row, other))
                if not others:
                    await unmatched.forward(item)
            else:
                joined, alone = await context.compute(join, item)
                await context.output("out").send_batch(joined.get(0, []))
                await unmatched.send_batch(alone)
