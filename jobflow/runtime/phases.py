"""A graph's phases: each is one step, which a resume reuses or runs as a whole."""

from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from jobflow.ctl.types import Row
from jobflow.journal import status
from jobflow.model.job import Edge, Node
from jobflow.model.settings import Settings
from jobflow.runtime.component import Component
from jobflow.runtime.context import Context
from jobflow.runtime.failures import Frame, Halt
from jobflow.runtime.fingerprints import hash_of, shape_of
from jobflow.runtime.recordings import Recording, recorded_batches
from jobflow.runtime.step import Step
from jobflow.runtime.tokens import Lineage, Token, digest

if TYPE_CHECKING:
    from jobflow.runtime.flow import Flow

# No component's id has a colon.
PHASE_PREFIX = "phase:"
_FAILURE_PORTS = ("error", "rejected")


def phase_name(number: int) -> str:
    """What the journal calls a graph's phase."""
    return f"{PHASE_PREFIX}{number}"


class _Committed(NamedTuple):
    step: int
    # Whether running it once more would leave things as running it once did.
    is_harmless: bool


class GraphPhases:
    def __init__(self, flow: "Flow") -> None:
        self._flow = flow
        self._run = flow.owner
        self._committed: dict[int, _Committed] = {}

    async def run(self, number: int, nodes: list[Node]) -> None:
        flow, run = self._flow, self._run
        origin = Token(digest(b""), {}, Lineage(), b"")
        step = Step(run, Frame(run.job.name, phase_name(number)), origin, Settings.model_construct())
        flow.phase_step = step
        contexts = [flow.context(node) for node in nodes]
        edges = [edge for node in nodes for group in node.outgoing.values() for edge in group]
        step.fingerprint = hash_of(run, [self._definitions(contexts), shape_of(tuple(edges)), run.dictionary])
        members = [
            (cast(Component, each.node.component), each.settings) for each in contexts if each.node.enabled
        ]
        step.is_repeatable = all(component.is_repeatable(settings) for component, settings in members)

        async def work(step: Step[Any]) -> list[Row]:
            for edge in edges:
                if edge.target.phase > number:
                    flow.routes[edge].sink = Recording(run, step.number or 0, edge.name)
            await flow.load_tables(nodes)
            await flow.turns.run_all([*self._feeders(nodes), *map(flow.run_node, contexts)])
            adds = any(component.adds_to_target(settings) for component, settings in members)
            step.is_destructive = run.is_destructive or adds
            results = [
                {"dictionary": run.dictionary, "counts": {e.name: flow.routes[e].count for e in edges}}
            ]
            if number != max(run.job.phases):
                results[0] |= self._tables_and_sequences()
            await step.commit(results)
            return results

        if outcome := await step.perform(work, None, flow.epoch):
            self._committed[number] = _Committed(
                outcome.number, step.is_repeatable and not step.is_destructive
            )
            if step.number is None:
                self._restore(outcome.results[0], nodes, edges)

    def blame(self, node: Node, halt: Halt) -> None:
        """If failures in committed phases led to `node`, have a resume run those phases again, or say why not."""
        culprits = [
            edge.source
            for edge, route in self._flow.routes.items()
            if route.count and edge.output in _FAILURE_PORTS and edge.source.phase in self._committed
            if any(each.target is node for each in edge.source.downstream(edge.output))
        ]
        if not culprits:
            return
        first = min(culprits, key=lambda each: each.phase)
        if all(phase.is_harmless for number, phase in self._committed.items() if number >= first.phase):
            self._run.recorder.redo([self._committed[first.phase].step], status.REDO_FAILED)
        else:
            halt.hint = (
                f'{halt.hint or ""} A resume will not try "{first.id}" again, since work that is unsafe to repeat '
                f"has been committed with or after it. To repeat all from phase {first.phase} on, "
                f"appends and inserts included, resume with --from {first.id}."
            ).strip()

    def _definitions(self, contexts: list[Context[Any]]) -> dict[str, bytes]:
        definitions = {context.component: context.definition for context in contexts}
        for lookup in (table.lookup for table in self._flow.tables_of([each.node for each in contexts])):
            read = self._flow.context(lookup.source).definition if lookup.source else b""
            definitions[repr(lookup.spec.model_dump(exclude={"source"}))] = read
        return definitions

    def _tables_and_sequences(self) -> Row:
        """What later phases need of them, should a resume reuse this one."""
        flow = self._flow
        tables = {name: table.rows() for name, table in flow.tables.items() if table.is_changed}
        for table in flow.tables.values():
            table.is_changed = False
        positions = {name: [each.upcoming, each.last] for name, each in flow.sequences.items()}
        return {"tables": tables, "sequences": positions} if tables or positions else {}

    def _restore(self, result: Row, nodes: list[Node], edges: list[Edge]) -> None:
        """Take from a reused phase what running it would have left."""
        flow, dictionary = self._flow, self._run.dictionary
        dictionary |= {
            name: value for name, value in result.get("dictionary", {}).items() if name in dictionary
        }
        for name in flow.tables.keys() & result.get("tables", {}):
            flow.tables[name].restore(result["tables"][name])
        for name in flow.sequences.keys() & result.get("sequences", {}):
            flow.sequences[name].upcoming, flow.sequences[name].last = result["sequences"][name]
        for edge in edges:
            flow.routes[edge].count = result.get("counts", {}).get(edge.name, 0)
        for node in nodes:
            self._run.states[node.id].status = status.FINISHED_OK
            self._run.states[node.id].reused = 1

    def _feeders(self, nodes: list[Node]) -> list[Coroutine[Any, Any, None]]:
        async def feed(edge: Edge) -> None:
            port = self._flow.inputs[edge.target.id, edge.input]
            port.is_unbounded = False
            step = self._committed[edge.source.phase].step
            for batch in recorded_batches(self._run, step, edge.name, port.record):
                if waiter := port.put(batch):
                    await waiter
            port.close()

        edges = (edge for node in nodes for group in node.incoming.values() for edge in group)
        return [feed(edge) for edge in edges if edge.source.phase < edge.target.phase]
