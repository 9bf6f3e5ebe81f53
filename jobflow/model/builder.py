"""Builds one job from its JSON, collecting every problem on the way."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from jobflow.ctl.types import UNKNOWN, Record
from jobflow.errors import JobflowError
from jobflow.model import inference, tables, wiring
from jobflow.model.components import Components
from jobflow.model.document import Pointer
from jobflow.model.entry_settings import check_entries
from jobflow.model.job import Job, Node
from jobflow.model.jobfile import EdgeSpec
from jobflow.model.judged_text import ask_for_text
from jobflow.model.references import References
from jobflow.model.salvage import Outline
from jobflow.model.subgraphs import Subgraphs

if TYPE_CHECKING:
    from jobflow.model.loader import Loader


class JobBuilder:
    def __init__(self, loader: "Loader", job: Job, base: Pointer, given: Mapping[str, Any]) -> None:
        self._loader = loader
        self._base = base
        self.project = loader.project
        self.job = job
        self.references = References(job, self.project, given)
        self._components = Components(self, loader.registry)
        self._wanted: inference.Wanted = {}
        self._subgraphs = Subgraphs(loader, job, self.references.values)
        job.given = given

    def build(self, outline: Outline) -> None:
        job = self.job
        self.references.check_declarations()
        for name in job.spec.lookups:
            self._check_lookup(name)
        for id, raw in job.spec.components.items():
            pointer = (*self._base, "components", id)
            if not re.fullmatch(r"[^:/>\x00-\x1f]+", id):
                job.report(pointer, "bad-value", 'An id cannot be empty, or hold ":", "/" or ">".', key=True)
            job.nodes[id] = self._components.node(id, raw, pointer)
        edges: dict[Pointer, EdgeSpec] = {
            (*self._base, "edges", n): edge for n, edge in outline.edges.items()
        }
        cut_off = wiring.connect(job, edges) | outline.cut_off
        ordered = wiring.in_flow_order(job)
        judges = [node for node in ordered if node.enabled and node.component.judges_text]
        lookup = self.references.values.__getitem__
        texts = dict(each for node in judges for each in ask_for_text(job, node, self.project, lookup))
        self._wanted = inference.spread_declarations(ordered, self._subgraphs.asked_of) | texts
        if job.boundary and job.boundary.is_probe:
            entrance = job.boundary_node("input")
            asked = self._wanted.items() if entrance else ()
            job.boundary.asked.update(
                {port: each for (id, port), each in asked if job.nodes.get(id) is entrance}
            )
            return
        for node in ordered:
            inference.type_inputs(job, node)
            self._components.check(node, is_cut_off=node.id in cut_off)
        for edge in job.edges:
            inference.fit_edge(job, edge)
        for node in sorted(ordered, key=lambda node: node.phase):
            job.phases.setdefault(node.phase, []).append(node)
        check_entries(job)
        self._check_next()
        if job.spec.triggers or job.spec.expect_by is not None:
            from jobflow.model.trigger_check import check_plan

            job.plan = check_plan(job, self.project)

    def wanted(self, node: Node, port: str) -> Record | None:
        edges = node.outgoing.get(port, ())
        returning = (edge.target.inputs.get(edge.input) for edge in edges if edge.closes_cycle)
        return self._wanted.get((node.id, port)) or next(returning, None)

    def child(self, url: str) -> Job:
        child = self._loader.read(self.project.resolve(url))
        self.job.children.append(child)
        return child

    def subgraph(self, node: Node) -> Job | None:
        return self._subgraphs.check(node, self._wanted)

    def inline_child(self, node: Node, setting: str, entries: Mapping[str, Any]) -> Job:
        known = {
            name: self.references.values[name]
            for name in self.job.interface.parameters
            if self.references.is_known(name)
        }
        child = self._loader.inline(self.job, node, setting, entries, known)
        self.job.children.append(child)
        self.job.references |= child.references & set(child.inherited)
        return child

    def _check_next(self) -> None:
        for index, following in enumerate(self.job.spec.next):
            pointer = (*self._base, "next", index)
            self.references.refer_within(following.parameters, (*pointer, "parameters"))
            try:
                self.child(self.references.fill(following.job)).interface.accept_parameters(
                    dict.fromkeys(following.parameters), complete=False
                )
            except JobflowError as error:
                self.job.report(pointer, "missing-job", error.message, error.hint)

    def _check_lookup(self, name: str) -> None:
        spec, pointer = self.job.spec.lookups[name], (*self._base, "lookups", name)

        def read_source(record: Record) -> Node | None:
            if spec.source is None:
                return None
            node = self._components.node(tables.source_id(name), spec.source, (*pointer, "source"))
            node.outgoing["out"] = []
            self._wanted[node.id, "out"] = record
            self._components.check(node, is_cut_off=False)
            if node.outputs["out"] is not UNKNOWN and node.outputs["out"] != record:
                message = f"A {node.type} cannot fill a table of {spec.record}."
                self.job.report(node.pointer, "type-mismatch", message, "Use a reader.", key=True)
            return node

        self.job.lookups[name] = tables.check_lookup(self.job, pointer, spec, self.project.zone, read_source)
