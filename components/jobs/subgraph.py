"""Subgraph, and the two components that are its ports inside the child."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from jobflow import api
from jobflow.api import (
    UNKNOWN,
    Check,
    Component,
    Context,
    Ctl,
    Input,
    Job,
    JobflowError,
    Output,
    Port,
    Ports,
    Record,
    Row,
    RunRequest,
    Slot,
    opposite,
)

from .calling import CallSettings, check_call, check_one_child, check_passed, child_parameters, parameters_of

_DECLARE = "Declare the record on the edge."


class Subgraph(Component):
    """Stream records through another graph, which is checked with the records of each use.

    Input n emerges from output n of the child's SubgraphInput, and input n of its SubgraphOutput
    becomes output n.
    """

    class Settings(CallSettings):
        input_mapping: Ctl = Field(
            "", description="Runs once, and writes the child's `$out.parameters` and `$out.dictionary`."
        )

    inputs = Ports(Port("in"), more=True)
    outputs = Ports(Port("out"), more=True)
    embeds_job = True
    touches_outside = True

    def check(self, check: Check[Settings]) -> None:
        check_one_child(check)
        check_passed(check)
        if not {"job", "jobURL"} & check.node.written.keys():
            check.missing.add("jobURL")
        self._has_outputs = bool(check.outputs)
        self._job = job = check.subgraph()
        if job is None:
            for port in check.outputs:
                check.provide(port, check.declared(port) or UNKNOWN)
            return
        self._check_mapping(check, job)
        self._check_ports(check, job)
        for name in (name for name, entry in job.interface.entries.items() if entry.persistent):
            hint = "Keep it in the calling job, and pass it in the input mapping."
            check.error(f'A subgraph cannot have a persistent entry, such as "{name}".', hint)

    def _check_mapping(self, check: Check[Settings], job: Job) -> None:
        self._mapping = None
        if not check.settings.input_mapping:
            check_call(check, job, (), ())
            return
        targets = {0: Slot(parameters_of(job), "parameters"), 1: Slot(job.interface.inputs, "dictionary")}
        self._mapping = check.program("inputMapping", {}, targets)
        if not self._mapping.program.problems:
            assigned = self._mapping.program.assigned
            check_call(check, job, assigned.get(0, ()), assigned.get(1, ()))

    def _check_ports(self, check: Check[Settings], job: Job) -> None:
        entrance, exit = job.boundary_node("input"), job.boundary_node("output")
        self._read = [opposite(port) for port in entrance.outgoing] if entrance else []
        for port in (port for port in check.inputs if port not in self._read):
            check.warning(f'{job.name} does not read the input "{port}", so its records are dropped.')
        for port in check.outputs:
            record = exit.inputs.get(opposite(port)) if exit else None
            if record is UNKNOWN and UNKNOWN in job.surveys.values() and not job.diagnostics:
                check.error(f'Only the data could tell what {job.name} sends to "{port}".', _DECLARE)
            check.provide(port, record or check.declared(port) or Record())

    def _members(self) -> Iterator[tuple[Component, Any]]:
        for node in self._job.nodes.values() if self._job else ():
            if node.enabled and isinstance(node.component, Component):
                yield node.component, node.checked

    def is_repeatable(self, settings: Settings) -> bool:
        return all(member.is_repeatable(own) for member, own in self._members())

    def adds_to_target(self, settings: Settings) -> bool:
        return not self._has_outputs and any(member.adds_to_target(own) for member, own in self._members())

    async def run(self, context: Context[Settings]) -> None:
        job, settings = self._job, context.settings
        if job is None or (settings.job_url and context.project.resolve(settings.job_url) != job.path):
            raise JobflowError(
                f'The subgraph "{settings.job_url}" is not the one that this job was checked with.',
                'Make "jobURL" fixed, or use a parameter of the top-level job.',
            )
        for port in context.inputs.keys() - self._read:
            context.inputs[port].abandon()
        parameters: Row = {}
        entries: Row = {}
        if self._mapping:
            context.start(self._mapping).transform(context.origin, (), (parameters, entries))
        request = RunRequest(job, child_parameters(context, settings, job, parameters), entries)
        await api.run_subgraph(context, request)


def _check_is_alone(check: Check[Any], side: str) -> None:
    first = check.job.boundary_node(side)
    if first and first is not check.node:
        check.error(f'The job already has a {first.type}: "{first.id}".', "Use its further ports.")


async def _pass_on(context: Context[Any], pairs: list[tuple[Input, Output]]) -> None:
    pending = iter(pairs)

    async def take() -> tuple[Input, Output] | None:
        return next(pending, None)

    async def pass_on(pair: tuple[Input, Output]) -> None:
        source, output = pair
        while (item := await source.item()) is not None:
            await output.forward(item)
        # A component may read one input to its end before it turns to the next.
        output.close()

    await context.concurrently(take, pass_on, len(pairs))


class SubgraphInput(Component):
    """In a subgraph: output n sends what arrives at input n of the calling Subgraph."""

    outputs = Ports(Port("out"), more=True)
    boundary = "input"
    needs_record = True

    def check(self, check: Check[Any]) -> None:
        _check_is_alone(check, "input")
        caller = check.job.boundary
        for port in check.outputs:
            if caller and port in caller.given:
                check.provide(port, caller.given[port])
            else:
                check.provide(port, check.declared(port) or (Record() if caller else UNKNOWN))

    async def run(self, context: Context[Any]) -> None:
        host, pairs = context.run.host, []
        for port, output in context.outputs.items():
            if host is None:
                raise JobflowError("This job is a subgraph, so it needs a caller.", "Run it from a Subgraph.")
            if opposite(port) in host.inputs:
                pairs.append((host.inputs[opposite(port)], output))
            else:
                output.close()
        await _pass_on(context, pairs)


class SubgraphOutput(Component):
    """In a subgraph: input n leaves by output n of the calling Subgraph."""

    inputs = Ports(Port("in"), more=True)
    boundary = "output"

    def check(self, check: Check[Any]) -> None:
        _check_is_alone(check, "output")

    async def run(self, context: Context[Any]) -> None:
        host = context.run.host
        pairs = [
            (source, host.output(opposite(port)) if host else context.output(port))
            for port, source in context.inputs.items()
        ]
        for source, output in pairs:
            if output and source.record != output.record:
                message = f"The data has {source.record!r}, but the caller was checked for {output.record!r}."
                raise JobflowError(message, _DECLARE)
        await _pass_on(context, pairs)
