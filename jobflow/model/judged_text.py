"""A component that judges text by a control file needs its readers to leave that text as it is."""

from collections.abc import Iterator

from jobflow.ctl.types import Record
from jobflow.errors import JobflowError
from jobflow.model import templates
from jobflow.model.control_files import read_control_file
from jobflow.model.interface import NotYetKnown
from jobflow.model.job import Edge, Job, Node
from jobflow.model.project import Project
from jobflow.model.settings import Mistake


def ask_for_text(
    job: Job, node: Node, project: Project, lookup: templates.Lookup
) -> Iterator[tuple[tuple[str, str], Record]]:
    """The outputs of readers that leave a control file's fields as text for it, each with that record."""
    controls = job.interface.control_files
    edges = [edge for edges in node.incoming.values() for edge in edges]
    _find_control_file(job, node, edges, project, lookup)
    for edge in (edge for edge in edges if edge.source.component.needs_record):
        control = controls.get(edge.declared.name or "") if edge.declared else node.control
        if control:
            node.typed_input, edge.declared = edge.declared, None
            yield (edge.source.id, edge.output), control.text_record()


def _find_control_file(
    job: Job, node: Node, edges: list[Edge], project: Project, lookup: templates.Lookup
) -> None:
    """The one that it names, or else that of a record on its edges."""
    controls = job.interface.control_files
    names = (edge.declared.name for edge in (*edges, *node.outgoing.get("out", ())) if edge.declared)
    node.control = next((controls[name] for name in names if name in controls), None)
    try:
        if url := templates.fill(node.written.get("controlFile"), lookup):
            node.control = read_control_file(project, str(url))
    except NotYetKnown:
        pass
    except JobflowError as error:
        job.report_mistakes(node, [Mistake(("controlFile",), "bad-value", error.message, error.hint)])
