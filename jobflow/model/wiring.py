"""Connects a job's edges to its components' ports, and orders the components."""

from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from jobflow.ctl.types import UNKNOWN
from jobflow.errors import did_you_mean
from jobflow.model.document import Pointer
from jobflow.model.job import Edge, Job, Node
from jobflow.model.jobfile import EdgeSpec

if TYPE_CHECKING:
    import networkx


def connect(job: Job, specs: dict[Pointer, EdgeSpec]) -> set[str]:
    """Add the edges. Gives the components at the sound end of a broken edge."""
    names: set[str] = set()
    cut_off = set()
    for pointer, spec in specs.items():
        source = _end(job, (*pointer, "from"), spec.from_)
        target = _end(job, (*pointer, "to"), spec.to)
        if source is None or target is None:
            cut_off |= {spec.from_.partition(":")[0], spec.to.partition(":")[0]}
            continue
        edge = Edge(*source, *target, pointer)
        if edge.name in names:
            job.report(pointer, "duplicate-edge", "This edge is there twice.", "Remove one.")
            continue
        names.add(edge.name)
        _check_phases(job, edge)
        if spec.record is not None:
            records = job.interface.records
            edge.declared = records.get(spec.record, UNKNOWN)
            if spec.record not in records:
                hint = did_you_mean(spec.record, records) or 'Declare it under "records".'
                job.report(
                    (*pointer, "record"), "unknown-record", f'There is no record "{spec.record}".', hint
                )
        job.edges.append(edge)
        edge.source.outgoing.setdefault(edge.output, []).append(edge)
        edge.target.incoming.setdefault(edge.input, []).append(edge)
    for node in job.nodes.values():
        node.incoming = {port: node.incoming[port] for port in node.component.inputs.in_order(node.incoming)}
        node.outgoing = {port: node.outgoing[port] for port in node.component.outputs.in_order(node.outgoing)}
    return cut_off


def _end(job: Job, pointer: Pointer, text: str) -> tuple[Node, str] | None:
    id, _, port = text.partition(":")
    node = job.nodes.get(id)
    if node is None:
        job.report(
            pointer, "unknown-component", f'There is no component "{id}".', did_you_mean(id, job.nodes)
        )
        return None
    side, ports = (
        ("output", node.component.outputs) if pointer[-1] == "from" else ("input", node.component.inputs)
    )
    name = ports.resolve(port or "0")
    if name is None:
        message = f'"{id}" ({node.type}) has no {side} port' + (f' "{port}".' if port else ".")
        hint = did_you_mean(port, ports.by_name) or f"Its {side} ports: {ports.describe()}."
        job.report(pointer, "unknown-port", message, hint)
        return None
    return node, name


def _check_phases(job: Job, edge: Edge) -> None:
    source, target = edge.source, edge.target
    if target.phase < source.phase:
        message = f'"{source.id}" in phase {source.phase} cannot feed "{target.id}" in phase {target.phase}.'
        hint = f'Give "{target.id}" phase {source.phase} or later.'
        if edge.closes_cycle:
            hint = f'"{target.id}" and the components of its body must all be in one phase.'
        job.report(edge.pointer, "phase-order", message, hint)


def as_graph(job: Job, *, with_cycles: bool = True) -> "networkx.DiGraph[str]":
    """The job for graph algorithms. Importing networkx takes a tenth of a second, so a plain run does not."""
    import networkx

    graph: networkx.DiGraph[str] = networkx.DiGraph()
    graph.add_nodes_from(job.nodes)
    graph.add_edges_from((e.source.id, e.target.id) for e in job.edges if with_cycles or not e.closes_cycle)
    return graph


def in_flow_order(job: Job) -> list[Node]:
    """Sources before their targets. Illegal cycles are reported, and then the order is as written."""
    sources = {
        id: [edge.source.id for edges in node.incoming.values() for edge in edges if not edge.closes_cycle]
        for id, node in job.nodes.items()
    }
    try:
        return [job.nodes[id] for id in TopologicalSorter(sources).static_order()]
    except CycleError:
        _report_cycles(job)
        return list(job.nodes.values())


def _report_cycles(job: Job) -> None:
    import networkx

    graph = as_graph(job, with_cycles=False)
    edges = {(edge.source.id, edge.target.id): edge for edge in job.edges}
    order = {id: index for index, id in enumerate(job.nodes)}
    for members in networkx.strongly_connected_components(graph):
        first = min(members, key=order.__getitem__)
        if len(members) > 1 or graph.has_edge(first, first):
            cycle = [(step[0], step[1]) for step in networkx.find_cycle(graph.subgraph(members), first)]
            job.report(
                edges[cycle[-1]].pointer,
                "cycle",
                f"These edges form a cycle: {' -> '.join([cycle[0][0], *(target for _, target in cycle)])}.",
                'A cycle must return through the "back" port of a Loop.',
            )
