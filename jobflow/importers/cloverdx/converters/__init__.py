"""A converter for each type of node. It gives the component, and says which attributes it has used."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from jobflow.errors import JobflowError
from jobflow.importers.cloverdx.converters import (
    actions,
    children,
    databases,
    document_readers,
    document_writers,
    flat_files,
    soap,
    spreadsheets,
    transformers,
    validator,
)
from jobflow.importers.cloverdx.graph import Link
from jobflow.importers.cloverdx.metadata import Metadata
from jobflow.importers.cloverdx.part import NodePart
from jobflow.importers.conversion import Json

if TYPE_CHECKING:
    from jobflow.importers.cloverdx.job import JobImport

CONVERTERS: dict[str, Callable[[NodePart], Json]] = {
    **actions.CONVERTERS,
    **children.CONVERTERS,
    **databases.CONVERTERS,
    **document_readers.CONVERTERS,
    **document_writers.CONVERTERS,
    **flat_files.CONVERTERS,
    **spreadsheets.CONVERTERS,
    **transformers.CONVERTERS,
    "VALIDATOR": validator.convert,
    "WEB_SERVICE_CLIENT": soap.convert,
}


def convert_node(part: NodePart) -> Json:
    if part.type not in CONVERTERS:
        part.problem(
            f"The type {part.type} has no counterpart.",
            "Replace it with other components, a script or a plugin.",
        )
        return {"type": part.type}
    try:
        if part.node.keeps_record:
            transformers.copy_by_position(part)
        component = CONVERTERS[part.type](part)
        part.report_unused()
    except JobflowError as error:
        part.problem(error.message, error.hint)
        return {"type": part.type}
    except (ValueError, LookupError) as error:
        part.problem(f"Its attributes cannot be understood: {error}.", None)
        return {"type": part.type}
    return component


def port_metadata(job: "JobImport", link: Link) -> Metadata | None:
    """What a component at either end gives to an edge that names no metadata."""
    source, target = job.graph.nodes[link.source], job.graph.nodes[link.target]
    for node, port in ((source, ("output", int(link.output))), (target, ("input", int(link.input)))):
        part, found = NodePart(job, node), None
        try:
            if node.type == "SUBGRAPH":
                found = children.port_metadata(part, port)
            elif node.type == "LOOKUP_TABLE_READER_WRITER":
                found = job.metadata(
                    job.declaration("LookupTable", part.fixed("lookupTable")).fixed("metadata")
                )
            elif port == ("output", 1) and node.type in flat_files.READERS:
                found = flat_files.BAD_ROW
            elif port == ("output", 1) and node.type == "VALIDATOR":
                found = validator.rejected_metadata(part)
        except JobflowError:
            continue
        if found:
            return found
    return None
