"""Moves one run's tokens through its phases."""

import time
from typing import TYPE_CHECKING, Any, cast

from jobflow.ctl.types import Row
from jobflow.journal import status
from jobflow.model.job import Edge, Node
from jobflow.model.settings import Settings
from jobflow.runtime.component import Component
from jobflow.runtime.context import Context
from jobflow.runtime.failures import ComponentFailed, Frame
from jobflow.runtime.lookups import Table
from jobflow.runtime.phases import GraphPhases
from jobflow.runtime.ports import Diverted, Input, Route
from jobflow.runtime.sequences import Sequence
from jobflow.runtime.step import Step
from jobflow.runtime.tokens import Token
from jobflow.runtime.turns import Turns
from jobflow.runtime.whole_input import run_as_one_step

if TYPE_CHECKING:
    from jobflow.runtime.run import Run


class Flow:
    def __init__(self, run: "Run") -> None:
        self.owner = run
        self._is_graph = run.job.kind == "graph"
        self.turns: Turns = run.host.turns if run.host else Turns(is_ordered=not self._is_graph)
        home = run.session.project.home
        self.inputs: dict[tuple[str, str], Input] = {
            (node.id, port): Input(
                node.inputs[port], self.turns, len(edges), home, may_spill=len(node.incoming) > 1
            )
            for node in run.job.nodes.values()
            for port, edges in node.incoming.items()
        }
        tracer = None if self._is_graph or run.plan else run.recorder
        self.routes: dict[Edge, Route] = {
            edge: Route(edge, self.inputs[edge.target.id, edge.input], tracer) for edge in run.job.edges
        }
        # The sequence of the last step of the phases before this one.
        self.epoch = 0
        self.phase_step: Step[Any] | None = None
        self.failures_in_phase: set[int] = set()
        # Failed steps that the dictionary may tell of, so that a later token can act on them.
        self.failures_in_dictionary: set[int] = set()
        self.tables: dict[str, Table] = {name: Table(lookup) for name, lookup in run.job.lookups.items()}
        self.sequences: dict[str, Sequence] = {
            name: Sequence(run, name, spec) for name, spec in run.job.spec.sequences.items()
        }
        self._phases: dict[str, Row] = {}
        self.graph = GraphPhases(self) if self._is_graph else None

    def tracking(self) -> Row:
        return {
            "phases": self._phases,
            "edges": {edge.name: route.count for edge, route in self.routes.items()},
        }

    def blame(self, token: Token | None) -> None:
        """Mark the failures that a job is about to end for, so that a resume runs them again."""
        failures = (
            self.failures_in_phase if token is None else token.lineage.failures or self.failures_in_dictionary
        )
        self.owner.recorder.redo(failures, status.REDO_FAILED)

    async def run(self) -> None:
        run = self.owner
        try:
            for number, nodes in run.job.phases.items():
                self._phases[str(number)] = phase = {"status": status.RUNNING, "start": time.time()}
                try:
                    await self._run_phase(number, nodes)
                    phase["status"] = status.FINISHED_OK
                except BaseException as error:
                    phase["status"] = status.ERROR if isinstance(error, Exception) else status.ABORTED
                    # Tokens that stop short in a dry run upset some components. Later phases still count.
                    if not (run.plan and isinstance(error, ComponentFailed)):
                        raise
                    run.plan.is_settled = False
                finally:
                    phase["end"] = time.time()
                self.epoch = run.replay.phase_epoch() if run.replay else run.counter
                self.failures_in_phase.clear()
            if run.plan and run.replay:
                run.replay.end_rehearsal(run.plan)
        finally:
            for port in self.inputs.values():
                port.abandon()
            for sequence in self.sequences.values():
                sequence.release()

    async def _run_phase(self, number: int, nodes: list[Node]) -> None:
        if host := self.owner.host:
            async with host.phase(is_last=number == max(self.owner.job.phases)) as self.phase_step:
                await self._run_nodes(nodes)
        elif self.graph:
            await self.graph.run(number, nodes)
        else:
            await self._run_nodes(nodes)

    async def _run_nodes(self, nodes: list[Node]) -> None:
        await self.load_tables(nodes)
        contexts = [self.context(node) for node in nodes]
        await self.turns.run_all([self.run_node(context) for context in contexts])

    def tables_of(self, nodes: list[Node]) -> list[Table]:
        return [table for name, table in self.tables.items() if any(name in node.lookups for node in nodes)]

    async def load_tables(self, nodes: list[Node]) -> None:
        """A table is read when a phase first needs it, so an earlier phase can make its file."""
        for table in self.tables_of(nodes):
            if (source := table.lookup.source) and not table.is_loaded:
                context = self.context(source)
                context.outputs["out"] = Diverted(table.lookup.record, table.take)
                await self.turns.run_all([self.run_node(context)])
                table.is_loaded = True

    def context(self, node: Node) -> Context[Any]:
        try:
            settings = (
                node.resolve(self.owner.parameters, self.owner.dictionary)
                if node.enabled
                else Settings.model_construct()
            )
        except Exception as error:
            raise ComponentFailed(Frame(self.owner.job.name, node.id, node.type), error) from error
        return Context(self, node, settings)

    async def run_node(self, context: Context[Any]) -> None:
        state = self.owner.states[context.component]
        state.status, started = status.RUNNING, time.time()
        for port in context.inputs.values():
            port.is_unbounded = False
        try:
            await context.attributing(self._work(context))
            state.status = status.FINISHED_OK
        finally:
            if state.status == status.RUNNING:
                state.status = status.ABORTED
            if state.start is None:
                state.start, state.end = started, time.time()
            if state.status == status.FINISHED_OK or self.owner.plan:
                for port in context.inputs.values():
                    port.abandon()
                for output in context.outputs.values():
                    output.close()

    async def _work(self, context: Context[Any]) -> None:
        component = cast(Component, self.owner.session.component_for(context))
        if not context.node.enabled:
            await _bypass(context)
        elif component.touches_outside and not self._is_graph:
            await run_as_one_step(component, context)
        else:
            await component.run(context)
        context.finish_programs()


async def _bypass(context: Context[Any]) -> None:
    """A disabled component joins its first input to its first output, and sends nothing else."""
    component = context.node.component
    output = context.output(component.outputs.resolve("0") or "")
    if context.input:
        while (item := await context.input.item()) is not None:
            await output.forward(item)
    elif component.sure_output:
        await output.send(output.record.defaults, context.origin)
