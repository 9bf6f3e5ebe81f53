"""Writes small CloverDX files."""

import json
from xml.sax.saxutils import quoteattr

from jobflow import importers
from jobflow.importers.saving import check_saved, save


def tag(element, /, *children, **attributes):
    listed = "".join(f" {key}={quoteattr(str(value))}" for key, value in attributes.items())
    return f"<{element}{listed}>{''.join(children)}</{element}>\n"


def metadata(id, *fields, **attributes):
    """A field is "name", "name:type" or its XML."""
    listed = (
        each
        if each[0] == "<"
        else tag("Field", name=each.partition(":")[0], type=each.partition(":")[2] or "string")
        for each in fields
    )
    layout = {"type": "delimited", "fieldDelimiter": ";", "recordDelimiter": "\\n"} | attributes
    return tag("Metadata", tag("Record", *listed, name=id, **layout), id=id)


def node(id, type, **attributes):
    return tag("Node", id=id, type=type, **attributes)


def edges(text):
    """ "A > B:1 Order" is an edge with the metadata Order. Commas separate edges."""
    found = []
    for each in text.split(","):
        source, _, target, *named = each.split()
        ends = {
            key: end if ":" in end else f"{end}:0" for key, end in (("fromNode", source), ("toNode", target))
        }
        found.append(
            tag("Edge", id=f"{source}-{target}", **ends, **({"metadata": named[0]} if named else {}))
        )
    return "".join(found)


def parameter(name, value="", **attributes):
    return tag("GraphParameters", tag("GraphParameter", name=name, value=value, **attributes))


def ctl(statements, function="integer transform"):
    return f"//#CTL2\nfunction {function}() {{\n{statements}\nreturn ALL;\n}}"


def job(project, *parts, name="graph/g.grf", later=""):
    project.write("workspace.prm", "OUT=data-out\nGRAPH_DIR=graph\n")
    is_work = [part.startswith(("<Node", "<Edge")) for part in parts]
    declared = [part for part, works in zip(parts, is_work, strict=True) if not works]
    work = [part for part, works in zip(parts, is_work, strict=True) if works]
    shared = tag("GraphParameters", tag("GraphParameterFile", fileURL="workspace.prm"))
    phases = tag("Phase", *work, number=0) + tag("Phase", later, number=1)
    project.write(name, tag("Graph", tag("Global", *declared, shared), phases))


def imported(project, source=""):
    conversion = importers.convert(project / source)
    save(conversion, project.root, overwrite=True)
    check_saved(conversion, project.root)
    return conversion


def run(project, name="graph/g.json", **options):
    assert [str(each) for each in imported(project).problems] == []
    return project.succeed(name, **options)


def written(project, name="graph/g.json"):
    return json.loads(project.read(name))
