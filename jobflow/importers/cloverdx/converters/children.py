"""Components that run, watch and embed other jobs."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from jobflow.importers.cloverdx.code import CTL_COMMENT, CTL_STRING, ctl_string
from jobflow.importers.cloverdx.converters.actions import action
from jobflow.importers.cloverdx.converters.transformers import Converter, plain
from jobflow.importers.cloverdx.graph import Call, Port
from jobflow.importers.cloverdx.metadata import Metadata
from jobflow.importers.cloverdx.parameters import Parameters
from jobflow.importers.cloverdx.part import NodePart
from jobflow.importers.cloverdx.sources import Unsupported, json_name
from jobflow.importers.conversion import Json, as_lines

if TYPE_CHECKING:
    from jobflow.importers.cloverdx.project import Converted

_VALUE = rf"""(?:{CTL_STRING}|{CTL_COMMENT}|[^;"'])+"""
_ASSIGNMENT = (
    rf"{CTL_COMMENT}|{CTL_STRING}|\$out\.(?P<slot>\d)\.(?P<name>\w+|\*)\s*=(?!=)\s*(?P<value>{_VALUE});"
)
_FROM_TEXT = {"integer": "str2integer", "long": "str2long", "number": "str2double", "boolean": "str2bool"}
_TO_JSON = ctl_string(r"\.(s?grf|jbf)$") + ', ".json"'


def _child_file(part: NodePart) -> str:
    file = part.job.sources.name(part.peek("jobURL"))
    if file.startswith("../") or "://" in part.peek("jobURL"):
        raise Unsupported(
            f'Its job "{part.peek("jobURL")}" lies outside the project.', "Import that one, and name it here."
        )
    part.job.sources.read(file)
    return file


def _job_url(part: NodePart, target: str) -> str:
    """As it was written, if that differs only in the suffix."""
    written = json_name(part.raw("jobURL"))
    if part.job.sources.name(part.parameters.resolve(written)) == target:
        return part.parameters.keep(written, part.origin)
    part.fixed("jobURL")
    return target


def _mapping(part: NodePart, slot: int, child: Parameters | None, pasted: Collection[str] = ()) -> Any:
    """The input mapping. Job URLs get the new suffix, and a child's typed parameters their types."""
    code = part.ctl_text("inputMapping")
    given = part.inputs[0].metadata if 0 in part.inputs and slot else None

    def for_child(name: str, value: str) -> str:
        if child and name in child.definitions and child.must_paste(name):
            todo = (
                f"Import a copy of the child for each value of {name}, or make the child use it as a value."
            )
            raise Unsupported(f"It sets {name}, which shapes the child's code or structure.", todo)
        kind = child.types.get(name) if child else None
        return f"$out.{slot}.{name} = {f'{_FROM_TEXT[kind]}({value})' if kind else value};"

    def replace(match: re.Match[str]) -> str:
        name, value = match["name"], match["value"]
        if not name:
            return match[0]
        if slot and (match["slot"], name) == ("0", "jobURL"):
            return f"$out.0.jobURL = {_computed_url(part, value)};"
        if match["slot"] != str(slot) or not child:
            return match[0]
        if name in pasted:
            return f"/* {name} is resolved in the child. */"
        if name == "*":
            special = (n for n in (given.names if given else ()) if n in child.types or n in child.frozen)
            return " ".join([match[0], *(for_child(each, f"toString($in.0.{each})") for each in special)])
        return for_child(name, value) if name in child.types or child.must_paste(name) else match[0]

    return as_lines(re.sub(_ASSIGNMENT, replace, code)) or None


def _constants(part: NodePart, slot: int) -> dict[str, str]:
    """The child's parameters that the input mapping always sets to one text."""
    code = part.attributes.get("inputMapping", "")
    if re.search(
        r"\b(if|switch|for|foreach|while|try|jobURL)\b", re.sub(f"{CTL_COMMENT}|{CTL_STRING}", "", code)
    ):
        return {}
    values = {
        each["name"]: each["value"].strip()
        for each in re.finditer(_ASSIGNMENT, code)
        if each["slot"] == str(slot)
    }
    return {name: value[1:-1] for name, value in values.items() if re.fullmatch(r'"[^"\\]*"', value)}


def _computed_url(part: NodePart, value: str) -> str:
    files = part.job.project.files
    literal = re.fullmatch(r'"([^"\\]*)"', value.strip())
    if literal and (file := part.job.sources.name(part.parameters.resolve(literal[1]))) in files:
        part.job.children.add(file)
        return ctl_string(json_name(literal[1]) if json_name(literal[1]) != literal[1] else json_name(file))
    part.note("Its job is known only at run time, so all jobs of the project are imported.")
    part.job.children.update(files)
    return f"replace({value}, {_TO_JSON})"


def _template(part: NodePart) -> tuple[str | None, Parameters | None, Collection[str]]:
    """The child's URL, its parameters, and the names of those whose values are pasted into it."""
    if not part.peek("jobURL"):
        return None, None, ()
    file, parameters = _child_file(part), None
    # A jobflow may call itself.
    with suppress(Unsupported):
        child, pasted = _called(part, None, _constants(part, 1))
        parameters = child.work.parameters
        if pasted:
            return _embedded(part, child), parameters, pasted
    part.job.children.add(file)
    return _job_url(part, part.job.project.target(file)), parameters, ()


def _embedded(part: NodePart, child: "Converted") -> str:
    """Add the child to the import, as a version of its own if it differs from the usual one."""
    file, project = _child_file(part), part.job.project
    target = project.target(file)
    if child.job != project.convert_job(file, Call({})).job:
        target = project.variant(file, child.job)
        part.note(f'It shapes the job that it calls, so it has a version of its own: "{target}".')
    part.job.out.jobs[target] = child.job
    part.job.out.include(child.work.out)
    part.job.children |= child.work.children
    return _job_url(part, target)


def execute(part: NodePart) -> Json:
    type = "ExecuteGraph" if part.type.endswith("GRAPH") else "ExecuteJobflow"
    url, child, pasted = _template(part)
    part.ignore("skipCheckConfig", "clusterNodeId")
    settings = {
        "type": type,
        "jobURL": url,
        "executionType": part.fixed("executionType", "synchronous").lower(),
        **part.values("executorsNumber", "daemon"),
        "timeout": part.value("timeout", may_be_null=True) or None,
        **part.texts("executionGroup", "executionLabel"),
        **action(part, type),
        "inputMapping": _mapping(part, 1, child, pasted),
    }
    nodes = part.job.graph.nodes.values()
    is_watched = any(node.type.startswith("MONITOR") and not node.attributes.get("timeout") for node in nodes)
    if settings["executionType"] == "asynchronous" and not settings["daemon"] and not is_watched:
        group = settings["executionGroup"] = settings["executionGroup"] or part.id
        last = max((node.phase for node in nodes), default=0)
        part.job.add(f"{part.id}_kill", {"type": "KillJobflow", "executionGroup": group}, last + 1)
        part.note(
            "A last phase kills the children that still run, as CloverDX does. Remove it to wait for them."
        )
    return settings


def monitor(part: NodePart) -> Json:
    type = "MonitorGraph" if part.type.endswith("GRAPH") else "MonitorJobflow"
    intervals = {
        name: part.value(name, may_be_null=True) for name in ("runId", "monitoringInterval", "timeout")
    }
    return {"type": type, "jobURL": _template(part)[0], **intervals, **action(part, type)}


def kill(part: NodePart) -> Json:
    type = "KillGraph" if part.type.endswith("GRAPH") else "KillJobflow"
    return {
        "type": type,
        **part.values("runId", "killDaemonChildren"),
        **part.texts("executionGroup"),
        **action(part, type),
    }


def _called(
    part: NodePart, ports: dict[Port, Metadata | None] | None, constants: dict[str, str]
) -> "tuple[Converted, dict[str, str]]":
    """The child as this node uses it, and the values that had to be pasted into it."""
    file, project, pasted = _child_file(part), part.job.project, dict[str, str]()
    given = {name[2:]: value for name, value in part.attributes.items() if name.startswith("__")} | constants
    while True:
        child = project.convert_job(file, Call(dict(pasted), ports))
        parameters = child.work.parameters
        more = {
            name: part.parameters.freeze(value)
            for name, value in given.items()
            if name not in pasted and (parameters.must_paste(name) or _needs_pasting(part, name, parameters))
        }
        if not more:
            return child, pasted
        pasted |= more


def _needs_pasting(part: NodePart, name: str, child: Parameters) -> bool:
    """Whether the value is more than the plain word, text or number that the child was converted for."""
    if f"__{name}" not in part.attributes:
        return False
    value, kind = part.peek(f"__{name}"), child.types.get(name)
    is_other_type = kind in ("integer", "long") and not re.fullmatch(r"-?\d+", value)
    return not child.is_secret(name) and (is_other_type or not value or bool(re.search(r"[\\;\"]", value)))


def port_metadata(part: NodePart, port: Port) -> Metadata | None:
    links = (("input", part.inputs), ("output", part.outputs))
    ports = {
        (side, n): link.metadata if side == "input" else None
        for side, own in links
        for n, link in own.items()
    }
    return _called(part, ports, _constants(part, 0))[0].work.ports.get(port)


def subgraph(part: NodePart) -> Json:
    links = (("input", part.inputs), ("output", part.outputs))
    child, pasted = _called(
        part,
        {(side, n): link.metadata for side, own in links for n, link in own.items()},
        _constants(part, 0),
    )
    part.ignore(
        "skipCheckConfig", "executionLabel", *(name for name in part.attributes if name.startswith("__"))
    )
    known = child.work.parameters
    names = (name[2:] for name in part.attributes if name.startswith("__") and name[2:] not in pasted)
    return {
        "type": "Subgraph",
        "jobURL": _embedded(part, child),
        "jobParameters": {
            name: (part.password if known.is_secret(name) else part.text)(f"__{name}")
            for name in names
            if name in known.definitions or name in known.undefined
        },
        "inputMapping": _mapping(part, 0, known, pasted),
    }


CONVERTERS: dict[str, Converter] = {
    **dict.fromkeys(("EXECUTE_GRAPH", "EXECUTE_JOBFLOW"), execute),
    **dict.fromkeys(("MONITOR_GRAPH", "MONITOR_JOBFLOW"), monitor),
    **dict.fromkeys(("KILL_GRAPH", "KILL_JOBFLOW"), kill),
    "SUBGRAPH": subgraph,
    "SUBGRAPH_INPUT": plain("SubgraphInput"),
    "SUBGRAPH_OUTPUT": plain("SubgraphOutput"),
}
