"""WebServiceClient. Its request becomes arguments, and an XMLReader maps its response."""

from copy import copy

from jobflow.importers.cloverdx.code import ctl_with_fields
from jobflow.importers.cloverdx.converters import document_readers
from jobflow.importers.cloverdx.parameters import PASSWORD_NAME
from jobflow.importers.cloverdx.part import NodePart
from jobflow.importers.cloverdx.sources import Element, Unsupported, parse_xml
from jobflow.importers.conversion import Json, as_lines


def _members(part: NodePart, element: Element) -> dict[str, str]:
    members = {child.tag.rpartition("}")[2]: _value(part, child) for child in element}
    if element.attrib or len(members) < len(element):
        todo = "Write the arguments in an input mapping."
        raise Unsupported("Its request has attributes or repeated elements.", todo)
    return members


def _value(part: NodePart, element: Element) -> str:
    if members := _members(part, element):
        return "{" + ", ".join(f'"{name}" -> {value}' for name, value in members.items()) + "}"
    fields = part.metadata(part.inputs[0]).names if part.inputs else []
    text = (element.text or "").strip()
    if PASSWORD_NAME.search(element.tag.rpartition("}")[2]) and "$" not in text:
        text = part.job.out.secret(part.origin, f"{part.id}_PASSWORD", text)
    return f"$in.0.{text[1:]}" if text[:1] == "$" and text[1:] in fields else ctl_with_fields(text, fields)


def _read_response(part: NodePart) -> None:
    node = copy(part.node)
    node.id, node.type, node.inputs = part.add("response", {"type": "XMLReader"}), "XML_EXTRACT", {}
    node.attributes = {"mapping": part.raw("responseMapping"), "sourceUri": "port:$0.responseXml:discrete"}
    node.attributes["useNestedNodes"] = part.raw("useNestedNodes")
    for link in part.outputs.values():
        link.source = node.id
    part.job.link(part.id, 0, node.id, 0)
    part.job.components[node.id] |= part.job.tidy(document_readers.convert(NodePart(part.job, node)))


def convert(part: NodePart) -> Json:
    request = parse_xml(part.parameters.keep(part.raw("requestStructure"), part.origin), "Its request")
    lines = [f"$out.arguments.{name} = {value};" for name, value in _members(part, request).items()]
    part.ignore("namespaceBindings", "responseMapping", "useNestedNodes")
    if part.outputs:
        _read_response(part)
    return {
        "type": "WebServiceClient",
        **part.texts("wsdlURL", "operationName", "username"),
        "password": part.password("password"),
        "inputMapping": as_lines("\n".join(lines)) or None,
    }
