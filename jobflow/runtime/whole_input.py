"""Runs a reader or writer in a jobflow: as one step over all its input, with its output recorded."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

from jobflow.ctl.types import Row
from jobflow.runtime.additions import Additions
from jobflow.runtime.component import Component
from jobflow.runtime.context import Context
from jobflow.runtime.ports import Diverted, Input
from jobflow.runtime.recordings import Recording, recorded_batches
from jobflow.runtime.step import Step
from jobflow.runtime.tokens import Group, Token


async def run_as_one_step(component: Component, context: Context[Any]) -> None:
    run, outputs = context.run, context.outputs
    group, content = Group(), blake2b()
    additions = Additions(context) if component.adds_to_target(context.settings) else None
    held: dict[str, Input] = {}
    for name, port in context.inputs.items():
        held[name] = Input(port.record, context.flow.turns, 0, context.project.home, may_spill=True)
        async for token in port:
            group.add(token)
            encoded = run.session.codec.encode(token.row).encode()
            content.update(encoded)
            if not additions or additions.is_new(encoded, token.lineage.epoch):
                held[name].put(token)
    content.update(repr([list(port.record) for port in (*held.values(), *outputs.values())]).encode())  # type: ignore[attr-defined]

    writes_dictionary = any("writes-dictionary" in code.program.effects for code in context.node.codes)

    def sent(number: int, port: str) -> Iterator[Row]:
        for batch in recorded_batches(run, number, port, outputs[port].record):
            yield from batch.rows()

    async def work(step: Step[Any]) -> list[Row]:
        context.step, context.number, context.inputs = step, step.number, held
        recordings = {name: Recording(run, step.number or 0, name) for name in outputs}
        context.outputs = {
            name: Diverted(outputs[name].record, each.put) for name, each in recordings.items()
        }
        before = dict(run.dictionary)
        if additions:
            additions.begin()
        try:
            await component.run(context)
            context.finish_programs()
            for recording in recordings.values():
                recording.close()
        finally:
            context.outputs = outputs
        written = {name: value for name, value in run.dictionary.items() if value is not before[name]}
        results = [{"dictionary": written}] if writes_dictionary else [{}]
        if additions:
            refused = (row for name in outputs for row in sent(step.number or 0, name))
            additions.record(step.number or 0, {row.get("rowNumber", 0) for row in refused})
        step.is_destructive |= bool(additions)
        await step.commit(results)
        return results

    joined = group.token()
    step = context.new_step(
        Token(context.origin.id, {}, joined.lineage, joined.parents),
        {"records": group.count, "content": content.hexdigest()[:24]},
    )
    step.is_repeatable = component.is_repeatable(context.settings)
    step.continues_earlier = bool(additions and additions.has_earlier)
    try:
        outcome = await context.perform(step, work)
    finally:
        for port in held.values():
            port.abandon()
    if outcome:
        run.dictionary.update(outcome.results[0].get("dictionary", {}))
        for name, output in outputs.items():
            for ordinal, row in enumerate(sent(outcome.number, name)):
                await output.send(output.record.defaults | row, outcome.token.nth(ordinal))
