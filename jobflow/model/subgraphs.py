"""A subgraph is checked anew for each use, with the records that meet at its boundary."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from jobflow.ctl.types import Record
from jobflow.errors import JobflowError
from jobflow.model import inference, templates
from jobflow.model.interface import NotYetKnown
from jobflow.model.job import Boundary, Edge, Job, Node

if TYPE_CHECKING:
    from jobflow.model.loader import Loader


class Subgraphs:
    """The subgraphs of one job that is being built."""

    def __init__(self, loader: "Loader", job: Job, parameters: Mapping[str, Any]) -> None:
        self._loader = loader
        self._job = job
        self._parameters = parameters
        self._probed: dict[Node, Boundary] = {}

    def asked_of(self, edge: Edge, wanted: inference.Wanted) -> Record | None:
        """The record that the other side of a boundary asks of an edge that ends there."""
        target, boundary = edge.target, self._job.boundary
        if target.component.boundary == "output" and boundary:
            is_binding = edge.input in boundary.declared or inference.has_no_record_of_its_own(edge.source)
            return boundary.wanted.get(edge.input) if is_binding else None
        if not (target.enabled and target.component.embeds_job):
            return None
        if target not in self._probed:
            self._probed[target] = probe = self._boundary(target, wanted, is_probe=True)
            # The real check reports whatever is wrong.
            with suppress(JobflowError):
                self._build(target, probe)
        if inference.has_no_record_of_its_own(edge.source):
            return self._probed[target].asked.get(inference.opposite(edge.input))
        return None

    def check(self, node: Node, wanted: inference.Wanted) -> Job | None:
        """None if its name is not known yet."""
        child = self._build(node, self._boundary(node, wanted, is_probe=False))
        if child:
            self._job.children.append(child)
            self._job.references |= child.references & set(child.inherited)
        if child and not child.base:
            use = f'This is the subgraph as "{node.id}" in {self._job.name} uses it.'
            child.diagnostics = [
                each._replace(hint=f"{each.hint or ''} {use}".strip()) for each in child.diagnostics
            ]
        return child

    def _boundary(self, node: Node, wanted: inference.Wanted, *, is_probe: bool) -> Boundary:
        declared = (port for port, edges in node.outgoing.items() if any(edge.declared for edge in edges))
        return Boundary(
            {inference.opposite(port): record for port, record in node.inputs.items()},
            {
                inference.opposite(port): wanted[node.id, port]
                for port in node.outgoing
                if (node.id, port) in wanted
            },
            {inference.opposite(port) for port in declared},
            {},
            is_probe,
        )

    def _build(self, node: Node, boundary: Boundary) -> Job | None:
        passed, own = node.written.get("passParameters"), node.written.get("jobParameters")
        is_inline = isinstance(node.written.get("job"), dict)
        names = self._job.interface.parameters if is_inline else passed if isinstance(passed, list) else ()
        given = self._known({str(name): f"${{{name}}}" for name in names})
        if isinstance(own, dict):
            given = {name: value for name, value in given.items() if name not in own} | self._known(own)
        if is_inline:
            return self._loader.inline(self._job, node, "job", {}, given, boundary)
        url = self._known({"jobURL": node.written.get("jobURL")}).get("jobURL")
        return self._loader.subgraph(self._loader.project.resolve(str(url)), given, boundary) if url else None

    def _known(self, values: Mapping[str, Any]) -> dict[str, Any]:
        known = {}
        for name, value in values.items():
            with suppress(NotYetKnown, JobflowError):
                known[name] = templates.fill(value, self._parameters.__getitem__)
        return {name: value for name, value in known.items() if value is not None}
